"""OUT/report.html: one page with no script, which asks for nothing from anywhere."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from leofuzz._explain.explaining import in_passing
from leofuzz._explain.records import Explanation
from leofuzz._files import write_file
from leofuzz._jobs.evidence import short_place
from leofuzz._jobs.record import read_job
from leofuzz._jobs.results import Result
from leofuzz._jobs.running import result_of
from leofuzz._output import folder
from leofuzz._output.current_status import current_status
from leofuzz._output.joint_folder import PROGRAMS_FOLDER, JointRecord, read_joint
from leofuzz._output.progress_log import Sample, read_samples
from leofuzz._output.status import FindingStatus, Status, TargetState, TargetStatus
from leofuzz._program.arguments import shown
from leofuzz._records import read_record
from leofuzz._report import charts
from leofuzz._report.explanations import group_line, line_of
from leofuzz._report.target_rows import target_rows
from leofuzz._report.verdict_rows import exhibitors, verdict_rows
from leofuzz._report.ways import Way, ways_of
from leofuzz._static.plan import FORMAT, Plan
from leofuzz._text import duration, printable
from leofuzz._triage.findings import REPORT_NAME, SCRIPT_NAME, read_findings
from leofuzz._triage.symbolizer import Frame

NAME = "report.html"
MOST_DETAILED_TARGETS = 2000
_MOST_FRAMES = 40
_LONGEST_REPORT = 20_000
_EXPLAINING_S = 3.0  # it may take this long even after a short campaign; a guess
_UNEXPLAINED = Explanation(targets=())


@dataclass(frozen=True)
class _TargetView:
    status: TargetStatus
    ways: tuple[Way, ...]


@dataclass(frozen=True)
class _FindingView:
    status: FindingStatus
    stacks: dict[str, tuple[Frame, ...]]
    command: str
    input_bytes: int | None
    report: str


def _targets(out: Path, status: Status, *, was_fuzzed: bool) -> Iterator[_TargetView]:
    path = out / folder.PLAN_COPY_NAME
    plan = read_record(path, Plan, FORMAT) if was_fuzzed and path.is_file() else None
    planned = {target.text: target for target in plan.targets} if plan else {}
    order = list(reversed(TargetState))
    for at, each in enumerate(sorted(status.targets, key=lambda each: order.index(each.state))):
        target = planned.get(each.target) if at < MOST_DETAILED_TARGETS else None
        yield _TargetView(each, tuple(ways_of(plan, target, each)) if plan and target else ())


def _report_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")[:_LONGEST_REPORT]
    except OSError as error:
        return f"{path.name} cannot be read: {error.strerror}."


def _findings(out: Path, status: Status) -> Iterator[_FindingView]:
    records = {finding.number: finding for finding in read_findings(out)}
    for each in status.findings:
        path, stacks = out / each.input, {}
        if record := records.get(each.id):
            context = record.context
            stacks = {
                "stack": record.stack,
                "freed at": context.freed,
                "made at": context.allocated,
            }
        yield _FindingView(
            each,
            {name: stack[:_MOST_FRAMES] for name, stack in stacks.items() if stack},
            shlex.join(["sh", "--", str(path.with_name(SCRIPT_NAME))]),
            path.stat().st_size if path.is_file() else None,
            _report_text(path.with_name(REPORT_NAME)),
        )


def _as_text(value: object) -> object:
    """A macro's markup is ours, and the values in it have come through here."""
    if isinstance(value, Markup):
        return value
    return "" if value is None else printable(str(value))


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.filters.update(duration=duration, short_place=short_place, number="{:,}".format)
    environment.filters.update(command_line=shown)
    return environment.from_string(Path(__file__).with_name(name).read_text("utf-8"))


def page_text(
    out: Path,
    program: str,
    status: Status,
    result: Result | None,
    samples: Sequence[Sample] | None,
    explanation: Explanation = _UNEXPLAINED,
) -> str:
    """`samples` is None if there was nothing to fuzz."""
    rows = verdict_rows(result) if result else []
    targets = list(_targets(out, status, was_fuzzed=samples is not None))
    return _template("page.html").render(
        program=program,
        out=out,
        status=status,
        result=result,
        verdict_rows=rows,
        exhibitors=exhibitors(rows),
        target_rows=[] if result else target_rows(status.targets),
        targets=targets,
        anchors={view.status.target: number for number, view in enumerate(targets)},
        explained={each.target: (line_of(each), each.advice) for each in explanation.targets},
        findings=list(_findings(out, status)),
        groups=[(group_line(group), group.findings) for group in explanation.groups],
        charts=charts.charts_of(samples or []),
        width=charts.WIDTH,
        height=charts.HEIGHT,
    )


def _write_index(out: Path, record: JointRecord) -> Path:
    jobs = (out / PROGRAMS_FOLDER).glob("*/job.json")
    names = record.programs or sorted(path.parent.name for path in jobs)
    paths = {name: write_page(out / PROGRAMS_FOLDER / name).relative_to(out) for name in names}
    pages = {name: quote(os.fsencode(path)) for name, path in paths.items()}
    write_file(out / NAME, _template("index.html").render(record=record, pages=pages).encode())
    return out / NAME


def write_page(out: Path) -> Path:
    if joint := read_joint(out):
        return _write_index(out, joint)
    job = read_job(out)
    if job and job.unfuzzed:
        program, status, samples = job.program, job.unfuzzed, None
    else:
        campaign = folder.read_campaign(out)
        program, status = campaign.invocation.name, current_status(out)
        samples = list(read_samples(out / folder.WORKER_FOLDER))
    result = result_of(job, out, status) if job else None
    explanation = in_passing(out, least_s=_EXPLAINING_S)
    write_file(out / NAME, page_text(out, program, status, result, samples, explanation).encode())
    return out / NAME
