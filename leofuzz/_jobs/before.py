"""`patch --before`: what the program did before the patch."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._campaign.folder import PROGRAM_NAME, read_campaign
from leofuzz._campaign.seeds import SeedFile
from leofuzz._errors import InputError
from leofuzz._jobs.evidence import short_place
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.placing import PlacedFile
from leofuzz._jobs.record import KnownCrash, PatchFacts, Replayed
from leofuzz._jobs.stacks import StackFinder
from leofuzz._static.aims import Aim
from leofuzz._static.plan import Plan
from leofuzz._static.resolve import Resolver
from leofuzz._static.wanted import Wanted
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._triage.attribution import Attributor, family_of
from leofuzz._triage.containment import standing_in
from leofuzz._triage.examiner import Examiner, Sighting
from leofuzz._triage.findings import ORIGINAL_NAME, read_findings
from leofuzz._triage.fresh import FreshRunner
from leofuzz._triage.invocation import Invocation, Watch
from leofuzz._triage.scratch import scratch_space
from leofuzz._triage.symbolizer import Symbolizer

MOST_SEEDS_TRIED = 500
_TRIES = 3  # before the old program is said to survive an input: a wild access may miss by luck


@dataclass(frozen=True)
class Version:
    executable: Path
    plan: Plan
    symbolizer: Path

    @contextmanager
    def examining(self, invocation: Invocation) -> Iterator[Examiner]:
        with (
            scratch_space() as space,
            standing_in(invocation),
            closing(Symbolizer(self.symbolizer)) as symbolizer,
        ):
            runner = FreshRunner(self.executable.absolute(), invocation, space)
            yield Examiner(runner, symbolizer.frames, Attributor(self.plan))


def _replayed(seen: Sighting | None, *, is_alike: bool = False) -> Replayed:
    if seen is None:
        return Replayed()
    return Replayed(seen.crash.kind, short_place(seen.attribution.location), is_alike)


def _sighting(examiner: Examiner, data: bytes, watch: Watch = Watch.CRASH) -> Sighting | None:
    watches = [watch] * (watch is not Watch.CRASH) + [Watch.CRASH] * _TRIES
    return next((seen[0] for each in watches if (seen := examiner.sightings(data, each))), None)


@dataclass
class Comparison:
    """Each input that crashes the old program becomes a target, for the sake of its neighbours."""

    resolver: Resolver
    placed: Sequence[PlacedFile]

    def __post_init__(self) -> None:
        self.records: list[KnownCrash] = []
        self._known: list[tuple[bytes, Sighting]] = []
        self.aims: list[Aim] = []
        self._labels = Labels()

    def gather(self, old: Examiner, claimed: Sequence[SeedFile], seeds: Sequence[SeedFile]) -> None:
        for each in claimed:
            if not (seen := _sighting(old, each.data)):
                raise InputError(
                    f"{each.name} does not crash the old program. Check --before, and the "
                    "program's arguments after `--`."
                )
            self._add(each, seen, is_claimed=True)
        told = {each.data for each in claimed}
        for each in seeds[:MOST_SEEDS_TRIED]:
            for seen in [] if each.data in told else old.sightings(each.data):
                self._add(each, seen, is_claimed=False)

    def _add(self, seed: SeedFile, seen: Sighting, *, is_claimed: bool) -> None:
        label, kind = self._labels.unique(f"known crash {seed.name}"), seen.crash.kind
        self.records.append(KnownCrash(label, _replayed(seen), is_claimed))
        self._known.append((seed.data, seen))
        finder = StackFinder(self.resolver)
        [frames] = finder.find([self._moved(f.function, f.file, f.line) for f in seen.crash.stack])
        if frames:
            kinds = faults.BAD_ACCESS.kinds if family_of(kind) == "bad access" else (kind,)
            spots = tuple(map(finder.spot, frames[: 1 + seen.attribution.helper_frames]))
            route = finder.waypoints([frames])
            self.aims.append(Aim(label, finder.place(frames[0]), route, Wanted(kinds, spots)))

    def _moved(self, function: str, path: str, line: int) -> Place:
        for placed in self.placed:
            name = posixpath.basename(placed.change.old_path or "")
            if placed.file is not None and name == posixpath.basename(path):
                new_path = self.resolver.program.files[placed.file]
                if name != posixpath.basename(new_path) or placed.file in self.resolver.files_like(
                    path
                ):
                    return Place(function, new_path, placed.new_line(line))
        return Place(function, path, line)

    def _is_alike(self, old: Sighting, new: Sighting) -> bool:
        """The same family of fault at the same lines, up to the first that is in no helper."""
        if family_of(old.crash.kind) != family_of(new.crash.kind):
            return False
        if new.crash.kind in (faults.HANG, "stack-overflow"):  # where those end is chance
            return True
        count = 1 + min(old.attribution.helper_frames, new.attribution.helper_frames)
        moved = (self._moved(f.function, f.file, f.line) for f in old.crash.stack[:count])
        return all(
            was.function == now.function and was.line in (None, now.line)
            for was, now in zip(moved, new.crash.stack, strict=False)
        )

    def _before(self, path: Path, watch: Watch, old: Examiner, new: Examiner) -> Replayed:
        """Minimising keeps the new crash, but may have added or removed an old one."""
        inputs = [p.read_bytes() for p in (path, path.with_name(ORIGINAL_NAME)) if p.is_file()]
        now, outcomes = _sighting(new, inputs[0], watch), []
        for data in inputs:
            if was := _sighting(old, data, watch):
                outcomes.append(_replayed(was, is_alike=bool(now and self._is_alike(was, now))))
            elif old.runner.run(data).status is None:
                outcomes.append(Replayed("a run that does not end in time", "an unknown line"))
            else:
                outcomes.append(Replayed())
        return min(outcomes, key=lambda each: (not each.is_alike, bool(each.kind)))

    def finish(self, facts: PatchFacts, out: Path, old: Version, new_plan: Plan) -> PatchFacts:
        """With each finding replayed on the old program, and each known crash on the new."""
        campaign = read_campaign(out)
        new = Version(out / PROGRAM_NAME, new_plan, Path(campaign.symbolizer))
        with old.examining(campaign.invocation) as was, new.examining(campaign.invocation) as now:
            before = {
                finding.input: self._before(out / finding.input, finding.watch, was, now)
                for finding in read_findings(out)
                if finding.confirmed
            }
            known = []
            for record, (data, earlier) in zip(facts.known, self._known, strict=True):
                seen = _sighting(now, data)
                after = _replayed(seen, is_alike=bool(seen and self._is_alike(earlier, seen)))
                known.append(replace(record, after=after))
        return replace(facts, before=before, known=tuple(known))
