"""Runs a user's generator of inputs, and varies its random draws."""
