"""One worker's share of the targets and the seeds, when a campaign has several workers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from leofuzz._schedule.scheduler import Scheduler, Turn
from leofuzz._schedule.target_sequences import Mask, TargetSequences


@dataclass(frozen=True)
class TargetAssignment:
    """From these, every worker works out the same division of the targets."""

    open_targets: bytes  # packed
    workers: tuple[int, ...]
    lacks_a_solver: bool = False  # some worker does, so a claimed seed may never be solved


@dataclass
class WorkShare:
    """The worker that takes a seed's first turn claims it, and also gives it to its solver."""

    sequences: TargetSequences
    scheduler: Scheduler
    has_lost_solver: bool = False
    _left_to_others: set[int] = field(default_factory=set)  # seeds, to their solvers
    _lacks_a_solver: bool = False
    _workers: frozenset[int] = frozenset()
    _rank: int = 0  # among those
    _open: frozenset[int] = frozenset()  # sequences

    def assign(self, is_open: Mask, worker: int, assignment: TargetAssignment) -> None:
        workers, self._lacks_a_solver = assignment.workers, assignment.lacks_a_solver
        self._rank = workers.index(worker)
        self.scheduler.assign(self.sequences.assigned(is_open, self._rank, len(workers)))
        self.scheduler.divide_patience(len(workers))
        now_open = frozenset(is_open.nonzero()[0].tolist())
        if self._workers.difference(workers) or now_open - self._open:
            self._left_to_others.clear()
        self._workers, self._open = frozenset(workers), now_open

    def note_claims(self, seeds: Iterable[int], *, are_fresh: bool = True) -> None:
        """Of other workers. The maker of an old claim may be gone."""
        for seed in seeds:
            self.scheduler.note_claim(seed)
            if are_fresh:
                self._left_to_others.add(seed)

    def should_compare(self, name: bytes) -> bool:
        """Of a pursuit's seed, which all workers have. Their names divide them."""
        return int.from_bytes(name) % max(len(self._workers), 1) == self._rank

    def should_solve(self, turn: Turn) -> bool:
        return turn.is_first or self._lacks_a_solver or turn.seed not in self._left_to_others
