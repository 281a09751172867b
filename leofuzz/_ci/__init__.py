"""`leofuzz ci`: builds a git checkout with and without its change, and fuzzes what differs."""
