"""The process in which a generator runs, so that nothing it does can harm the campaign."""

import faulthandler
import os
import random
import resource
import sys
import time
import traceback
from contextlib import suppress
from types import FrameType, ModuleType

from leofuzz._generator.draws import Draws, SteeredRandom
from leofuzz._generator.messages import Batch, Failure, Order, Output, SetUp
from leofuzz._generator.mutators import mutated
from leofuzz._program.child import serve_parent
from qsym_bridge.channel import Channel

_MOST_MEMORY_BYTES = 4 << 30
_BATCH_S = 0.1  # only beyond this does the clock count, so that a campaign stays repeatable
_LOADING_CALLS = 4  # its imports may take as long as this many calls
_MODULE = "users_generator"


class _Generator:
    def __init__(self, set_up: SetUp, stack_file: int) -> None:
        self._set_up, self._stack_file = set_up, stack_file
        self._file = str(set_up.path)
        self._module = sys.modules[_MODULE] = ModuleType(_MODULE)

    def _end_after(self, limit_s: float) -> None:
        """Its watchdog is a thread in C, so that it also ends a hang in a library."""
        faulthandler.dump_traceback_later(limit_s, exit=True, file=self._stack_file)

    def _blame(self, error: BaseException) -> Failure:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == self._file]
        if isinstance(error, SyntaxError) and not lines:
            return Failure(error.lineno, f"{type(error).__name__}: {error.msg}")
        cause = traceback.format_exception_only(error)[-1].strip().removeprefix(f"{_MODULE}.")
        return Failure(lines[-1] if lines else None, cause)

    def load(self) -> Batch:
        self._end_after(_LOADING_CALLS * self._set_up.call_limit_s)
        self._module.__file__ = self._file
        sys.argv, sys.dont_write_bytecode = [self._file], True
        sys.path.insert(0, str(self._set_up.path.absolute().parent))
        try:
            exec(compile(self._set_up.source, self._file, "exec"), vars(self._module))
        except BaseException as error:
            return Batch(failure=self._blame(error))
        if not callable(getattr(self._module, "generate", None)):
            return Batch(failure=Failure(None, "it does not define generate(random)"))
        return Batch()

    def _line_of_return(self, draws: Draws) -> int | None:
        """Makes the call again, to see where it ends."""
        lines: list[int] = []

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "return" and frame.f_code.co_filename == self._file:
                lines.append(frame.f_lineno)

        sys.setprofile(note)
        with suppress(BaseException):
            self._module.generate(SteeredRandom(draws, random.Random(0)))
        sys.setprofile(None)
        return lines[-1] if lines else None

    def _call(self, steered: SteeredRandom) -> Output | Failure:
        try:
            data = self._module.generate(steered)
        except BaseException as error:
            return self._blame(error)
        if isinstance(data, bytes | bytearray | memoryview):
            return Output(bytes(data)[: self._set_up.longest_input_bytes], steered.draws)
        kind = "None" if data is None else type(data).__name__
        hint = " (use .encode())" * isinstance(data, str)
        cause = f"generate returned {kind}, not bytes{hint}"
        return Failure(self._line_of_return(steered.draws), cause)

    def fill(self, order: Order) -> Batch:
        self._end_after(_BATCH_S + self._set_up.call_limit_s)
        random.seed(order.random_seed + 1)  # for a generator that uses the module as well
        chance, started_s, took_s = random.Random(order.random_seed), time.monotonic(), 0.0
        results: list[Output | Failure] = []
        while len(results) < order.count and took_s < _BATCH_S:
            wanted = mutated(order.parent, order.partner, self._set_up.tokens, chance)
            results.append(self._call(SteeredRandom(wanted, chance)))
            took_s = time.monotonic() - started_s
        failure = next((each for each in results if isinstance(each, Failure)), None)
        outputs = tuple(each for each in results if isinstance(each, Output))
        return Batch(outputs, failure, 0 if took_s < _BATCH_S else took_s)


def _isolate(channel: Channel) -> tuple[Channel, int]:
    """Takes the standard streams away from the generator. Returns what they were."""
    ours = Channel(channel.socket.dup()), os.dup(sys.stderr.fileno())
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, channel.socket.detach())
    os.dup2(null, sys.stderr.fileno())
    with suppress(ValueError):  # the user's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY_BYTES, _MOST_MEMORY_BYTES))
    return ours


def serve(given: Channel) -> None:
    channel, stack_file = _isolate(given)
    faulthandler.enable(stack_file)
    if not isinstance(set_up := channel.receive(), SetUp):
        return
    generator = _Generator(set_up, stack_file)
    batch = generator.load()
    while True:
        faulthandler.cancel_dump_traceback_later()
        channel.send(batch)
        if not isinstance(order := channel.receive(), Order):
            return
        batch = generator.fill(order)


if __name__ == "__main__":
    serve_parent(serve)
