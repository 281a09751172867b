"""The C core's Python face."""
