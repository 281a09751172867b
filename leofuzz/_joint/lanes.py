"""Runs turns side by side, each in its process, and passes on what they say."""

import select
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from leofuzz._errors import LeoFuzzError, ToolError
from leofuzz._joint.turn import Said, Standing, Turn
from leofuzz._listener import Listener
from leofuzz._program.child import Child

_GLANCE_S = 0.1


@dataclass
class Lanes:
    listener: Listener
    must_stop: Callable[[], bool]
    _running: dict[str, Child] = field(default_factory=dict)  # by program
    _said: set[tuple[str, Said]] = field(default_factory=set)  # later turns say much of it again

    def run(
        self, turns: Iterable[Turn], count: int
    ) -> Iterator[tuple[str, Standing | LeoFuzzError]]:
        """Yields each program's name and standing as its turn ends. A stopped one may have none."""
        waiting, is_stopping = deque(turns), False
        try:
            while waiting or self._running:
                if not is_stopping and (is_stopping := self.must_stop()):
                    waiting.clear()
                    for child in self._running.values():
                        child.process.send_signal(signal.SIGTERM)
                while waiting and len(self._running) < count:
                    self._start(waiting.popleft())
                sockets = [child.channel.socket for child in self._running.values()]
                select.select(sockets, [], [], _GLANCE_S * bool(sockets))
                yield from self._ended(is_stopping)
        finally:
            while self._running:
                self._running.popitem()[1].end()

    def _start(self, turn: Turn) -> None:
        self._running[turn.program.name] = child = Child("leofuzz._joint.child")
        child.channel.send(turn)

    def _ended(self, is_stopping: bool) -> Iterator[tuple[str, Standing | LeoFuzzError]]:
        for name, child in list(self._running.items()):
            child.channel.flush()
            while isinstance(message := child.channel.receive(), Said):
                self._tell(name, message)
            if isinstance(message, Standing | LeoFuzzError):
                self._running.pop(name).end()
                yield name, message
            elif child.channel.is_closed:
                child.process.wait(1)
                errors, cause = child.errors(), self._running.pop(name).end()
                if not is_stopping:
                    yield name, ToolError(f"its job failed: {cause}\n{errors[-3000:]}".strip())

    def _tell(self, name: str, said: Said) -> None:
        if (name, said) not in self._said:
            self._said.add((name, said))
            (self.listener.warn if said.is_warning else self.listener.note)(f"{name}: {said.text}")
