"""What is known of each target: how far runs got, which input reached it, which findings it has."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from leofuzz._campaign.folder import REACHED_FOLDER, Reach
from leofuzz._campaign.options import Until
from leofuzz._campaign.progress import Progress
from leofuzz._campaign.status import LinkedFinding, TargetState, TargetStatus
from leofuzz._files import write_file
from leofuzz._listener import Listener
from leofuzz._static.plan import Form, Plan, Target, TargetSequence
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.findings import Finding


class Scoreboard:
    def __init__(self, plan: Plan, form: Form, out: Path, listener: Listener) -> None:
        self._plan = plan
        self._form = form
        self._out = out
        self._listener = listener
        # Several targets may spell one place, and then share a sequence.
        owners: dict[TargetSequence, list[Target]] = defaultdict(list)
        for target in plan.targets:
            if target.sequences:
                owners[target.sequences[form]].append(target)
        self.sequences = list(owners)
        self._owners = list(owners.values())
        self._index = {t.text: index for index, same in enumerate(self._owners) for t in same}
        self._progress = Progress(self.sequences)  # of all runs, crashing ones too
        self.is_open = np.array([same[0].is_usable for same in self._owners])
        self.reaches: dict[str, Reach] = {}
        self.earlier_reaches: dict[str, Reach] = {}  # their times hold if they are reached again
        self._links: dict[str, list[tuple[int, Finding]]] = defaultdict(list)
        self._triggers: dict[str, Finding] = {}

    def note_run(self, probes: bytes, data: bytes, time_s: float) -> bool:
        """True if the run reached a target for the first time."""
        depths = self._progress.depths(probes)
        arrivals = np.flatnonzero(
            self._progress.record(depths) & (depths == self._progress.lengths)
        )
        for target in (target for index in arrivals for target in self._owners[index]):
            if target.text not in self.reaches:
                self._reach(target, time_s, self._saved(target, data))
        return len(arrivals) > 0

    def _saved(self, target: Target, data: bytes) -> str:
        """A target keeps its file across resumes, which holds an input for the present build."""
        folder = self._out / REACHED_FOLDER
        folder.mkdir(exist_ok=True)
        earlier = self.earlier_reaches.get(target.text)
        if earlier and Path(earlier.input).parent == Path(REACHED_FOLDER):
            name = Path(earlier.input).name
        else:
            names = (f"{number:04}" for number in itertools.count(len(self.reaches) + 1))
            name = next(name for name in names if not (folder / name).exists())
        write_file(folder / name, data)
        return f"{REACHED_FOLDER}/{name}"

    def _reach(self, target: Target, time_s: float, input_path: str) -> None:
        earlier = self.earlier_reaches.get(target.text)
        self.reaches[target.text] = Reach(earlier.time_s if earlier else time_s, input_path)
        if not target.is_usable:
            self.is_open[self._index[target.text]] = True
            self._listener.warn(f"{target.text} looked unreachable, but a run has reached it.")
        if not earlier:
            self._listener.note(f"[{time_s:.1f} s] reached {target.text}")

    def note_finding(self, finding: Finding, attribution: Attribution) -> None:
        for link in attribution.links:
            index = self._index[link.target]
            self._links[link.target].append((link.depth, finding))
            if link.target not in self.reaches:  # it is on the stack, so it ran
                target = next(t for t in self._owners[index] if t.text == link.target)
                self._reach(target, finding.found_s, finding.input)
            if link.depth == 0:
                self._triggers.setdefault(link.target, finding)
            self.is_open[index] = link.target not in self._triggers

    def is_done(self, until: Until) -> bool:
        if until is Until.TRIGGERED:
            return not np.count_nonzero(self.is_open)  # several times as fast as `any`
        usable = (target for target in self._plan.targets if target.is_usable)
        return until is Until.REACHED and all(target.text in self.reaches for target in usable)

    def guards(self, frontier: Iterable[tuple[int, int]]) -> list[int]:
        """The blocks between each (sequence, steps passed) and its next step."""
        blocks: set[int] = set()
        for index, passed in frontier:
            probes = self.sequences[index].probes
            finest = (self._owners[index][0].sequences or {})[Form.ICFG].probes
            goal = min(passed, len(probes) - 1)
            start = finest.index(probes[goal - 1]) + 1 if goal else 0
            for probe in finest[start : finest.index(probes[goal]) + 1]:
                blocks.update(self._plan.steps[probe].guards)
        return sorted(blocks)

    def target_lines(self, sequences: Iterable[int]) -> tuple[tuple[int, int], ...]:
        """Each as (file, line)."""
        targets = (self._owners[index][0] for index in sequences)
        return tuple(
            (t.file, line) for t in targets if t.file is not None for line in t.crash_lines
        )

    def statuses(self) -> tuple[TargetStatus, ...]:
        return tuple(map(self._status, self._plan.targets))

    def _status(self, target: Target) -> TargetStatus:
        if target.sequences is None:
            return TargetStatus(target.text, TargetState.UNRESOLVED, target.reason)
        probes = target.sequences[self._form].probes
        reach, trigger = self.reaches.get(target.text), self._triggers.get(target.text)
        if reach is None and not target.is_usable:
            return TargetStatus(target.text, TargetState.UNREACHABLE, target.reason)
        if reach is None:
            passed = int(self._progress.records[self._index[target.text]])
            return TargetStatus(
                target.text,
                TargetState.PENDING,
                sequence_coverage=passed / len(probes),
                steps_passed=passed,
                steps=len(probes),
                stuck_at=self._plan.steps[probes[passed - 1]].branch if passed else None,
            )
        links = sorted((depth, finding.number) for depth, finding in self._links[target.text])
        return TargetStatus(
            target.text,
            TargetState.TRIGGERED if trigger else TargetState.REACHED,
            sequence_coverage=1.0,
            reached_s=reach.time_s,
            triggered_s=trigger.found_s if trigger else None,
            input=trigger.input if trigger else reach.input,
            steps_passed=len(probes),
            steps=len(probes),
            findings=tuple(LinkedFinding(number, depth) for depth, number in links),
        )
