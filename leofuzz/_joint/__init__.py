"""One job on several programs: they share its time, and give one verdict."""
