"""A plan and a status, as rows of text."""

import shlex
from pathlib import Path

from leofuzz._cli.terminal import columns
from leofuzz._output.status import KILLED, FindingStatus, Status, TargetState
from leofuzz._program import arguments as command_line
from leofuzz._report.rows import grouped, shared, shortened
from leofuzz._report.target_rows import MOST_APART, TargetRow, target_rows
from leofuzz._report.words import counted, listed
from leofuzz._static.plan import Form, Plan, Target
from leofuzz._text import duration

TARGET_HEADINGS = ["target", "state", "sequence", "time", "detail"]
_MOST_ROWS = 50
_MOST_TRIGGERED_ROWS = 200


def _planned(plan: Plan, target: Target, *, is_alone: bool = False) -> str:
    if target.sequences is None or target.reason:
        state = TargetState.UNREACHABLE if target.sequences else TargetState.UNRESOLVED
        return f"{state}: {target.reason if is_alone else shared(target.reason or '')}"
    sequence = target.sequences[plan.form or Form.ICFG]
    functions = dict.fromkeys(plan.steps[probe].function for probe in sequence.probes)
    facts = f"sequence of {len(sequence.probes)}, priority {sequence.priority}"
    return f"{facts}: {' > '.join(functions)}"


def plan_text(plan: Plan) -> str:
    targets = sorted(plan.targets, key=lambda target: target.is_usable)
    are_few = sum(target.is_usable for target in targets) <= MOST_APART
    groups = grouped(targets, lambda t: None if t.is_usable and are_few else _planned(plan, t))
    return columns(
        [
            [listed([t.text for t in group]), _planned(plan, group[0], is_alone=len(group) == 1)]
            for group in groups
        ]
    )


def target_cells(row: TargetRow) -> list[str]:
    target = row.example
    time_s = target.reached_s if target.triggered_s is None else target.triggered_s
    return [
        row.name,
        row.state,
        f"{target.steps_passed}/{target.steps}" if target.steps else "",
        "" if time_s is None else duration(time_s),
        row.detail,
    ]


def _active_workers(status: Status) -> int:
    return max(sum(worker.active for worker in status.workers), 1)


def pace(status: Status) -> str:
    workers = f", {count:,} workers" if (count := _active_workers(status)) > 1 else ""
    return (
        f"{duration(status.elapsed_s)}, {counted(status.execs, 'execution')} "
        f"({status.execs / max(status.elapsed_s, 0.001):,.0f}/s, {status.executor}{workers})"
    )


def tally(status: Status) -> str:
    states = [target.state for target in status.targets]
    triggered = states.count(TargetState.TRIGGERED)
    reached = triggered + states.count(TargetState.REACHED)
    confirmed = sum(finding.confirmed for finding in status.findings)
    unconfirmed = len(status.findings) - confirmed
    return (
        f"{reached} of {counted(len(states), 'target')} reached, {triggered} triggered, "
        + counted(confirmed, "finding")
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
        f"solver: {counted(solver.queries, 'query', 'queries')}, "
        f"{counted(solver.answers, 'answer')}, {solver.kept:,} kept, "
        f"{counted(found, 'finding')}; "
        f"{solver.time_s / max(status.elapsed_s * _active_workers(status), 0.001):.0%} of the time"
    ]


def _searched(arguments: tuple[str, ...] | None, status: Status) -> str:
    is_own = arguments is None or status.args in (None, arguments)
    return "" if is_own else f" with the arguments {command_line.shown(arguments or ())}"


def _finding_row(finding: FindingStatus, status: Status, out: Path) -> list[str]:
    place = f"{finding.location} in {finding.function}" if finding.location else ""
    place += " (gone since the rebuild)" if finding.stale else ""
    place += f" (damaged: {finding.damage})" if finding.damage else ""
    place += _searched(finding.args, status)
    script = (out / finding.input).with_name("reproduce.sh")
    return [str(script), finding.kind, duration(finding.found_s), finding.origin, place]


def status_text(status: Status, out: Path) -> str:
    parts = [pace(status), tally(status), search_line(status), *solver_lines(status)]
    if status.executor_reason:
        parts.append(f"in-process runs do not suit: {status.executor_reason}")
    if status.stop_reason or not status.running:
        parts.append(f"stopped: {status.stop_reason or KILLED}")
    shown, rest = shortened(target_rows(status.targets), _MOST_ROWS, _MOST_TRIGGERED_ROWS)
    parts += ["", columns([TARGET_HEADINGS, *map(target_cells, shown)])]
    if len(shown) < len(status.targets):
        command = f"leofuzz report {shlex.quote(str(out))}"
        parts.append(f"{rest and rest + '. '}For each target: {command}, or status --json")
    reached = [each for each in status.targets if each.input and _searched(each.args, status)]
    for group in grouped(reached, lambda target: target.args)[:_MOST_ROWS]:
        names = listed([target.target for target in group])
        parts.append(f"{names}: reached{_searched(group[0].args, status)}")
    if status.findings:
        rows = [_finding_row(finding, status, out) for finding in status.findings]
        parts += ["", columns([["finding", "kind", "time", "made by", "place"], *rows])]
    return "\n".join(parts)
