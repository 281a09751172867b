"""The campaign's handle on a generator's process."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._generator.messages import Batch, Failure, Order, SetUp
from leofuzz._program.child import Child
from leofuzz._user_text import read_user_text

CALL_LIMIT_S = 3.0
_FIRST_CALLS = 16
_LONGEST_CAUSE = 200
_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d+) in ')


class Generator:
    """A process that has ended is replaced at the next order."""

    def __init__(self, path: Path, longest_input_bytes: int, tokens: Sequence[bytes] = ()) -> None:
        source = read_user_text(path, "the generator").encode(errors="surrogateescape")
        self._set_up = SetUp(path, source, tuple(tokens), longest_input_bytes, CALL_LIMIT_S)
        self._child: Child | None = None
        self.lost_processes = 0

    def close(self) -> None:
        if self._child:
            self._child.end()
            self._child = None

    def fill(self, order: Order) -> Batch:
        if not self._child:
            self._child = Child("leofuzz._generator.process")
            if (loaded := self._ask(self._child, self._set_up)).failure:
                self.lost_processes += bool(self._child)
                self.close()
                return loaded
        return self._ask(self._child, order)

    def _ask(self, child: Child, message: SetUp | Order) -> Batch:
        child.channel.send(message)
        while not isinstance(batch := child.channel.receive(), Batch):
            if child.channel.is_closed:
                failure = self._failure_in(child.errors())
                self.lost_processes += 1
                self.close()
                return Batch(failure=failure)
            child.channel.wait(CALL_LIMIT_S)
        return batch

    def _failure_in(self, errors: str) -> Failure:
        """The stack is faulthandler's, which escapes what is not ASCII."""
        file = str(self._set_up.path).encode("ascii", "backslashreplace").decode()
        line = next((int(line) for name, line in _FRAME.findall(errors) if name == file), None)
        if errors.startswith("Timeout"):
            return Failure(line, f"it hangs here, past the limit of {CALL_LIMIT_S:g} s a call")
        return Failure(line, errors.partition("\n")[0] or "it has ended its process")

    def describe(self, failure: Failure) -> str:
        place = f"{self._set_up.path}:{failure.line}" if failure.line else self._set_up.path
        return f"{place}: {failure.cause[:_LONGEST_CAUSE].rstrip('.')}"


def first_outputs(path: Path, longest_input_bytes: int) -> list[bytes]:
    """Refuses a generator that makes none."""
    with closing(Generator(path, longest_input_bytes)) as generator:
        batch = generator.fill(Order(_FIRST_CALLS, random_seed=0))
    if batch.failure and not batch.outputs:
        raise InputError(
            f"{generator.describe(batch.failure)}. Mend the generator, and run the command again."
        )
    return list(dict.fromkeys(output.data for output in batch.outputs))
