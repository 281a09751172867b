"""Work side by side, each piece on a core of its own."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from benchmarks.errors import BenchmarkError

Piece = TypeVar("Piece")


def choose_cores(jobs: int) -> list[int]:
    cores = sorted(os.sched_getaffinity(0))
    if jobs > len(cores):
        raise BenchmarkError(f"each job needs a core to itself. Use --jobs {len(cores)} or fewer.")
    return cores[:jobs]


def on_cores(
    cores: list[int], pieces: Iterable[Piece], work: Callable[[Piece], None], width: int = 1
) -> None:
    """A piece gets `width` cores. After a failure or Ctrl-C, only those begun are finished."""
    pending = deque(pieces)
    shares = [cores[at : at + width] for at in range(0, len(cores) - width + 1, width)]

    def work_on(share: list[int]) -> None:
        os.sched_setaffinity(0, share)  # Binds this thread, and every process that it starts.
        try:
            while True:
                try:
                    piece = pending.popleft()
                except IndexError:
                    return
                work(piece)
        finally:
            pending.clear()

    with ThreadPoolExecutor(len(shares)) as pool:
        try:
            list(pool.map(work_on, shares))
        finally:
            pending.clear()
