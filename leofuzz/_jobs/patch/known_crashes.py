"""Inputs that fail on the old program. Each becomes a target, for the sake of its neighbours."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from leofuzz._campaign.seeds import SeedFile
from leofuzz._errors import InputError
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.patch.before import ENDLESS, SURVIVES, Comparison, replayed
from leofuzz._jobs.patch.facts import KnownCrash, Replayed
from leofuzz._program.invocation import TestCase
from leofuzz._static.expected_crash import ExpectedCrash, Spot
from leofuzz._static.resolve import Resolver
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._targets import faults
from leofuzz._triage.attribution import family_of
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer

MOST_SEEDS_TRIED = 500
_TRIES = 3  # before a program is said to survive an input: a wild access may miss by luck
_OTHER_ORACLES = (Oracle.HANG, Oracle.CHECK, Oracle.MEMORY, Oracle.EXIT, Oracle.LEAK)


def _faults(
    reproducer: Reproducer, case: TestCase, *oracles: Oracle
) -> Iterator[tuple[Oracle, ReproducedCrash]]:
    for oracle in oracles:
        yield from ((oracle, seen) for seen in reproducer.reproduce(case, oracle))


@dataclass
class KnownCrashes:
    comparison: Comparison
    resolver: Resolver
    records: list[KnownCrash] = field(default_factory=list)
    resolved: list[ResolvedTarget] = field(default_factory=list)
    _labels: Labels = field(default_factory=Labels)

    def gather(self, claimed: Sequence[SeedFile], seeds: Iterable[SeedFile]) -> None:
        old = self.comparison.old
        for each in claimed:
            oracles = (Oracle.CRASH, *_OTHER_ORACLES, *[Oracle.CRASH] * (_TRIES - 1))
            if not (fault := next(_faults(old, each.case, *oracles), None)):
                raise InputError(
                    f"{each.name} does not crash the old program. Check --before, and the "
                    "program's arguments after `--`."
                )
            self._add(each, *fault, is_claimed=True)
        told = {each.data for each in claimed}
        for each in islice(seeds, MOST_SEEDS_TRIED):
            for seen in [] if each.data in told else old.reproduce(each.case):
                self._add(each, Oracle.CRASH, seen, is_claimed=False)

    def _add(
        self, seed: SeedFile, oracle: Oracle, seen: ReproducedCrash, *, is_claimed: bool
    ) -> None:
        label, after = (
            self._labels.unique(f"known crash {seed.name}"),
            self._after(seed, oracle, seen),
        )
        self.records.append(KnownCrash(label, replayed(seen), is_claimed, after))
        if oracle is Oracle.CRASH and (target := self._target(label, seen)):
            self.resolved.append(target)

    def _after(self, seed: SeedFile, oracle: Oracle, before: ReproducedCrash) -> Replayed:
        new = self.comparison.new
        if new.run(seed.case).status is None:
            hangs = new.reproduce(seed.case, Oracle.HANG)
            return replace(replayed(hangs[0]) if hangs else ENDLESS, is_alike=True)
        oracles = [Oracle.CRASH] * _TRIES if oracle is Oracle.CRASH else [oracle, Oracle.CRASH]
        found = [seen for _, seen in _faults(new, seed.case, *oracles)]
        alike = [seen for seen in found if self.comparison.is_alike(before, seen)]
        return replayed((alike or found)[0], is_alike=bool(alike)) if found else SURVIVES

    def _target(self, label: str, seen: ReproducedCrash) -> ResolvedTarget | None:
        successors = map(self.comparison.differences.successors, dict.fromkeys(seen.crash.stack))
        if not (frames := [lines for lines in successors if lines]):
            return None
        statement, kind = self.resolver.sources.statement, seen.crash.kind
        spots = tuple(
            Spot(lines[0].file, tuple(sorted({n for line in lines for n in statement(*line)})))
            for lines in frames[: 1 + seen.attribution.helper_frames]
        )
        kinds = faults.BAD_ACCESS.kinds if family_of(kind) == "bad access" else (kind,)
        places = [self.resolver.line(*lines[-1]) for lines in frames]
        return ResolvedTarget(
            label, places[0], tuple(dict.fromkeys(reversed(places))), ExpectedCrash(kinds, spots)
        )
