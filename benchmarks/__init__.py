"""LeoFuzz against AFL++ on real programs with known bugs: `python -m benchmarks --help`."""
