"""The process that talks to Ray for the campaign. Ray ends a process that has lost its cluster.

campaign ──WorkerConfig, then ToWorker──► proxy    the campaign shuts its side to stop the workers
campaign ◄──refusal, then FromWorker───── proxy    the refusal is why it cannot join, or else empty
"""

import socket
import time
from contextlib import ExitStack, closing, suppress

from leofuzz._errors import InputError, ToolError
from leofuzz._program.child import Child, serve_parent
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.messages import FromWorker, Gone, Joined, ToWorker, Trouble
from leofuzz._workers.ray.cluster import CLOSING_S, ClusterPool, connected
from qsym_bridge.channel import Channel

# Guesses.
_RELAY_INTERVAL_S = 0.05
_LEAVING_S = 3


class RayProxy:
    """The pool of a whole cluster."""

    def __init__(self, config: WorkerConfig, first_number: int) -> None:
        self._child = Child("leofuzz._workers.ray.proxy", first_number)
        self._channel, self._has_ended = self._child.channel, False
        self._workers: set[int] = set()
        self._inbox: list[FromWorker] = []
        self._channel.send(config)

    def wait_until_shipped(self) -> None:
        while (refusal := self._channel.receive()) is None:
            if self._channel.is_closed:
                raise ToolError(f"cannot join the Ray cluster: {self._end()}. See `ray status`.")
            self._channel.wait(_LEAVING_S)
        if refusal:
            self._end()
            raise InputError(str(refusal))

    def send(self, message: ToWorker) -> None:
        if not self._has_ended:
            self._channel.send(message)

    def collect(self) -> list[FromWorker]:
        if not self._has_ended:
            self._receive()
            if self._channel.is_closed:
                self._end()
                reason = "the Ray cluster is lost; a resume joins it again"
                workers = tuple(sorted(self._workers))
                self._inbox.append(Gone(workers, reason) if workers else Trouble(f"{reason}."))
        news, self._inbox = self._inbox, []
        return news

    def close(self) -> None:
        if self._has_ended:
            return
        with suppress(OSError):
            self._channel.socket.shutdown(socket.SHUT_WR)
        end_s = time.monotonic() + CLOSING_S + _LEAVING_S
        while self._workers and not self._channel.is_closed and time.monotonic() < end_s:
            self._channel.wait(_RELAY_INTERVAL_S)
            self._receive()
        self._end()

    def _receive(self) -> None:
        self._channel.flush()
        while isinstance(news := self._channel.receive(), FromWorker):
            self._inbox.append(news)
            if isinstance(news, Joined):
                self._workers.update(news.workers)
            elif isinstance(news, Gone):
                self._workers.difference_update(news.workers)

    def _end(self) -> str:
        self._has_ended = True
        if self._channel.is_closed:
            self._child.process.wait(_LEAVING_S)
        return self._child.end()


def _relay(channel: Channel, pool: ClusterPool) -> None:
    channel.socket.setblocking(False)
    while not channel.is_closed and pool.is_working:
        channel.wait(_RELAY_INTERVAL_S)
        while isinstance(message := channel.receive(), ToWorker):
            pool.send(message)
        for news in pool.collect():
            channel.send(news)
    pool.close()
    channel.socket.setblocking(True)
    for news in pool.collect():
        channel.send(news)
    channel.flush()


def _serve(channel: Channel, first_number: int) -> None:
    if not isinstance(config := channel.receive(), WorkerConfig) or not config.options.ray:
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(connected(config.options.ray))
            pool = stack.enter_context(closing(ClusterPool(config, first_number)))
        except InputError as error:
            channel.send(str(error))
            return
        channel.send("")
        _relay(channel, pool)
        channel.socket.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    serve_parent(_serve)
