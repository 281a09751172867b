"""How the work tells the user what happens, without knowing where it is shown."""

from typing import Protocol


class Listener(Protocol):
    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...
