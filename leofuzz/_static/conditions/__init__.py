"""Targets' conditions, from their text to branches in the program. Start at `insertion.py`."""
