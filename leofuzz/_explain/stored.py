"""What OUT says of a target without any run."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._explain.records import TargetExplanation
from leofuzz._jobs.evidence import described
from leofuzz._jobs.record import read_job
from leofuzz._output.folder import PLAN_COPY_NAME, CampaignRecord, read_campaign
from leofuzz._output.status import FindingStatus, Status, TargetState, TargetStatus
from leofuzz._program.arguments import shown
from leofuzz._program.secret_values import decoys
from leofuzz._records import read_record
from leofuzz._static.plan import FORMAT, Plan, Step, Target
from leofuzz._targets.faults import EXHAUSTION, HANG
from leofuzz._text import listed
from leofuzz._triage.findings import SCRIPT_NAME

_MOST_LISTED = 50


def quoted(place: str, source: str) -> str:
    return f"{place} (`{source}`)" if source else place


@dataclass(frozen=True)
class StoredCampaign:
    out: Path
    status: Status
    record: CampaignRecord | None  # None if a job had nothing to fuzz
    plan: Plan | None

    @cached_property
    def planned(self) -> dict[str, Target]:
        return {target.text: target for target in self.plan.targets} if self.plan else {}

    @cached_property
    def _steps_by_branch(self) -> dict[str | None, list[Step]]:
        found: dict[str | None, list[Step]] = defaultdict(list)
        for step in self.plan.steps if self.plan else ():
            found[step.branch].append(step)
        return found

    def branch_source(self, place: str | None) -> str:
        """Empty in doubt: files in two folders may have one name."""
        sources = {step.branch_source for step in self._steps_by_branch.get(place, ())}
        return sources.pop() if len(sources) == 1 else ""

    def passed_steps(self, target: TargetStatus) -> list[Step]:
        """Of its sequence, as far as the campaign's runs got."""
        planned = self.planned.get(target.target)
        ways = (planned.sequences or {}).values() if planned else ()
        probes = next((way.probes for way in ways if len(way.probes) == target.steps), ())
        return [self.plan.steps[each] for each in probes[: target.steps_passed] if self.plan]

    def last_steps(self, target: TargetStatus) -> list[Step]:
        """Where its pursuits are likely to have worked."""
        places = (target.stuck_at, target.route_stuck_at)
        at_frontier = [step for place in places for step in self._steps_by_branch.get(place, ())]
        return [*at_frontier, *self.passed_steps(target)[-1:]]

    def searched_for(self, target: TargetStatus) -> tuple[str, ...] | None:
        """The arguments that have come nearest to it, unless they are the user's."""
        is_own = not self.record or target.args == self.record.invocation.arguments
        return None if is_own else target.args

    def trigger(self, target: TargetStatus) -> FindingStatus | None:
        return next((f for f in self.status.findings if f.input == target.input), None)

    def is_open(self, target: TargetStatus) -> bool:
        """Whether it still lacks the crash that was asked for."""
        planned = self.planned.get(target.target)
        if planned and planned.expected and target.state is TargetState.TRIGGERED:
            return bool(planned.expected.kinds) and target.match is None
        return target.state in (TargetState.PENDING, TargetState.REACHED)

    def choose(self, text: str | None) -> tuple[TargetStatus, ...]:
        """A target may be named without its folders or its condition."""
        targets = self.status.targets
        if text is None:
            return targets
        text = " ".join(text.split())
        exact = tuple(each for each in targets if each.target == text)
        ending = f"/{text.removeprefix('./')}"
        alike = (each for each in targets if f"/{each.target.split(' ')[0]}".endswith(ending))
        if chosen := exact or tuple(alike):
            return chosen
        names = [f"  {each.target}  {each.state}" for each in targets[:_MOST_LISTED]]
        if rest := targets[_MOST_LISTED:]:
            names.append(f"  and {len(rest):,} more, which `leofuzz status --json` lists")
        raise InputError("\n".join([f"{text} is no target in {self.out}. Name one of:", *names]))

    def decoys(self) -> dict[str, str]:
        """In place of the environment's secrets, as in the campaign's own runs."""
        return decoys(self.record.checked_secrets if self.record else ())

    def command(self, name: str, target: TargetStatus) -> str:
        return f"`{shlex.join(['leofuzz', name, str(self.out), target.target])}`"


def read_stored(out: Path) -> StoredCampaign:
    if (job := read_job(out)) and job.unfuzzed:
        return StoredCampaign(out, job.unfuzzed, None, None)
    record = read_campaign(out)
    try:
        plan = read_record(out / PLAN_COPY_NAME, Plan, FORMAT)
    except (InputError, OSError):
        plan = None
    is_current = plan and plan.bitcode_digest == record.bitcode_digest
    return StoredCampaign(out, record.status, record, plan if is_current else None)


def _pending(campaign: StoredCampaign, target: TargetStatus) -> tuple[str, str]:
    if not target.stuck_at:
        summary = "No run has reached it."
        return summary, "Check the program's arguments, and add a seed that it accepts with -i."
    place = quoted(target.stuck_at, campaign.branch_source(target.stuck_at))
    return (
        f"No run has reached it. On the way there, runs get as far as {place}.",
        f"Add a seed with -i, or arguments, that lead on from {target.stuck_at}.",
    )


def _triggered(campaign: StoredCampaign, target: TargetStatus) -> tuple[str, str]:
    if not (finding := campaign.trigger(target)):
        return "It is triggered.", f"Run {campaign.command('replay', target)} for the report."
    script = shlex.quote(str((campaign.out / finding.input).with_name(SCRIPT_NAME)))
    other = " That is not the crash which was described." * campaign.is_open(target)
    advice = f"Run `sh {script}` for the report, and again after a fix."
    if finding.kind in (HANG, *EXHAUSTION):
        advice += " To look for a crash there instead, resume with --crashes-only."
    return f"Finding {finding.id} triggers it: {described(finding)}.{other}", advice


def from_records(campaign: StoredCampaign, target: TargetStatus) -> TargetExplanation:
    match target.state:
        case TargetState.PENDING:
            summary, advice = _pending(campaign, target)
        case TargetState.TRIGGERED:
            summary, advice = _triggered(campaign, target)
        case TargetState.REACHED:
            summary = "Runs reach it, and none has crashed on its line."
            if target.findings:
                summary += f" Finding {target.findings[0].finding} is in what the line calls."
            advice = "Say what would make it fail, as a condition: `FILE:LINE if EXPRESSION`."
        case TargetState.UNREACHABLE:
            summary = f"It is unreachable: {target.reason}."
            advice = "Fuzz a program or a harness that calls its function."
        case TargetState.UNRESOLVED:
            summary = f"It is unresolved: {(target.reason or '').rstrip('.')}."
            advice = "Mend the target, or build the program with that code in it, and start again."
    return TargetExplanation(
        target=target.target,
        state=target.state,
        summary=summary,
        advice=advice,
        stuck_at=target.stuck_at,
        source=campaign.branch_source(target.stuck_at),
        input=target.input,
    )


def with_arguments(
    campaign: StoredCampaign, target: TargetStatus, found: TargetExplanation
) -> TargetExplanation:
    """Adds what the search for arguments has come to."""
    remarks, advice = found.remarks, found.advice
    if searched := campaign.searched_for(target):
        remarks = (f"Runs get furthest with the searched arguments {shown(searched)}.", *remarks)
    if target.untried_options:
        advice += (
            " Other options could not be confined, so none was tried. If it is safe to, add one of "
            f"these to the arguments: {listed(list(target.untried_options))}."
        )
    own = campaign.record.invocation.arguments if campaign.record else None
    return replace(found, args=searched or own, remarks=remarks, advice=advice)
