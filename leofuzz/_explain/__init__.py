"""`leofuzz explain`: why a target was missed, and what to try next."""
