"""The solver's process. Its standard input is the socket; client.py describes the protocol."""

import ctypes
import socket
import sys

from qsym_bridge.channel import Channel
from qsym_bridge.explorer import Explorer
from qsym_bridge.records import Limits, Program, Request
from qsym_bridge.tracer import Tracer, adopt_orphans, end_children


def serve(channel: Channel) -> None:
    program, limits = channel.receive(), channel.receive()
    if not isinstance(program, Program) or not isinstance(limits, Limits):
        return
    adopt_orphans()
    explorer = Explorer(Tracer(program, limits, end_children), limits, channel.send)
    while isinstance(request := channel.receive(), Request):
        explorer.serve(request)
        ctypes.CDLL(None).malloc_trim(0)  # glibc would keep the peak of the largest request


if __name__ == "__main__":
    serve(Channel(socket.socket(fileno=sys.stdin.fileno())))
