"""Keeps libraries from starting threads on cores that other workers have."""

import importlib
import os


def load_numpy_without_threads() -> None:
    """Its linear algebra, which we never use, would start a spinning thread on every core."""
    name = "OPENBLAS_NUM_THREADS"
    if name not in os.environ:
        os.environ[name] = "1"
        importlib.import_module("numpy")
        del os.environ[name]  # the program under test gets the user's environment
