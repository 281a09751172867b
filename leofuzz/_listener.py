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


class HeldNotes:
    """Keeps notes back until what they tell is stored, so that no kill can take it back."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._notes: list[str] = []

    def note(self, message: str) -> None:
        self._notes.append(message)

    def warn(self, message: str) -> None:
        self._listener.warn(message)

    def busy(self, task: str) -> AbstractContextManager[None]:
        return self._listener.busy(task)

    def release(self) -> None:
        notes, self._notes = self._notes, []
        for message in notes:
            self._listener.note(message)
