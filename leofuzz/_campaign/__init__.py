"""A whole campaign: start.py puts the other packages together, and campaign.py runs them."""
