"""The hard suite: bugs whose lines are soon reached, and which are set up elsewhere."""
