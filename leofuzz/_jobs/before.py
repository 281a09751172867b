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
from leofuzz._static.plan import Plan, Wanted
from leofuzz._static.resolve import Resolver
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._triage.attribution import Attributor, family_of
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
        with scratch_space() as space, closing(Symbolizer(self.symbolizer)) as symbolizer:
            runner = FreshRunner(self.executable.absolute(), invocation, space)
            yield Examiner(runner, symbolizer.frames, Attributor(self.plan))


def _replayed(seen: Sighting | None) -> Replayed:
    if seen is None:
        return Replayed()
    where = seen.attribution
    return Replayed(seen.crash.kind, where.function or "", short_place(where.location))


def _sighting(examiner: Examiner, data: bytes, watch: Watch = Watch.CRASH) -> Sighting | None:
    tries = (examiner.sightings(data, watch) for _ in range(_TRIES if watch is Watch.CRASH else 1))
    return next((seen[0] for seen in tries if seen), None)


@dataclass
class KnownCrashes:
    """Inputs that crash the old program. Each becomes a target, for the sake of its neighbours."""

    resolver: Resolver
    placed: Sequence[PlacedFile]

    def __post_init__(self) -> None:
        self.records: list[KnownCrash] = []
        self.inputs: list[bytes] = []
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
        for each in seeds[:MOST_SEEDS_TRIED]:
            for seen in [] if each.data in self.inputs else old.sightings(each.data):
                self._add(each, seen, is_claimed=False)

    def _add(self, seed: SeedFile, seen: Sighting, *, is_claimed: bool) -> None:
        label, kind = self._labels.unique(f"known crash {seed.name}"), seen.crash.kind
        self.records.append(KnownCrash(label, _replayed(seen), is_claimed))
        self.inputs.append(seed.data)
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


def compared(
    facts: PatchFacts, out: Path, old: Version, new_plan: Plan, known_inputs: Sequence[bytes]
) -> PatchFacts:
    """With each finding replayed on the old program, and each known crash on the new."""
    campaign, before = read_campaign(out), {}
    with old.examining(campaign.invocation) as examiner:
        for finding in (finding for finding in read_findings(out) if finding.confirmed):
            # Minimising keeps the new crash, but may add or remove an old one.
            paths = (out / finding.input, (out / finding.input).with_name(ORIGINAL_NAME))
            inputs = (path.read_bytes() for path in paths if path.is_file())
            seen = [_sighting(examiner, data, finding.watch) for data in inputs]
            before[finding.input] = _replayed(next(filter(None, seen), None))
    new = Version(out / PROGRAM_NAME, new_plan, Path(campaign.symbolizer))
    with new.examining(campaign.invocation) as examiner:
        known = tuple(
            replace(record, after=_replayed(_sighting(examiner, data)))
            for record, data in zip(facts.known, known_inputs, strict=True)
        )
    return replace(facts, before=before, known=known)
