"""LeoFuzz, a directed greybox fuzzer. Its command and `leofuzz.strategy` are public."""
