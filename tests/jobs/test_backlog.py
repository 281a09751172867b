"""The order in which kept inputs get a fresh run."""

from leofuzz._program import invocation
from leofuzz._triage.backlog import Backlog
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.symbolizer import Frame


def test_an_old_input_with_a_way_of_its_own_does_not_wait_for_the_newer_ones():
    check, store = Frame("f", "a.c", 1, 0), Frame("f", "a.c", 2, 0)
    backlog, ways = Backlog(), {b"rare": (check,), **{bytes([n]): (check, store) for n in range(3)}}
    for data, passed in ways.items():
        backlog.add(Candidate(invocation.TestCase(data), 0, 0, "havoc", passed=passed))
    assert len(backlog) == 4
    assert [each.case.data for each in backlog.drain()] == [b"\2", b"rare", b"\1", b"\0"]
    assert backlog.peek() is None
