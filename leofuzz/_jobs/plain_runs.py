"""Runs the findings without the sanitizer, as the author of a debugger's report ran the program.

There a bad access goes unseen, and the crash comes later and elsewhere. An input that ends just as
the report does has reproduced it, wherever the sanitizer stops.
"""

import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from leofuzz._campaign.folder import CampaignRecord, read_campaign
from leofuzz._errors import LeoFuzzError
from leofuzz._jobs.record import JobRecord
from leofuzz._jobs.reported import Cause
from leofuzz._listener import Listener
from leofuzz._static.build import Opened
from leofuzz._static.executables import Builder, Variant
from leofuzz._static.plan import Plan, read_plan
from leofuzz._triage.attribution import Attributor, family_of
from leofuzz._triage.containment import standing_in
from leofuzz._triage.crash import Crash, Scene
from leofuzz._triage.findings import ORIGINAL_NAME
from leofuzz._triage.fresh import FreshRun, FreshRunner
from leofuzz._triage.scratch import scratch_space
from leofuzz._triage.symbolizer import Symbolizer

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


def _suspects(campaign: CampaignRecord, out: Path) -> Iterator[Cause]:
    """Minimising may have left too short an overflow to do harm."""
    for finding in campaign.status.findings:
        if finding.confirmed and not finding.stale and family_of(finding.kind) == "bad access":
            paths = (Path(finding.input), Path(finding.input).with_name(ORIGINAL_NAME))
            yield from (Cause(finding.id, str(path)) for path in paths if (out / path).is_file())


def _crash(run: FreshRun, executable: Path, symbolizer: Symbolizer) -> Crash | None:
    if not (match := _CRASH.search(run.output)):
        return None
    kind = signal.Signals(int(match[1], 16)).name.removeprefix("SIG")
    fault_address, *addresses = (int(each, 16) for each in match[2].split())
    stack = tuple(frame for each in addresses for frame in symbolizer.frames(str(executable), each))
    return Crash(
        kind, stack, "", Scene(is_near_null=kind == "SEGV" and fault_address < _PAGE_BYTES)
    )


def _causes(
    executable: Path, plan: Plan, campaign: CampaignRecord, suspects: Sequence[Cause], out: Path
) -> dict[str, Cause]:
    """By target."""
    causes: dict[str, Cause] = {}
    attributor = Attributor(plan)
    with (
        scratch_space() as space,
        standing_in(campaign.invocation),
        closing(Symbolizer(Path(campaign.symbolizer))) as symbolizer,
    ):
        runner = FreshRunner(executable, campaign.invocation, space)
        for suspect in suspects:
            run = runner.run((out / suspect.input).read_bytes())
            if crash := _crash(run, executable, symbolizer):
                matches = attributor.attribute(crash.kind, crash.stack, crash.scene).matches
                causes = dict.fromkeys(matches, suspect) | causes
    return causes


def with_causes(record: JobRecord, opened: Opened, out: Path, listener: Listener) -> JobRecord:
    """Of the reports that no finding has matched, and that no sanitizer has written."""
    campaign = read_campaign(out)
    unmatched = {target.target for target in campaign.status.targets if target.match is None}
    open_labels = unmatched & {
        each.label for each in record.subjects if each.reported and each.reported.is_plain
    }
    if not open_labels or not (suspects := list(_suspects(campaign, out))):
        return record
    build = opened.options.folder
    plan = read_plan(build)
    try:
        executable = Builder(build, plan, opened.toolchain, listener).ensure(_PLAIN)
    except LeoFuzzError as error:  # one of its libraries may need the sanitizer
        listener.warn(f"the findings were not run without the sanitizer: {error}")
        return record
    with listener.busy("Running the findings without the sanitizer"):
        causes = _causes(executable, plan, campaign, suspects, out)
    subjects = (
        replace(each, cause=causes.get(each.label)) if each.label in open_labels else each
        for each in record.subjects
    )
    return replace(record, subjects=tuple(subjects))
