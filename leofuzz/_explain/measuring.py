"""Builds the observing executable, runs inputs in it, and explains targets from those runs."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._build.executables import TRACING, Builder
from leofuzz._explain import measured
from leofuzz._explain.groups import groups_of
from leofuzz._explain.kept_inputs import KeptInput, kept_inputs
from leofuzz._explain.observer import Observer
from leofuzz._explain.offsets import Offsets
from leofuzz._explain.quotes import Quotes
from leofuzz._explain.records import Explanation, TargetExplanation
from leofuzz._explain.sites import Sites
from leofuzz._explain.stored import StoredCampaign
from leofuzz._explain.survey import Survey
from leofuzz._explain.workshop import OBSERVING, workshop
from leofuzz._listener import Listener
from leofuzz._output.status import TargetStatus
from leofuzz._program.invocation import Invocation, TestCase
from leofuzz._program.scratch import scratch_space
from leofuzz._static.graph import build_graph
from leofuzz._static.program import export
from leofuzz._toolchain.cache import pass_plugin
from leofuzz._triage.findings import Finding

# Guesses. The shares are of the time that is allowed.
_MOST_RUNS = 1000
_FEW = 8  # runs or targets, which may overdraw their share
_GROUPS_SHARE, _SURVEY_SHARE, _OFFSETS_SHARE, _WORDING_SHARE = 0.3, 0.4, 0.2, 0.1
_GROUPS_CUT = "The time for grouping findings ran out, so groups may lack some."
_OFFSETS_CUT = "The time ran out before all offsets were found. Name one target to give it all."


@dataclass(frozen=True)
class Request:
    campaign: StoredCampaign
    targets: Sequence[TargetStatus]  # each has a line in the program
    findings: Sequence[Finding]
    given: KeptInput | None  # in place of the campaign's inputs
    time_s: float  # without the builds


def _run_inputs(observer: Observer, request: Request, inputs: Sequence[KeptInput]) -> int:
    """Returns how many are left."""
    started_s, done = time.monotonic(), set[TestCase]()
    decoys = tuple(request.campaign.decoys().items())
    for number, each in enumerate(inputs):
        time_s = request.time_s * (_SURVEY_SHARE if len(done) >= _FEW else 1)
        if done and (len(done) == _MOST_RUNS or time.monotonic() > started_s + time_s):
            return len(inputs) - number
        try:
            case = TestCase(each.read(), each.searched, decoys, each.searched is not None)
        except Exception:  # the file is gone, or the zip is damaged
            continue
        if case not in done:
            done.add(case)
            observer.run(each.name, case)
    return 0


def _tracing(builder: Builder, build: Path) -> Path | None:
    built = replace(builder, folder=build).path(TRACING)
    return built if built.exists() else None


def _explained(survey: Survey, request: Request, started_s: float) -> list[TargetExplanation]:
    """Offsets also get what the steps before have left of their shares."""
    explain = measured.of_input if request.given else measured.of_campaign
    found: list[TargetExplanation] = []
    survey.offsets.deadline_s = max(
        time.monotonic() + _OFFSETS_SHARE * request.time_s,
        started_s + (1 - _WORDING_SHARE) * request.time_s,
    )
    deadline_s = survey.offsets.deadline_s + _WORDING_SHARE * request.time_s
    for target in request.targets:
        if len(found) >= _FEW and time.monotonic() > deadline_s:
            break
        found.append(explain(survey, request.campaign, target))
    return found


def _survey(
    request: Request, builder: Builder, observer: Observer, offsets: Offsets, quotes: Quotes
) -> Survey:
    plan, toolchain = builder.plan, builder.toolchain
    plugin = pass_plugin(toolchain, builder.listener)
    program = export(builder.folder / plan.bitcode_name, toolchain, plugin, plan.wanted_symbols)
    arguments = offsets.invocation.arguments
    tests = {step.block: step.branch_source for step in plan.steps if step.is_test}
    return Survey(program, build_graph(program), observer, offsets, quotes, arguments, tests)


def _invocation(campaign: StoredCampaign, listener: Listener) -> Invocation:
    """What --allow-write names gets copies like all else: explaining changes no file."""
    assert campaign.record
    return replace(campaign.record.invocation.as_found_now(listener), writable=())


def measure(request: Request, bitcode: Path, listener: Listener) -> Explanation:
    """It leaves out the targets for which the time does not suffice."""
    campaign, plan = request.campaign, request.campaign.plan
    assert plan
    with ExitStack() as stack:
        builder = stack.enter_context(workshop(bitcode, plan, listener))
        executable, space = builder.ensure(OBSERVING), stack.enter_context(scratch_space())
        sites, invocation = Sites(executable), _invocation(campaign, listener)
        quotes = Quotes(plan, bitcode.stat().st_mtime)
        trials = Observer(executable, sites, invocation, space / "trials")
        started_s = time.monotonic()
        deadline_s = started_s + request.time_s * (_GROUPS_SHARE if request.targets else 1)
        groups = tuple(groups_of(request.findings, trials, campaign, quotes, deadline_s))
        notes = (_GROUPS_CUT,) if request.findings and time.monotonic() > deadline_s else ()
        if not request.targets:
            return Explanation(targets=(), groups=groups, notes=notes)
        inputs = [request.given] if request.given else kept_inputs(campaign, request.targets, stack)
        planned = (campaign.planned[each.target] for each in request.targets)
        watched = [site for target in planned for site in measured.watched_sites(sites, target)]
        observer = Observer(executable, sites, invocation, space / "observations")
        observer.watch(watched)
        with listener.busy("Running the inputs again"):
            left = _run_inputs(observer, request, inputs)
        offsets = Offsets(_tracing(builder, bitcode.parent), trials, invocation, space)
        survey = _survey(request, builder, observer, offsets, quotes)
        targets = _explained(survey, request, started_s) if observer.runs else []
        return Explanation(
            targets=tuple(targets),
            groups=groups,
            runs=len(observer.runs),
            kept_inputs=len(observer.runs) + left,
            notes=(*notes, *_notes(observer, request), *[_OFFSETS_CUT] * offsets.is_cut),
        )


def _notes(observer: Observer, request: Request) -> list[str]:
    if not request.given or not observer.runs:
        return []
    ending = observer.runs[0].ending
    if ending.status is None:
        return ["The run did not end in time, or took too much memory."]
    if ending.report:
        return ["The run crashed. `leofuzz replay` shows its report."]
    return [f"The run ended with status {ending.status}."]
