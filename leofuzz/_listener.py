"""How the work tells the user what happens, without knowing where it is shown."""

from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class Listener(Protocol):
    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def busy(self, task: str) -> AbstractContextManager[None]:
        """Marks work that may take long. Several threads may each have a task."""


class Silence:
    def note(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    def busy(self, task: str) -> AbstractContextManager[None]:
        return nullcontext()
