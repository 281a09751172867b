"""Inputs that fail on the old program. Each becomes a target, for the sake of its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from leofuzz._campaign.seeds import SeedFile
from leofuzz._errors import InputError
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.patch.before import ENDLESS, SURVIVES, Comparison, replayed
from leofuzz._jobs.patch.facts import KnownCrash, Replayed
from leofuzz._static.aims import Aim
from leofuzz._static.resolve import Resolver
from leofuzz._static.wanted import Spot, Wanted
from leofuzz._targets import faults
from leofuzz._triage.attribution import family_of
from leofuzz._triage.examiner import Examiner, Sighting
from leofuzz._triage.invocation import Watch

MOST_SEEDS_TRIED = 500
_TRIES = 3  # before a program is said to survive an input: a wild access may miss by luck
_OTHER_WATCHES = (Watch.HANG, Watch.CHECK, Watch.MEMORY, Watch.EXIT, Watch.LEAK)


def _faults(examiner: Examiner, data: bytes, *watches: Watch) -> Iterator[tuple[Watch, Sighting]]:
    for watch in watches:
        yield from ((watch, seen) for seen in examiner.sightings(data, watch))


@dataclass
class KnownCrashes:
    comparison: Comparison
    resolver: Resolver
    records: list[KnownCrash] = field(default_factory=list)
    aims: list[Aim] = field(default_factory=list)
    _labels: Labels = field(default_factory=Labels)

    def gather(self, claimed: Sequence[SeedFile], seeds: Sequence[SeedFile]) -> None:
        old = self.comparison.old
        for each in claimed:
            watches = (Watch.CRASH, *_OTHER_WATCHES, *[Watch.CRASH] * (_TRIES - 1))
            if not (fault := next(_faults(old, each.data, *watches), None)):
                raise InputError(
                    f"{each.name} does not crash the old program. Check --before, and the "
                    "program's arguments after `--`."
                )
            self._add(each, *fault, is_claimed=True)
        told = {each.data for each in claimed}
        for each in seeds[:MOST_SEEDS_TRIED]:
            for seen in [] if each.data in told else old.sightings(each.data):
                self._add(each, Watch.CRASH, seen, is_claimed=False)

    def _add(self, seed: SeedFile, watch: Watch, seen: Sighting, *, is_claimed: bool) -> None:
        label, after = (
            self._labels.unique(f"known crash {seed.name}"),
            self._after(seed, watch, seen),
        )
        self.records.append(KnownCrash(label, replayed(seen), is_claimed, after))
        if watch is Watch.CRASH and (aim := self._aim(label, seen)):
            self.aims.append(aim)

    def _after(self, seed: SeedFile, watch: Watch, before: Sighting) -> Replayed:
        new = self.comparison.new
        if new.runner.run(seed.data).status is None:
            hangs = new.sightings(seed.data, Watch.HANG)
            return replace(replayed(hangs[0]) if hangs else ENDLESS, is_alike=True)
        watches = [Watch.CRASH] * _TRIES if watch is Watch.CRASH else [watch, Watch.CRASH]
        found = [seen for _, seen in _faults(new, seed.data, *watches)]
        alike = [seen for seen in found if self.comparison.is_alike(before, seen)]
        return replayed((alike or found)[0], is_alike=bool(alike)) if found else SURVIVES

    def _aim(self, label: str, seen: Sighting) -> Aim | None:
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
        return Aim(label, places[0], tuple(dict.fromkeys(reversed(places))), Wanted(kinds, spots))
