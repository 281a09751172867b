"""The concolic executor: traces a run, and asks z3 for inputs that take other branches."""
