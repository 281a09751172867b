"""Makes the old program from the new one and its diff. reverting.py is the way in."""
