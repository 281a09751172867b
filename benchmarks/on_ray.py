"""`run --ray`: a trial on each CPU of a cluster. Every node has this checkout, at this path."""

import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.errors import BenchmarkError
from benchmarks.results import Result
from benchmarks.trial import Trial


class Station:
    """The actor. Nodes on one host share its disk and cores, so each has a place among them."""

    def __init__(
        self, trials: Sequence[Trial], files: dict[Path, bytes], first_core: int, cpus: int
    ) -> None:
        allowed = sorted(os.sched_getaffinity(0))
        self._cores = [allowed[(first_core + n) % len(allowed)] for n in range(cpus)]
        work = trials[0].space.work / f"{os.uname().nodename}-{first_core}"
        for name, content in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_bytes(content)
        moved = [replace(trial, space=replace(trial.space, work=work)) for trial in trials]
        self._bench = Bench(moved, self._cores)
        self._trials = {trial.label: trial for trial in self._bench.trials}

    def labels(self) -> set[str]:
        return set(self._trials)

    def measure(self, label: str, slot: int) -> Result:
        os.sched_setaffinity(0, {self._cores[slot]})  # Of this thread.
        return self._bench.measure(self._trials[label])


def _generated_sources(trials: Sequence[Trial]) -> dict[Path, bytes]:
    """By their paths in the work folder. A node fetches Debian's sources itself."""
    spaces = {trial.space for trial in trials if trial.space.program.source is None}
    return {
        path.relative_to(space.work): path.read_bytes()
        for space in spaces
        for path in filter(Path.is_file, space.source.rglob("*"))
    }


def _stations(ray: Any, trials: Sequence[Trial]) -> Iterator[tuple[Any, int]]:
    """Each with its number of CPUs."""
    on_node = import_module("ray.util.scheduling_strategies").NodeAffinitySchedulingStrategy
    files, taken = _generated_sources(trials), Counter[str]()
    for node in ray.nodes():
        if node["Alive"] and (cpus := int(node["Resources"].get("CPU", 0))):
            place, host = on_node(node["NodeID"], soft=False), node["NodeManagerHostname"]
            actor = ray.remote(num_cpus=cpus, max_concurrency=cpus, scheduling_strategy=place)
            yield actor(Station).remote(trials, files, taken[host], cpus), cpus
            taken[host] += cpus


def _deal(ray: Any, trials: Sequence[Trial], keep: Callable[[Trial, Result], None]) -> None:
    idle, labels = [], {trial.label for trial in trials}
    for station, cpus in list(_stations(ray, trials)):  # They all get ready at once.
        with suppress(ray.exceptions.RayActorError):  # Ray lists a lost node for a while.
            labels &= ray.get(station.labels.remote())
            idle += [(station, slot) for slot in range(cpus)]
    if not idle:
        raise BenchmarkError("no node with a CPU got ready. See `ray status` and Ray's logs.")
    pending = deque(trial for trial in trials if trial.label in labels)
    print(f"{len(pending)} trials to run, {len(idle)} at a time", flush=True)
    running: dict[Any, tuple[Trial, tuple[Any, int]]] = {}
    while running or (pending and idle):
        while pending and idle:
            trial, (station, slot) = pending.popleft(), idle.pop()
            running[station.measure.remote(trial.label, slot)] = trial, (station, slot)
        [call], _ = ray.wait([*running])
        trial, place = running.pop(call)
        try:
            keep(trial, ray.get(call))
            idle.append(place)
        except ray.exceptions.RayActorError:
            print(f"{trial.label}: its node is lost, so another takes it", flush=True)
            pending.appendleft(trial)
    if pending:
        raise BenchmarkError("every node is lost. The same command resumes.")


def run_on_ray(
    address: str, trials: Sequence[Trial], keep: Callable[[Trial, Result], None]
) -> None:
    try:
        ray = import_module("ray")
        ray.init(address, logging_level=logging.ERROR)
    except (ImportError, OSError, ValueError) as error:
        raise BenchmarkError(
            f"cannot join {address} ({error}). Check the address, and: pip install '.[ray]'"
        ) from None
    try:
        _deal(ray, trials, keep)
    except ray.exceptions.RayError as error:
        raise BenchmarkError(f"a node has failed; the same command resumes.\n{error}") from None
    finally:
        ray.shutdown()
