"""Records over a socket between two of our own processes, each pickled after its length."""

import pickle
import select
import socket
import struct
from contextlib import suppress

_LENGTH = struct.Struct("<Q")


class Channel:
    """Blocks only if its socket does. The other end may be stopped in mid-record."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self.is_closed = False  # by the other end
        self._incoming = bytearray()
        self._outgoing = bytearray()

    @property
    def has_unsent(self) -> bool:
        return bool(self._outgoing)

    def send(self, record: object) -> None:
        body = pickle.dumps(record)
        self._outgoing += _LENGTH.pack(len(body)) + body
        self.flush()

    def flush(self) -> None:
        try:
            while self._outgoing:
                del self._outgoing[: self.socket.send(self._outgoing, socket.MSG_NOSIGNAL)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._outgoing.clear()  # `receive` notices, after it has read what is left

    def wait(self, timeout_s: float) -> None:
        """Until there is something to receive, or room for what is unsent."""
        events = select.poll()
        events.register(self.socket, select.POLLIN | select.POLLOUT * self.has_unsent)
        events.poll(1000 * timeout_s)
        self.flush()

    def receive(self) -> object | None:
        """None if no whole record has come, or the other end is closed."""
        with suppress(BlockingIOError):
            while not self._is_whole() and not self.is_closed:
                chunk = b""
                with suppress(ConnectionError):
                    chunk = self.socket.recv(1 << 16)
                self._incoming += chunk
                self.is_closed = not chunk
        if not self._is_whole():
            return None
        end = _LENGTH.size + _LENGTH.unpack_from(self._incoming)[0]
        record: object = pickle.loads(self._incoming[_LENGTH.size : end])
        del self._incoming[:end]
        return record

    def _is_whole(self) -> bool:
        size = len(self._incoming) - _LENGTH.size
        return size >= 0 and size >= _LENGTH.unpack_from(self._incoming)[0]
