"""A target's explanation, from the runs of a survey."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leofuzz._explain.layout import Kind
from leofuzz._explain.nearness import nearness
from leofuzz._explain.obstacles import GENERATOR, last_line_run, obstacles_to
from leofuzz._explain.records import Evidence, TargetExplanation
from leofuzz._explain.sites import Numbers, Site, Sites
from leofuzz._explain.stored import StoredCampaign, from_records, quoted
from leofuzz._explain.survey import Survey, sentences
from leofuzz._output.status import TargetState, TargetStatus
from leofuzz._static.expected_crash import ExpectedCrash, Spot
from leofuzz._static.plan import Plan, Step, Target
from leofuzz._text import listed

_MOST_FRAMES, _FORMAT_FRAMES = 8, 3  # of a report's stack; guesses
_FELL_SHORT = (
    "No input tried gets as far as the campaign has. Run this in the campaign's environment, "
    "with its locale and its files."
)
_UNSTEADY = (
    "A kept input runs its line now, though the campaign has not recorded that.",
    "Resume the campaign, which runs its inputs again.",
)


def _last_step(plan: Plan, target: Target) -> Step:
    assert target.sequences
    return plan.steps[next(iter(target.sequences.values())).probes[-1]]


def _line_of(plan: Plan, target: Target) -> Spot:
    """The line that counts as reached, of those of its statement or function."""
    assert target.file is not None
    step = _last_step(plan, target)
    lines = {line for _, file, line in step.line_copies if file == target.file}
    return Spot(target.file, tuple(sorted(lines)) or target.crash_lines)


def watched_sites(sites: Sites, target: Target) -> list[Site]:
    """With the strings that a report's nearest callers pass down for a format."""
    found = [] if target.file is None else sites.measured_on(target.file, target.crash_lines)
    if any(site.callee.endswith("printf") for site in found) and target.expected:
        for spot in target.expected.stack[1:][:_FORMAT_FRAMES]:
            found += [s for s in sites.measured_on(spot.file, spot.lines) if s.kind is Kind.PRINTED]
    return found


def _marks(survey: Survey, spot: Spot) -> Numbers:
    return survey.observer.sites.marks_on(spot.file, spot.lines)


def _goal(survey: Survey, plan: Plan, target: Target) -> Numbers:
    """With a condition, only the blocks that run when it holds."""
    if not target.condition:
        return _marks(survey, _line_of(plan, target))
    blocks = (block for block, _, _ in _last_step(plan, target).line_copies)
    return np.concatenate(list(map(survey.observer.sites.marks_in, blocks)))


def _way_to(survey: Survey, goal: Numbers) -> tuple[list[Evidence], list[str]]:
    """For marks that no run has passed."""
    blocks = set(survey.observer.sites.marks["block"][goal].tolist())
    if entered := blocks & survey.observer.entered:
        return list(last_line_run(survey, min(entered))), []
    return obstacles_to(survey, blocks)


def _with(base: TargetExplanation, lead: str, evidence: Sequence[Evidence]) -> TargetExplanation:
    first = evidence[0]
    fed = next((each for each in evidence if each.fed_by), first)
    return replace(
        base,
        summary=lead,
        source=first.source,
        wanted=first.wanted,
        seen=first.seen,
        set_at=first.set_at,
        fed_by=fed.fed_by,
        offsets=fed.offsets,
        argument=fed.argument,
        input=fed.input or base.input,
        evidence=tuple(evidence),
        is_measured=True,
    )


def _unreached(
    survey: Survey, base: TargetExplanation, goal: Numbers, lead: str
) -> TargetExplanation:
    chain, others = _way_to(survey, goal)
    if not chain:
        return base
    first = chain[0]
    base = _with(base, f"{lead} {quoted(first.at, first.source)}.", chain)
    remarks = [f"Other ways to it end at {listed(others, 3)}."] if others else []
    return replace(base, stuck_at=first.at, advice=chain[-1].advice, remarks=tuple(remarks))


def _stacks(crash: ExpectedCrash) -> Iterator[tuple[str, Sequence[Spot]]]:
    yield "calls the line", crash.stack[1:][:_MOST_FRAMES]
    yield "allocates the object", crash.allocated[:_MOST_FRAMES]
    yield "frees the object", crash.freed[:_MOST_FRAMES]


def _against_report(
    survey: Survey, base: TargetExplanation, crash: ExpectedCrash, line: Spot
) -> TargetExplanation:
    """Names the first of a report's frames that runs miss, or do not pass along with the rest."""
    together = survey.observer.runs_passing(_marks(survey, line))
    count = len(survey.observer.runs)
    tried = f"none of the {count:,} inputs tried" if count > 1 else "no input tried"
    for verb, stack in _stacks(crash):
        for spot in reversed([each for each in stack if len(_marks(survey, each))]):
            place = survey.quotes.quoted(spot.file, spot.lines[0])
            passing = survey.observer.runs_passing(_marks(survey, spot))
            if together := together & passing:
                continue
            lack = " along with the line and the report's other frames" * bool(passing)
            remark = f"The report {verb} by way of {place}, and {tried} runs that{lack}."
            advice = f"Add a seed (-i) that runs both {place} and the target, or {GENERATOR}."
            chain = [] if passing else _way_to(survey, _marks(survey, spot))[0]
            evidence = (*base.evidence, *chain)
            summary = sentences(base.summary, remark)
            return replace(base, summary=summary, advice=advice, evidence=evidence)
    if not crash.freed:
        remark = f"{len(together):,} of the inputs tried run all the lines of the report's stack."
        return replace(base, remarks=(*base.remarks, remark)) if crash.stack[1:] else base
    frames = " from ".join(survey.quotes.place(s.file, s.lines[0]) for s in crash.freed if s.lines)
    remark = f"The report frees the object at {frames}."
    return replace(base, remarks=(*base.remarks, remark))


def _reached(
    survey: Survey, base: TargetExplanation, target: Target, line: Spot
) -> TargetExplanation:
    if evidence := list(nearness(survey, watched_sites(survey.observer.sites, target))):
        advice = next((each.advice for each in evidence if each.advice), base.advice)
        base = replace(_with(base, base.summary, evidence), advice=advice)
    else:
        remark = (
            "Its line has no access through a pointer or an index, and no division, to measure."
        )
        base = replace(base, is_measured=True, remarks=(*base.remarks, remark))
    return _against_report(survey, base, target.expected, line) if target.expected else base


def of_campaign(
    survey: Survey, campaign: StoredCampaign, status: TargetStatus
) -> TargetExplanation:
    """It keeps to the records unless the survey's runs have got as far as the campaign's."""
    base, target = from_records(campaign, status), campaign.planned[status.target]
    assert campaign.plan
    line, goal = _line_of(campaign.plan, target), _goal(survey, campaign.plan, target)
    is_passed = survey.observer.passed[goal].any()
    if status.state is not TargetState.PENDING:
        if place := status.route_stuck_at:
            place = quoted(place, campaign.branch_source(place))
            base = replace(base, remarks=(f"On its own route, runs get as far as {place}.",))
        if is_passed:
            return _reached(survey, base, target, line)
    elif is_passed:
        summary, advice = _UNSTEADY
        return replace(
            base, summary=summary, advice=advice, stuck_at=None, source="", is_measured=True
        )
    elif {step.block for step in campaign.passed_steps(status)} <= {None, *survey.observer.entered}:
        return _unreached(survey, base, goal, "Runs are blocked at")
    return replace(base, remarks=(*base.remarks, _FELL_SHORT))


def of_input(survey: Survey, campaign: StoredCampaign, status: TargetStatus) -> TargetExplanation:
    """For the survey's only run."""
    target, [run] = campaign.planned[status.target], survey.observer.runs
    assert campaign.plan
    line, goal = _line_of(campaign.plan, target), _goal(survey, campaign.plan, target)
    is_passed = bool(survey.observer.passed[goal].any())
    base = TargetExplanation(
        target=status.target,
        state=status.state,
        summary="The input reaches it." if is_passed else "The input does not reach it.",
        advice="Add it as a seed with -i."
        if is_passed
        else "Try an input that the program accepts.",
        input=run.name,
        is_measured=True,
        input_reaches=is_passed,
    )
    if is_passed:
        return _reached(survey, base, target, line)
    return _unreached(survey, base, goal, "The input leaves the way at")
