"""A puzzle for each of pursuit's signals, which is missed without that signal."""

import difflib

import pytest
from engine_support import HERE

SOURCE = "far_causes.c"
CODE = (HERE.parent / "programs" / SOURCE).read_text()
EXECS = {"score": 40_000, "long": 40_000, "repeats": 5000}  # by the seeds


@pytest.fixture(scope="module")
def built(module_work):
    module_work.write(SOURCE, CODE)
    module_work.bitcode(SOURCE)
    module_work.write("score", b"x" * 24)
    module_work.write("long", b"x" * 60_000)
    module_work.write("repeats/brackets", b"[[.")
    module_work.write("repeats/records", b"rr.")
    return module_work


def without(*settings):
    return [word for name in settings for word in ("--set", f"{name}=0")]


def kinds(status):
    return [finding["kind"] for finding in status["findings"]]


@pytest.mark.parametrize(
    ("bug", "seeds", "kind", "needed", "other_ways"),
    [
        ("slice", "score", "heap-buffer-overflow", ["slices"], []),
        ("guard", "score", "ABRT", ["slices"], []),
        ("move", "score", "heap-use-after-free", ["objects"], ["slices"]),
        ("caller", "score", "global-buffer-overflow", ["contexts"], ["slices"]),
        ("string", "score", "global-buffer-overflow", ["pursuit_share"], ["slices"]),
        ("ballast", "long", "global-buffer-overflow", ["trimming"], []),
        ("depth", "repeats", "stack-overflow", ["contexts", "pumping"], []),
        ("count", "repeats", "SEGV", ["contexts", "pumping"], []),
    ],
)
def test_a_signal_leads_to_its_bug(built, bug, seeds, kind, needed, other_ways):
    built.static([built.line(SOURCE, f"// {bug}")])

    def found(*settings):
        flags = "-i", seeds, "--no-minimise", *without(*other_ways, *settings), "--", bug
        return kinds(built.fuzz(*flags, execs=EXECS[seeds], out="-".join((bug, *settings))))

    assert found() == [kind]
    assert [found(setting) for setting in needed] == [[]] * len(needed)


def job(work, name, *arguments, out, status):
    flags = "-o", out, "-i", "score", "-E", EXECS["score"], "-s", 1, "-t", 5000, "--no-concolic"
    work.leofuzz(
        name, "prog.bc", *flags, "--no-minimise", *without("slices"), *arguments, status=status
    )
    return kinds(work.status(out))


def test_a_reports_frames_tell_its_calls_from_harmless_ones(built):
    names = "mark", "pass_on", "frames"
    frames = [
        f"    #{n} 0x40100{n} in {name} {built.line(SOURCE, f'// frame {n}')}\n"
        for n, name in enumerate(names)
    ]
    header = "==1==ERROR: AddressSanitizer: global-buffer-overflow on address 0x500000\n"
    built.write("whole.txt", header + "".join(frames))
    built.write("top.txt", header + frames[0])
    assert job(built, "repro", "--report", "whole.txt", "--", "frames", out="whole", status=0)
    assert not job(built, "repro", "--report", "top.txt", "--", "frames", out="top", status=1)


def test_what_a_changed_line_wrote_is_pursued_where_it_is_used(built):
    old = CODE.replace("score(); // changed", "score() / 2;")
    lines = difflib.unified_diff(old.splitlines(True), CODE.splitlines(True), SOURCE, SOURCE)
    built.write("change.diff", "".join(lines).encode())
    found = job(built, "patch", "--diff", "change.diff", "--", "patched", out="patched", status=1)
    assert found == ["global-buffer-overflow"]
