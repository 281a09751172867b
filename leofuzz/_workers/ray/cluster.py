"""Workers on a Ray cluster. Each actor holds a pool, and a thread here trades messages with all."""

import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from leofuzz._errors import InputError
from leofuzz._program.scratch import scratch_space
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.local_pool import LocalPool, drained
from leofuzz._workers.messages import FromWorker, Gone, Report, ToWorker, Trouble
from leofuzz._workers.ray.bundle import Bundle, pack, release_digest, unpack

# Guesses.
_CPUS_PER_ACTOR = 8  # more would wait longer for room on a busy node, and fewer cost more traffic
_EXCHANGE_INTERVAL_S = 0.25
_SURVEY_INTERVAL_S = 2.0
_ANSWER_S = 5.0
CLOSING_S = 3 * _ANSWER_S
_PATIENCE_S = 30.0
_MOST_FAILURES = 3  # on one node
_ADVICE = "Give the address that `ray start --head` printed, or `auto` on one of its nodes."


def _ray() -> Any:
    try:
        return import_module("ray")
    except ImportError:
        raise InputError(
            "--ray needs Ray. In LeoFuzz's checkout, run: pip install '.[ray]'"
        ) from None


def _check_address(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError("it is no HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _ANSWER_S).close()
    except (OSError, ValueError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}. {_ADVICE}") from None


@contextmanager
def connected(address: str) -> Iterator[None]:
    if address != "auto":
        _check_address(address)
    ray = _ray()
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}\n{_ADVICE}") from None
    try:
        yield
    finally:
        ray.shutdown()


class RayActor:
    """Holds the pool of one node, or a part of it."""

    def __init__(self, digest: str, bundle: Bundle, workers: tuple[int, ...]) -> None:
        if digest != release_digest():
            raise InputError("it has another release of LeoFuzz. Install the same on every node")
        self._stack = stack = ExitStack()
        config, env = unpack(bundle, stack.enter_context(scratch_space(in_memory=False)))
        self._pool = stack.enter_context(
            closing(LocalPool(config, workers, os.sched_getaffinity(0), env))
        )

    def exchange(self, messages: list[ToWorker]) -> list[FromWorker]:
        for message in messages:
            self._pool.send(message)
        return self._pool.collect()

    def close(self) -> list[FromWorker]:
        self._stack.close()
        return self._pool.collect()


@dataclass
class _Link:
    actor: Any
    node: str
    host: str
    workers: tuple[int, ...]
    has_answered: bool = False
    call: Any = None  # that is under way
    unsent: list[ToWorker] = field(default_factory=list)


class ClusterPool:
    def __init__(self, config: WorkerConfig, first_number: int) -> None:
        self._ray = _ray()
        self._bundle = self._ray.put(pack(config))
        self._digest, self._most = release_digest(), config.options.ray_workers
        self._first_number = first_number
        self._links: list[_Link] = []
        self._failures: dict[str, int] = {}  # by node
        self._outbox: deque[ToWorker] = deque()
        self._inbox: deque[FromWorker] = deque()
        self._is_closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def is_working(self) -> bool:
        return self._thread.is_alive()

    def send(self, message: ToWorker) -> None:
        self._outbox.append(message)

    def collect(self) -> list[FromWorker]:
        return drained(self._inbox)

    def close(self) -> None:
        if not self._is_closing.is_set():
            self._is_closing.set()
            self._thread.join(CLOSING_S)  # a call to a dead head node may never return

    def _serve(self) -> None:
        survey_due_s, hope_s = 0.0, time.monotonic() + _PATIENCE_S
        try:
            while True:
                if time.monotonic() >= survey_due_s:
                    self._fill_nodes()
                    survey_due_s = time.monotonic() + _SURVEY_INTERVAL_S
                self._exchange()
                if time.monotonic() > hope_s and not any(k.has_answered for k in self._links):
                    hope_s = float("inf")
                    self._inbox.append(Trouble("no worker runs on the cluster; see `ray status`."))
                if self._is_closing.wait(_EXCHANGE_INTERVAL_S):
                    return self._stop_workers()
        except Exception as error:  # the campaign goes on without the cluster
            self._inbox.append(Trouble(f"the cluster failed: {_last_line(error)}"))

    def _fill_nodes(self) -> None:
        """Fills the nodes, so that one which joins later gets workers too."""
        for node in self._ray.nodes():
            name, cpus = node["NodeID"], int(node["Resources"].get("CPU", 0))
            while node["Alive"] and self._failures.get(name, 0) < _MOST_FAILURES:
                taken = {number for link in self._links for number in link.workers}
                there = sum(len(link.workers) for link in self._links if link.node == name)
                wanted = self._most - len(taken) if self._most else cpus
                if (count := min(_CPUS_PER_ACTOR, cpus - there, wanted)) <= 0:
                    break
                numbers = range(self._first_number, self._first_number + len(taken) + count)
                workers = tuple(number for number in numbers if number not in taken)[:count]
                actor = self._start(name, workers)
                self._links.append(_Link(actor, name, node["NodeManagerAddress"], workers))

    def _start(self, node: str, workers: tuple[int, ...]) -> Any:
        strategies = import_module("ray.util.scheduling_strategies")
        place = strategies.NodeAffinitySchedulingStrategy(node, soft=False)
        actor = self._ray.remote(num_cpus=len(workers), scheduling_strategy=place)(RayActor)
        return actor.remote(self._digest, self._bundle, workers)

    def _exchange(self) -> None:
        self._receive(0)
        messages = drained(self._outbox)
        for link in self._links:
            if link.has_answered:  # until then, its workers have not joined
                own = set(link.workers)
                link.unsent += (o for o in messages if not o.welcomes or own & set(o.welcomes))
            if link.call is None:
                link.call, link.unsent = link.actor.exchange.remote(link.unsent), []
        self._receive(_EXCHANGE_INTERVAL_S / 2)

    def _receive(self, timeout_s: float) -> None:
        links = {link.call: link for link in self._links if link.call is not None}
        ready = (
            self._ray.wait([*links], num_returns=len(links), timeout=timeout_s) if links else [[]]
        )
        for link in map(links.__getitem__, ready[0]):
            try:
                self._inbox.extend(map(on_our_clock, self._ray.get(link.call)))
                link.call, link.has_answered = None, True
            except self._ray.exceptions.RayError as error:
                self._links.remove(link)
                self._failures[link.node] = self._failures.get(link.node, 0) + 1
                self._inbox.append(Gone(link.workers, f"on {link.host}, {_last_line(error)}"))

    def _stop_workers(self) -> None:
        for link in self._links:
            link.call = link.call if link.has_answered else None
        self._receive(_ANSWER_S)
        for link in self._links:
            link.call = link.actor.close.remote() if link.has_answered else None
        self._receive(_ANSWER_S)
        for link in self._links:
            self._ray.kill(link.actor)


def on_our_clock(news: FromWorker) -> FromWorker:
    """Another machine's times mean nothing here, so its finds count from their arrival."""
    if not isinstance(news, Report):
        return news
    now_s = time.monotonic()
    finds = (replace(find, event=replace(find.event, time_s=now_s)) for find in news.finds)
    return replace(news, finds=tuple(finds))


def _last_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1].strip()[:300]
