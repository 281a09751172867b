"""Reads what the user names as targets."""
