"""What is known of each target: how far runs got, which input reached it, which findings it has.

reached     some run has passed its line
linked      its line is on a finding's stack, at some depth
triggered   it is linked at depth 0, so its line is the one that crashed
matched     a finding is the very crash that its report or warning describes
settled     it has what was asked for: a match if it expects a crash, and else a trigger
open        it still gets energy and pursuit: it is unsettled, or has only hung or taken memory
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leofuzz._digests import digest_of
from leofuzz._files import make_folder, write_file
from leofuzz._listener import Listener
from leofuzz._options import Until
from leofuzz._output.folder import REACHED_FOLDER, Reach
from leofuzz._output.status import LinkedFinding, TargetState, TargetStatus, unfuzzed_status
from leofuzz._program.arguments import Arguments, shown
from leofuzz._schedule.frontier import Frontier
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._search.search import Search
from leofuzz._static.plan import Target
from leofuzz._targets.faults import LEAK
from leofuzz._triage.attribution import Attribution, Link, first_line
from leofuzz._triage.findings import Finding
from leofuzz._triage.oracles import Oracle


class TargetTracker:
    def __init__(
        self,
        search: Search,
        earlier_reaches: dict[str, Reach],
        listener: Listener,
        own_arguments: Arguments,
        fewest_for: Callable[[bytes, int], Arguments],
        *,
        crashes_settle: bool,
    ) -> None:
        """A crash does not settle a patch's target, whose line may have an old one as well.

        `fewest_for` has those of the search's arguments that an input needs to pass a probe.
        """
        self.sequences, self.open_targets = search.sequences, search.open_targets
        self._plan = plan = search.config.plan
        # It tells this build and its arguments from any other.
        self._program = digest_of(plan.bitcode_digest, own_arguments)
        self._own, self._fewest_for = own_arguments, fewest_for
        self._is_searched = search.config.invocation.is_confined
        self.passed = np.zeros(len(plan.steps), bool)  # by this search's own runs
        self.passed_count = 0
        self._out, self._crashes_only = search.options.out, search.options.crashes_only
        self._listener = listener
        self._earlier_reaches = earlier_reaches  # their times hold if they are reached again
        self._crashes_settle = crashes_settle
        self._targets = {target.text: target for target in plan.targets}
        self._coverage = SequenceCoverage(self.sequences.all)  # of all runs, crashing ones too
        self._frontier = Frontier(self._coverage, plan.steps)
        self.reaches: dict[str, Reach] = {}
        self._links: dict[str, list[tuple[int, Finding]]] = defaultdict(list)
        self._triggers: dict[str, Finding] = {}
        self._matches: dict[str, Finding] = {}
        self._unsettled = {target.text for target in plan.targets if target.is_usable}
        self._leak_lines = {
            target.text: first_line(plan, target)
            for target in plan.targets
            if target.sequences and target.expected and LEAK in target.expected.kinds
        }
        self.wanted_leaks = set(self._leak_lines.values())

    def note_run(self, probes: bytes, data: bytes, time_s: float) -> bool:
        """True if the run reached a target for the first time."""
        depths = self._coverage.depths(probes)
        self._frontier.add(probes)
        self.passed |= np.frombuffer(probes, np.uint8)[: len(self.passed)] != 0
        self.passed_count = int(np.count_nonzero(self.passed))
        has_arrived = self._coverage.record(depths) & (depths == self._coverage.lengths)
        arrivals = np.flatnonzero(has_arrived[: len(self.sequences.last_probes)])
        for index, target in self._unreached(arrivals):
            if not self._is_searched:
                self._reach(target, time_s, self._saved(target, data))
            elif not self._keep_earlier_reach(target.text):
                needed = self._fewest_for(data, int(self.sequences.last_probes[index]))
                self._reach(target, time_s, self._saved(target, data), needed)
        return len(arrivals) > 0

    def _unreached(self, indexes: NDArray[np.intp]) -> Iterator[tuple[int, Target]]:
        for index in indexes.tolist():
            owners = self.sequences.owners[index]
            yield from ((index, target) for target in owners if target.text not in self.reaches)

    def note_trial(self, probes: bytes, data: bytes, arguments: Arguments, time_s: float) -> bool:
        """Of arguments with which the program reads no input. True if they reach a new target."""
        arrivals = np.flatnonzero(np.frombuffer(probes, np.uint8)[self.sequences.last_probes])
        targets = [target for _, target in self._unreached(arrivals)]
        for target in targets:
            self._reach(target, time_s, self._saved(target, data), arguments)
        return bool(targets)

    def note_others_steps(self, probes: bytes) -> None:
        """Those that runs with other arguments have passed. Their reaches are stored as such."""
        passed = np.frombuffer(probes, np.uint8).copy()
        passed[self.sequences.last_probes] = 0
        self._frontier.add(passed.tobytes())
        self._coverage.record(self._coverage.depths(passed.tobytes()))

    def inputs_of_lost_reaches(self) -> Iterator[bytes]:
        """The inputs that once reached a target which nothing has reached again so far."""
        for text, reach in self._earlier_reaches.items():
            if text not in self.reaches and (self._out / reach.input).is_file():
                yield (self._out / reach.input).read_bytes()

    def keep_earlier_reaches(self) -> None:
        """What this very program once did holds, even if it depended on time or chance."""
        for text in self._earlier_reaches:
            if text in self.sequences.index and text not in self.reaches:
                self._keep_earlier_reach(text)

    def _keep_earlier_reach(self, text: str) -> bool:
        reach = self._earlier_reaches.get(text)
        if not (reach and reach.program == self._program and (self._out / reach.input).is_file()):
            return False
        self._reach(self._targets[text], reach.time_s, reach.input, reach.arguments)
        return True

    def _saved(self, target: Target, data: bytes) -> str:
        """A target keeps its file across resumes, which holds an input for the present build."""
        folder = self._out / REACHED_FOLDER
        make_folder(folder)
        earlier = self._earlier_reaches.get(target.text)
        if earlier and Path(earlier.input).parent == Path(REACHED_FOLDER):
            name = Path(earlier.input).name
        else:
            names = (f"{number:04}" for number in itertools.count(len(self.reaches) + 1))
            name = next(name for name in names if not (folder / name).exists())
        write_file(folder / name, data)
        return f"{REACHED_FOLDER}/{name}"

    def _reach(
        self, target: Target, time_s: float, input_path: str, arguments: Arguments | None = None
    ) -> None:
        searched = None if arguments == self._own else arguments
        earlier = self._earlier_reaches.get(target.text)
        time_s = earlier.time_s if earlier else time_s
        self.reaches[target.text] = Reach(time_s, input_path, self._program, searched)
        if not target.is_usable:
            self._unsettled.add(target.text)
            self._listener.warn(f"{target.text} looked unreachable, but a run has reached it.")
        self._settle(target)
        if not earlier:
            needs = "" if searched is None else f" with the arguments {shown(searched)}"
            self._listener.note(f"[{time_s:.1f} s] reached {target.text}{needs}")

    def note_finding(self, finding: Finding, attribution: Attribution) -> None:
        for text in attribution.matches:
            self._matches.setdefault(text, finding)
            self._leak_lines.pop(text, None)
            self.wanted_leaks = set(self._leak_lines.values())
            self._settle(self._targets[text])
        for link in attribution.links:
            self._note_link(link, finding)
            target = self._targets[link.target]
            is_near = link.depth <= attribution.helper_frames and not target.expected
            if is_near and finding.oracle is Oracle.CRASH and self._crashes_settle:
                self.open_targets.has_crashed[self.sequences.index[link.target]] = True
            self._settle(target)

    def _note_link(self, link: Link, finding: Finding) -> None:
        self._links[link.target].append((link.depth, finding))
        if link.target not in self.reaches:  # it is on the stack, so it ran
            self._reach(
                self._targets[link.target], finding.found_s, finding.input, finding.arguments
            )
        reach = self.reaches[link.target]
        if finding.found_s < reach.time_s:  # another worker found it earlier than it told us
            self.reaches[link.target] = replace(reach, time_s=finding.found_s)
        is_left_out = self._crashes_only and finding.oracle in (Oracle.HANG, Oracle.MEMORY)
        if link.depth == 0 and not is_left_out:  # an earlier command may have found it
            self._trigger(link.target, finding)

    def _trigger(self, target: str, finding: Finding) -> None:
        """The first finding stays its trigger, unless a crash comes after a lesser fault."""
        first = self._triggers.setdefault(target, finding)
        if first.oracle is not Oracle.CRASH and finding.oracle is Oracle.CRASH:
            self._triggers[target] = finding

    def _settle(self, target: Target) -> None:
        if self._has_its_answer(target):
            self._unsettled.discard(target.text)
        if (route := self.sequences.route_index.get(target.text)) is not None:
            self.open_targets.is_open[route] = self._wants_time(target)
        index = self.sequences.index[target.text]
        self.open_targets.is_open[index] = any(map(self._wants_time, self.sequences.owners[index]))

    def _has_its_answer(self, target: Target) -> bool:
        if target.expected is None:
            return self._crashes_settle and target.text in self._triggers
        return target.text in (self._matches if target.expected.kinds else self.reaches)

    def _wants_time(self, target: Target) -> bool:
        """A line that only hung or took too much memory may yet crash."""
        trigger = None if target.expected else self._triggers.get(target.text)
        return target.text in self._unsettled or bool(
            trigger and trigger.oracle is not Oracle.CRASH
        )

    def is_settled(self, target: str) -> bool:
        return target not in self._unsettled

    def is_near_miss(self, attribution: Attribution) -> bool:
        near = (link for link in attribution.links if link.depth <= attribution.helper_frames)
        return any(
            link.target in self._unsettled and self._targets[link.target].expected for link in near
        )

    def is_done(self, until: Until) -> bool:
        if until is Until.TRIGGERED:
            return self._crashes_settle and not self._unsettled
        usable = (target for target in self._plan.targets if target.is_usable)
        return until is Until.REACHED and all(target.text in self.reaches for target in usable)

    def statuses(self) -> tuple[TargetStatus, ...]:
        return tuple(self._with_route(each, self._status(each)) for each in self._plan.targets)

    def _args(self, evidence: Finding | Reach) -> Arguments:
        return self._own if evidence.arguments is None else evidence.arguments

    def _with_route(self, target: Target, status: TargetStatus) -> TargetStatus:
        if match := self._matches.get(target.text):
            status = replace(status, match=match.number, input=match.input, args=self._args(match))
        if target.route is None:
            return status
        probes = target.route.probes
        passed = int(self._coverage.records[self.sequences.route_index[target.text]])
        stuck_at = self._plan.steps[probes[passed - 1]].branch if 0 < passed < len(probes) else None
        return replace(
            status, route_passed=passed, route_steps=len(probes), route_stuck_at=stuck_at
        )

    def _status(self, target: Target) -> TargetStatus:
        reach, trigger = self.reaches.get(target.text), self._triggers.get(target.text)
        if target.sequences is None or (reach is None and not target.is_usable):
            return unfuzzed_status(target)
        probes = target.sequences[self.sequences.form].probes
        if reach is None:
            index = self.sequences.index[target.text]
            passed, frontier = int(self._coverage.records[index]), self._frontier.of(index)
            return TargetStatus(
                target.text,
                TargetState.PENDING,
                sequence_coverage=passed / len(probes),
                steps_passed=passed,
                steps=len(probes),
                stuck_at=self._plan.steps[frontier[0]].branch if frontier else None,
            )
        links = sorted((depth, finding.number) for depth, finding in self._links[target.text])
        return TargetStatus(
            target.text,
            TargetState.TRIGGERED if trigger else TargetState.REACHED,
            sequence_coverage=1.0,
            reached_s=reach.time_s,
            triggered_s=trigger.found_s if trigger else None,
            input=trigger.input if trigger else reach.input,
            args=self._args(trigger or reach),
            steps_passed=len(probes),
            steps=len(probes),
            findings=tuple(LinkedFinding(number, depth) for depth, number in links),
        )
