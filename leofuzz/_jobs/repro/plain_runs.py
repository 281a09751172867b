"""Runs the findings without the sanitizer, as the author of a debugger's report ran the program.

There a bad access goes unseen, and the crash comes later and elsewhere. An input that ends just as
the report does has reproduced it, wherever the sanitizer stops.
"""

import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from leofuzz._build.build import LoadedProgram
from leofuzz._build.executables import Variant
from leofuzz._errors import LeoFuzzError
from leofuzz._jobs.record import JobRecord
from leofuzz._jobs.replaying import reproducing
from leofuzz._jobs.repro.reported import Cause
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._output.folder import read_campaign
from leofuzz._output.status import Status
from leofuzz._program.invocation import TestCase
from leofuzz._program.run_mode import RunMode
from leofuzz._static.plan import read_plan
from leofuzz._triage.attribution import family_of
from leofuzz._triage.crash import Crash, CrashContext
from leofuzz._triage.findings import ORIGINAL_NAME, read_finding
from leofuzz._triage.reproducer import Reproducer

_HANDLER = ("-D_GNU_SOURCE", "-x", "c", Path(__file__).with_suffix(".c"), "-x", "none")
# A project's own checks need UBSan's runtime, which leaves the heap to the C library.
_PLAIN = Variant(
    "confirm",
    "Compiling the program without the sanitizer",
    ("-O0",),
    lambda _: ["-fsanitize=undefined", *_HANDLER],
)
_CRASH = re.compile(r"\nleofuzz-crash ([0-9a-f]) ((?:[0-9a-f]+ ?)+)")
_PAGE_BYTES = 4096


def _suspects(status: Status, out: Path) -> Iterator[Cause]:
    """Minimising may have left too short an overflow to do harm."""
    for finding in status.findings:
        if finding.confirmed and not finding.stale and family_of(finding.kind) == "bad access":
            paths = (Path(finding.input), Path(finding.input).with_name(ORIGINAL_NAME))
            yield from (Cause(finding.id, str(path)) for path in paths if (out / path).is_file())


def _crash(reproducer: Reproducer, case: TestCase) -> Crash | None:
    if not (match := _CRASH.search(reproducer.runner.run(case, RunMode(build=_PLAIN)).output)):
        return None
    kind = signal.Signals(int(match[1], 16)).name.removeprefix("SIG")
    fault_address, *addresses = (int(each, 16) for each in match[2].split())
    module = str(reproducer.runner.executable(_PLAIN))
    stack = tuple(frame for each in addresses for frame in reproducer.look_up(module, each))
    is_near_null = kind == "SEGV" and fault_address < _PAGE_BYTES
    return Crash(kind, stack, "", CrashContext(is_near_null=is_near_null))


def _causes(reproducer: Reproducer, suspects: Sequence[Cause], out: Path) -> dict[str, Cause]:
    """By target."""
    causes: dict[str, Cause] = {}
    for cause in suspects:
        finding, data = read_finding(out, cause.finding), (out / cause.input).read_bytes()
        if finding and (crash := _crash(reproducer, finding.case_with(data))):
            matches = reproducer.attributor.attribute(
                crash.kind, crash.stack, crash.context
            ).matches
            causes = dict.fromkeys(matches, cause) | causes
    return causes


def with_causes(
    record: JobRecord, opened: LoadedProgram, options: Options, listener: Listener
) -> JobRecord:
    """Of the reports that no finding has matched, and that no sanitizer has written."""
    status = read_campaign(options.out).status
    unmatched = {target.target for target in status.targets if target.match is None}
    wanting = unmatched & {s.label for s in record.subjects if s.reported and s.reported.is_plain}
    if not wanting or not (suspects := list(_suspects(status, options.out))):
        return record
    opened = replace(opened, plan=read_plan(opened.options.folder))
    try:
        opened.build(_PLAIN, listener)
    except LeoFuzzError as error:  # one of its libraries may need the sanitizer
        listener.warn(f"the findings were not run without the sanitizer: {error}")
        return record
    with (
        listener.busy("Running the findings without the sanitizer"),
        reproducing(opened, options, listener) as reproducer,
    ):
        causes = _causes(reproducer, suspects, options.out)
    subjects = (
        replace(each, cause=causes.get(each.label)) if each.label in wanting else each
        for each in record.subjects
    )
    return replace(record, subjects=tuple(subjects))
