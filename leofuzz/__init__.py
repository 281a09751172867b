"""LeoFuzz, a directed greybox fuzzer. Its command, `api` and `strategy` are public."""
