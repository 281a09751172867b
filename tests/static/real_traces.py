"""What a run really passes, found without LeoFuzz's pass: by editing the textual IR."""

import re
import subprocess
from collections import Counter

from static_support import analysed, program_of

from leofuzz._static.plan import Form

# Each event is a write of its own, so that threads and `_exit` lose none.
TRACER = """
#include <unistd.h>
void trace_event(int event) { write(2, &event, sizeof event); }
"""
_STAYS_FIRST = re.compile(r"  (%\S+ = (phi|landingpad) | |\])")  # or goes on from the line above
_LOCATION = re.compile(r"^(!\d+) = (?:distinct )?!DILocation\(line: (\d+).*?scope: (!\d+)", re.M)


def _own_lines(text, source):
    """The line of each location in `source`, by its metadata number."""
    files = re.findall(rf'^(!\d+) = !DIFile\(filename: "[^"]*{re.escape(source)}"', text, re.M)
    homes = dict(re.findall(r"^(!\d+) = .*?\bfile: (!\d+)", text, re.M))
    return {n: int(line) for n, line, scope in _LOCATION.findall(text) if homes[scope] in files}


def with_tracing(text, source):
    """Block number B reports B when it is entered, and line L of `source` reports -L."""
    lines_at = _own_lines(text, source)
    output, block, is_inside, events = [], -1, False, []
    for row in text.split("\n"):
        is_inside = (is_inside or row.startswith("define ")) and row != "}"
        if is_inside and (row.startswith("define ") or re.match(r"\d+:", row)):
            block += 1
            events = [block]
        elif is_inside and row and not _STAYS_FIRST.match(row):
            place = re.search(r"!dbg (!\d+)", row)
            if place and lines_at.get(place[1]) and "@llvm.dbg." not in row:
                events.append(-lines_at[place[1]])
            output += [f"  call void @trace_event(i32 {event})" for event in events]
            events = []
        output.append(row)
    return "\n".join([*output, "declare void @trace_event(i32)\n"])


def first_visits(work, seed):
    done = subprocess.run(["./traced"], cwd=work.path, env={"SEED": str(seed)}, capture_output=True)
    assert done.returncode == 0
    events = dict.fromkeys(memoryview(done.stderr).cast("i"))
    return {event: rank for rank, event in enumerate(events)}


def passes(visits, events):
    """Stronger than passing them in order, and what probes without a cursor rely on."""
    ranks = [visits.get(event) for event in events]
    return None not in ranks and ranks == sorted(ranks)


def check_necessary(work, source, code, seeds, library=""):
    """Makes every line a target. Returns the lines that ran, and counts of what was checked."""
    work.write(source, code)
    work.write("tracer.c", TRACER + library)
    flags = ["-g", "-w", "-fdiscard-value-names", "-S", "-emit-llvm"]
    work.tool("clang", *flags, source, "-o", "prog.ll")
    work.write("traced.ll", with_tracing((work.path / "prog.ll").read_text(), source).encode())
    driver = "clang" if source.endswith(".c") else "clang++"
    work.tool(driver, "-w", "traced.ll", "-x", "c", "tracer.c", "-o", "traced")
    runs = [first_visits(work, seed) for seed in seeds]
    ran = sorted({-event for visits in runs for event in visits if event < 0})
    analysis = analysed(program_of(work, "prog.ll"), [f"{source}:{line}" for line in ran])
    assert [target.text for target in analysis.targets if target.reason] == []
    counts = Counter()
    for line, target in zip(ran, analysis.targets, strict=True):
        reaching = [visits for visits in runs if -line in visits]
        for form in Form:
            events = [*(step.block for step in analysis.sequence(target, form)[:-1]), -line]
            assert all(passes(visits, events) for visits in reaching), (target.text, form, events)
            if len(events) > 2:
                counts[form] += 1
                assert not passes(reaching[0], events[::-1])
        # One run's own path would be a wrong sequence, if another run could tell.
        path = [event for event in reaching[0] if reaching[0][event] <= reaching[0][-line]]
        counts["refuted paths"] += not all(passes(visits, path) for visits in reaching)
    return {f"{source}:{line}" for line in ran}, counts
