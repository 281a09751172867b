"""From a crashing input to a confirmed finding, laid to its targets."""
