"""What blocks a target that is called through a pointer, or by an exception."""

from pathlib import Path

from leofuzz import api

SOURCE = "harness.cpp"


def test_the_blocker_is_the_branch_before_the_constructor_or_the_throw(work):
    names = ("METHOD", "CATCH", "TABLE")
    code = Path(__file__).with_name(SOURCE).read_bytes()
    work.build(SOURCE, code, *(f"/* {name} " for name in names))
    work.write("seeds/a", b"abcd")
    work.fuzz("-i", "seeds", execs=5)
    found = api.explain(work.path / "leofuzz-out").targets
    assert [each.stuck_at for each in found] == [work.line(SOURCE, f"{n}_GUARD") for n in names]
    assert [each.wanted for each in found] == ["400", "9999999 (0x98967f)", "listed()"]
    assert [each.offsets for each in found] == [(1,), (), (2,)]
