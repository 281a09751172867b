"""Finds the options that let runs past a guard which no input can turn."""
