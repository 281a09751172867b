"""Failures that end a command with a message. Each names its cause and the next step."""


class LeoFuzzError(Exception):
    exit_status: int


class InputError(LeoFuzzError):
    """The user's arguments, files or program cannot be used."""

    exit_status = 2


class ToolError(LeoFuzzError):
    """LeoFuzz or its toolchain failed."""

    exit_status = 3
