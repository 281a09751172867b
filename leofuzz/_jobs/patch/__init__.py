"""`leofuzz patch`: what has changed, and which faults are the change's."""
