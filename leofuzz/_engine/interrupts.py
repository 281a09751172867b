"""Turns Ctrl-C and its kin into a request to stop, which the engine sees even in mid-batch."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Interrupts:
    fd: int  # becomes readable
    signal_number: int | None = None


@contextmanager
def catching_interrupts() -> Iterator[Interrupts]:
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    interrupts = Interrupts(reader)
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals

    def handle(number: int, _frame: object) -> None:
        interrupts.signal_number = number

    # Under nohup, SIGHUP is ignored and stays so.
    caught = [n for n in _SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handle) for number in caught if is_main}
    previous_fd = signal.set_wakeup_fd(writer) if is_main else -1
    try:
        yield interrupts
    finally:
        if is_main:
            signal.set_wakeup_fd(previous_fd)
        for number, handler in previous.items():
            signal.signal(number, handler)
        os.close(reader)
        os.close(writer)
