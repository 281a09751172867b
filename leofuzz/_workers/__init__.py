"""One campaign on several cores and machines."""
