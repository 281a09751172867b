"""The sequences that a campaign follows, and the targets that they lead to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leofuzz._engine.events import LOOPING
from leofuzz._static.plan import Form, Plan, Target, TargetSequence
from leofuzz._triage.attribution import first_line
from leofuzz._triage.symbolizer import Frame

Mask = NDArray[np.bool_]  # a flag for each sequence


@dataclass(frozen=True)
class OpenTargets:
    """Which sequences still want time. The flags change in place, so a search sees them at once."""

    is_open: Mask
    has_crashed: Mask  # at least in a helper that its line calls

    def packed(self) -> bytes:
        return self.is_open.tobytes() + self.has_crashed.tobytes()

    def unpack(self, packed: bytes) -> None:
        self.is_open[:], self.has_crashed[:] = np.frombuffer(packed, np.bool_).reshape(2, -1)


class TargetSequences:
    def __init__(self, plan: Plan, form: Form) -> None:
        self.plan = plan
        self.form = form
        # Several targets may spell one place, and then share a sequence.
        owners: dict[TargetSequence, list[Target]] = defaultdict(list)
        for target in plan.targets:
            if target.sequences:
                owners[target.sequences[form]].append(target)
        routed = [target for target in plan.targets if target.route]
        # The routes steer like any sequence, but getting to the end of one proves nothing.
        self.all = [*owners, *(target.route for target in routed if target.route)]
        self.owners = [*owners.values(), *([target] for target in routed)]
        self.index = {t.text: index for index, same in enumerate(owners.values()) for t in same}
        self.route_index = {t.text: index for index, t in enumerate(routed, len(owners))}
        self.last_probes = np.array([sequence.probes[-1] for sequence in owners])
        self._places = np.array([self.index[same[0].text] for same in self.owners])

    def initial_open_targets(self) -> OpenTargets:
        is_usable = np.array([same[0].is_usable for same in self.owners])
        return OpenTargets(is_usable, np.zeros_like(is_usable))

    def assigned(self, is_open: Mask, rank: int, workers: int) -> Mask:
        """One worker's part of the open targets, with their routes. Few targets are each shared."""
        places = np.unique(self._places[is_open])
        if not len(places):
            return np.ones_like(is_open)
        return np.isin(self._places, places[rank % len(places) :: workers])

    def passed_lines(self, probes: bytes, *, looping: bool = False) -> tuple[Frame, ...]:
        """Of the targets that a run reached, or kept passing as it hung."""
        marks = np.frombuffer(probes, np.uint8)[self.last_probes]
        passed = np.flatnonzero(marks == LOOPING if looping else marks)
        return tuple(first_line(self.plan, self.owners[index][0]) for index in passed)

    def guards(self, frontier: Iterable[tuple[int, int]]) -> list[int]:
        """The blocks between each (sequence, steps passed) and its next step."""
        blocks: set[int] = set()
        for index, passed in frontier:
            probes = self.all[index].probes
            finest = probes
            if index < len(self.last_probes):
                finest = (self.owners[index][0].sequences or {})[Form.ICFG].probes
            goal = min(passed, len(probes) - 1)
            start = finest.index(probes[goal - 1]) + 1 if goal else 0
            for probe in finest[start : finest.index(probes[goal]) + 1]:
                blocks.update(self.plan.steps[probe].guards)
        return sorted(blocks)

    def target_lines(self, sequences: Iterable[int]) -> tuple[tuple[int, int], ...]:
        """Each as (file, line)."""
        targets = (self.owners[index][0] for index in sequences)
        return tuple(
            (t.file, line) for t in targets if t.file is not None for line in t.crash_lines
        )
