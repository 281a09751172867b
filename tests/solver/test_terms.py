"""A long trace must not leave the solver's process larger."""

import tracemalloc

import numpy as np

from qsym_bridge.layout import OPS, RECORD
from qsym_bridge.terms import Terms
from qsym_bridge.trace import Trace


def running_sum(size, length):
    """Of an input's bytes, over and over."""
    records = np.zeros(1 + length, RECORD)
    inputs, sums = records[1 : 1 + size], records[1 + size :]
    records["bits"][1:] = 8
    inputs["op"], inputs["detail"] = OPS["INPUT"], np.arange(size)
    sums["op"], sums["a"], sums["b"] = OPS["ADD"], np.arange(size, length), 1
    sums["b"] += np.arange(len(sums), dtype=np.uint32) % size
    return Trace.read(bytes(size), records.tobytes())


def test_terms_take_less_memory_than_their_trace():
    trace = running_sum(size=1000, length=100_000)
    tracemalloc.start()
    try:
        terms = Terms(trace)
        byte_set = terms.bytes_of(100_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert terms.offsets_of(byte_set) == list(range(1000))
    assert peak < trace.records.nbytes
