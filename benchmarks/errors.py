"""Failures that the user can act on."""


class BenchmarkError(Exception):
    """Its message gives the cause and the next step, and is shown without a traceback."""


class SourceUnavailableError(BenchmarkError):
    """A program's source cannot be had here; the other programs still can be measured."""
