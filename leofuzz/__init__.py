"""LeoFuzz, a directed greybox fuzzer. Only the `leofuzz` command is public."""
