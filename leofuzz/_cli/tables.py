"""A plan and a status, as rows of text."""

from pathlib import Path

from leofuzz._campaign.status import FindingStatus, Status, TargetState, TargetStatus
from leofuzz._cli.terminal import columns
from leofuzz._static.plan import Form, Plan, Target
from leofuzz._text import duration

TARGET_HEADINGS = ["target", "state", "sequence", "time", "detail"]
STUCK = "stuck at "


def _planned(plan: Plan, target: Target) -> list[str]:
    if target.sequences is None or target.reason:
        state = TargetState.UNREACHABLE if target.sequences else TargetState.UNRESOLVED
        return [target.text, f"{state}: {target.reason}"]
    sequence = target.sequences[plan.form or Form.ICFG]
    functions = dict.fromkeys(plan.steps[probe].function for probe in sequence.probes)
    facts = f"sequence of {len(sequence.probes)}, priority {sequence.priority}"
    return [target.text, f"{facts}: {' > '.join(functions)}"]


def plan_text(plan: Plan) -> str:
    return columns([_planned(plan, target) for target in plan.targets])


def _detail(target: TargetStatus) -> str:
    if target.state is TargetState.PENDING:
        return STUCK + target.stuck_at if target.stuck_at else ""
    if target.state is TargetState.REACHED and target.findings:
        link = target.findings[0]
        return f"finding {link.finding} is {_counted(link.depth, 'call')} deeper; {target.input}"
    return target.reason or target.input or ""


def target_row(target: TargetStatus) -> list[str]:
    time_s = target.reached_s if target.triggered_s is None else target.triggered_s
    return [
        target.target,
        target.state,
        f"{target.steps_passed}/{target.steps}" if target.steps else "",
        "" if time_s is None else duration(time_s),
        _detail(target),
    ]


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _active_workers(status: Status) -> int:
    return max(sum(worker.active for worker in status.workers), 1)


def pace(status: Status) -> str:
    workers = f", {count:,} workers" if (count := _active_workers(status)) > 1 else ""
    return (
        f"{duration(status.elapsed_s)}, {_counted(status.execs, 'execution')} "
        f"({status.execs / max(status.elapsed_s, 0.001):,.0f}/s, {status.executor}{workers})"
    )


def tally(status: Status) -> str:
    states = [target.state for target in status.targets]
    triggered = states.count(TargetState.TRIGGERED)
    reached = triggered + states.count(TargetState.REACHED)
    confirmed = sum(finding.confirmed for finding in status.findings)
    unconfirmed = len(status.findings) - confirmed
    return (
        f"{reached} of {_counted(len(states), 'target')} reached, {triggered} triggered, "
        + _counted(confirmed, "finding")
        + (f" and {unconfirmed} unconfirmed" if unconfirmed else "")
    )


def search_line(status: Status) -> str:
    return (
        f"{status.stage or 'one queue'}: {status.directed_seeds} directed and "
        f"{status.coverage_seeds} coverage seeds, {status.edges_found} of {status.edges} edges"
    )


def solver_lines(status: Status) -> list[str]:
    if (solver := status.solver) is None:
        return []
    found = sum(finding.origin == "solver" for finding in status.findings)
    return [
        f"solver: {_counted(solver.queries, 'query', 'queries')}, "
        f"{_counted(solver.answers, 'answer')}, {solver.kept:,} kept, "
        f"{_counted(found, 'finding')}; "
        f"{solver.time_s / max(status.elapsed_s * _active_workers(status), 0.001):.0%} of the time"
    ]


def _finding_row(finding: FindingStatus, out: Path) -> list[str]:
    place = f"{finding.location} in {finding.function}" if finding.location else ""
    place += " (gone since the rebuild)" if finding.stale else ""
    script = (out / finding.input).with_name("reproduce.sh")
    return [str(script), finding.kind, duration(finding.found_s), finding.origin, place]


def status_text(status: Status, out: Path) -> str:
    parts = [pace(status), tally(status), search_line(status), *solver_lines(status)]
    if status.executor_reason:
        parts.append(f"in-process runs do not suit: {status.executor_reason}")
    if status.stop_reason:
        parts.append(f"stopped: {status.stop_reason}")
    parts += ["", columns([TARGET_HEADINGS, *map(target_row, status.targets)])]
    if status.findings:
        rows = [_finding_row(finding, out) for finding in status.findings]
        parts += ["", columns([["finding", "kind", "time", "made by", "place"], *rows])]
    return "\n".join(parts)
