"""The traced program may write anything over its trace."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from solver_support import PATIENT, build

from qsym_bridge.explorer import Explorer
from qsym_bridge.layout import RECORD
from qsym_bridge.records import Request
from qsym_bridge.trace import Trace
from qsym_bridge.tracer import Run

PROGRAM = """
#include <unistd.h>
int main(void) {
  struct { short a, b; signed char c; } in;
  read(0, &in, 5);
  char table[8] = {0};
  if ((char)(in.a >> 3) < in.c) table[0] = 1;
  if ((in.c > 0 ? 3 : 7) + in.b == 9) table[1] = 1;
  return table[in.c & 15] / in.b; // here
}
"""
SEED = b"\x01\x02\x03\x04\x05"


@pytest.fixture(scope="module")
def real(module_work):
    subject = build(module_work, "reader.c", PROGRAM)
    return subject.run(
        SEED, target_lines=subject.aims("// here")["// here"]["target_lines"]
    ).trace.records


class Replay:
    """Stands in for the tracer."""

    raw = b""

    def run(self, data, target_lines):
        return Run(Trace.read(data, self.raw), 0, False, 0, 0, 0.0)


def answers_to(raw):
    replay, reports = Replay(), []
    replay.raw = raw
    Explorer(replay, PATIENT, reports.append).serve(Request(SEED, cpu_s=600, skip_plain=False))
    return [report.answer for report in reports if report.answer]


def test_a_sound_trace_is_read_whole(real):
    assert len(Trace.read(SEED, real.tobytes() + b"part").records) == len(real)
    assert len({answer.purpose for answer in answers_to(real.tobytes())}) >= 3


DAMAGE = st.tuples(
    st.integers(0, 1000),
    st.sampled_from(RECORD.names),
    st.integers(0, 64) | st.integers(0, 2**64 - 1) | st.sampled_from([2**63, 2**64 - 1]),
)


@settings(max_examples=100)
@given(st.lists(DAMAGE, min_size=1, max_size=3))
def test_a_damaged_trace_keeps_its_beginning_and_can_be_solved(real, damage):
    records = real.copy()
    for position, field, value in damage:
        records[field][position % len(real)] = value & np.iinfo(RECORD[field]).max
    intact = min(position % len(real) for position, _, _ in damage)
    assert len(Trace.read(SEED, records.tobytes()).records) >= intact
    assert all(len(answer.data) == len(SEED) for answer in answers_to(records.tobytes()))


@given(st.binary(max_size=400))
def test_noise_is_no_trace(raw):
    assert not list(Trace.read(SEED, raw).events("OPTION", "HAZARD"))
