"""The readers of crash reports, one for each form that they come in."""
