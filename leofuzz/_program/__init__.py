"""Runs the user's program: its arguments, its containment and its scratch folder."""
