"""Uninitialised reads and overflows in real programs, judged by other tools on plain builds."""
