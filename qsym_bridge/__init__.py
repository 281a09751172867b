"""The concolic executor: traces a run, and asks z3 for inputs that take other branches.

Internal to LeoFuzz: nothing here is a public interface. Callers use `client` and `records`.
"""
