"""`leofuzz patch`: gets the old program, compares the two, and sets up the campaign's gate."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._build.build import LoadedProgram
from leofuzz._build.plugins import Plugins
from leofuzz._campaign.seeds import GivenSeeds
from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._jobs.patch.before import Comparison
from leofuzz._jobs.patch.changes import Changes
from leofuzz._jobs.patch.differences import Differences
from leofuzz._jobs.patch.facts import PatchFacts
from leofuzz._jobs.patch.gate import ComparingGate, GuessingGate
from leofuzz._jobs.patch.known_crashes import KnownCrashes
from leofuzz._jobs.patch.old_program.reverting import is_made_from, revert
from leofuzz._jobs.patch.placing import PlacedFile, Placer
from leofuzz._jobs.record import Job, JobRecord, read_job, write_job
from leofuzz._jobs.replaying import reproducing
from leofuzz._jobs.tolerance import tolerated_checks
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._targets.diffs import ChangedFile
from leofuzz._triage.gate import Gate

Open = Callable[[Path, Path, Plugins | None], LoadedProgram]  # a bitcode file, for a build folder


@dataclass(frozen=True)
class Patch:
    """What the user has given."""

    diff: Path
    before: Path | None = None
    crashes: tuple[Path, ...] = ()
    allows_untested: bool = False
    tries_seeds: bool = True  # on the old program, before the campaign
    seeks_regression_tests: bool = False  # after it
    earlier_failures: tuple[Path, ...] = ()  # the first inputs to try for those
    takes_before: bool = True  # the command has --before


@dataclass(frozen=True)
class Prepared:
    opened: LoadedProgram
    record: JobRecord
    resolved: Sequence[ResolvedTarget]
    gate: Gate

    @property
    def comparing_gate(self) -> ComparingGate | None:
        """The gate, if it has the old program."""
        return self.gate if isinstance(self.gate, ComparingGate) else None


@dataclass
class PatchJob:
    patch: Patch
    given: GivenSeeds
    options: Options
    open: Open
    settled: Callable[[LoadedProgram], Options]  # the options, with ARGS if the user gave none
    listener: Listener
    stack: ExitStack  # keeps the two programs ready to run

    def prepare(self, new: LoadedProgram, files: Sequence[ChangedFile]) -> Prepared:
        claimed = self.given.crashes
        placer = Placer(new.resolver, new.options.bitcode, self.listener, new.whole.plugins)
        placed = placer.place(files, self.patch.diff)
        if stale := next((each for each in placed if each.is_stale), None):
            raise InputError(
                f"{stale.source} has changed since {new.options.bitcode} was built, so that may "
                "lack the diff. Build it again."
            )
        old, gaps = self._old_program(new, placed)
        if claimed and old is None:
            raise InputError(
                f"--crash needs the program that it crashed, and {gaps[0]}. Give --before OLD.bc."
            )
        differences = None
        if old:
            with self.listener.busy("Comparing the old program with the new"):
                differences = Differences(old, new, self.listener)
        changes = Changes(new.resolver, placed, differences, gaps)
        facts = replace(changes.facts, gaps=gaps, allows_untested=self.patch.allows_untested)
        resolved, gate = list(changes.resolved), None
        if old and differences and (resolved or claimed):
            if claimed or self.given.seeds:  # they run before the campaign
                self.options = self.settled(new)
            new, comparison = self._comparison(old, new, differences)
            known = self._known_crashes(comparison, new)
            pair = digest_of(
                old.plan.bitcode_digest, new.plan.bitcode_digest, comparison.new.runner.invocation
            )
            facts = self._resumed(
                replace(facts, has_before=True, known=tuple(known.records), pair=pair)
            )
            resolved += known.resolved
            gate = ComparingGate(comparison, facts.before, lambda: self._store(facts))
        record = JobRecord(Job.PATCH, new.plan.name, tuple(changes.subjects), facts)
        new = replace(new, plan=replace(new.plan, kept=changes.surroundings))
        return Prepared(new, record, resolved, gate or GuessingGate(facts))

    def _old_program(
        self, new: LoadedProgram, placed: Sequence[PlacedFile]
    ) -> tuple[LoadedProgram | None, tuple[str, ...]]:
        """With what stands between it and the real old program."""
        folder, given = self.options.out / "before", self.patch.before
        if given:
            old, gaps = self._given_program(given, folder, new, placed)
            is_same = old.plan.bitcode_digest == new.plan.bitcode_digest
            if (
                is_same
                and not gaps
                and any(each.is_compiled and each.change.hunks for each in placed)
            ):
                raise InputError(
                    f"{given} is the same as the new bitcode. Build it without the diff, and keep "
                    "a copy before you build again."
                )
            return old, gaps
        reverted = revert(new, placed, folder / "source", self.listener)
        if reverted.gaps:
            is_made = reverted.bitcode not in (None, new.options.bitcode)
            what = "may lack a part of the diff" if is_made else "cannot be made"
            self.listener.warn(
                f"the old program {what}: {'; '.join(reverted.gaps)}. So any fault that the "
                "change could explain fails it."
                + " Give --before OLD.bc for exact verdicts."
                * self.patch.takes_before
            )
        if reverted.bitcode == new.options.bitcode:
            unchanged = replace(new, options=replace(new.options, folder=folder))
            return (None, reverted.gaps) if reverted.gaps else (unchanged, ())
        made = self.open(reverted.bitcode, folder, reverted.plugins) if reverted.bitcode else None
        return made, reverted.gaps

    def _given_program(
        self, given: Path, folder: Path, new: LoadedProgram, placed: Sequence[PlacedFile]
    ) -> tuple[LoadedProgram, tuple[str, ...]]:
        """A copy of the old P.bc finds the tree's plugins, which have been built anew since."""
        old = self.open(given, folder, None)
        shared = [each for each in old.whole.plugins.joined if each in new.whole.plugins.joined]
        if not any(is_made_from(each, placed) for each in shared):
            return old, ()
        reverted = revert(new, placed, folder / "source", self.listener)
        earlier = {each.path: each for each in reverted.plugins.joined}
        joined = (earlier.get(each.path, each) for each in old.whole.plugins.joined)
        plugins = replace(old.whole.plugins, joined=tuple(joined))
        return self.open(given, folder, plugins), reverted.gaps

    def _tolerating(self, opened: LoadedProgram) -> LoadedProgram:
        checks = tolerated_checks(opened, self.given.seeds, self.options, self.listener)
        return replace(opened, plan=replace(opened.plan, tolerated_checks=checks))

    def _comparison(
        self, old: LoadedProgram, new: LoadedProgram, differences: Differences
    ) -> tuple[LoadedProgram, Comparison]:
        """The old program goes by the new one's name, which it may look at."""
        old = self._tolerating(replace(old, plan=replace(old.plan, name=new.plan.name)))
        new = self._tolerating(new)
        old.remove_other_builds()
        enter = self.stack.enter_context
        was = reproducing(old, self.options, self.listener, standing_for=new.plan)
        now = reproducing(new, self.options, self.listener)
        return new, Comparison(enter(was), enter(now), differences)

    def _known_crashes(self, comparison: Comparison, new: LoadedProgram) -> KnownCrashes:
        known = KnownCrashes(comparison, new.resolver)
        seeds = self.given.seeds if self.patch.tries_seeds else ()
        with self.listener.busy("Running the seeds on the old program"):
            known.gather(list(self.given.crashes), seeds)
        return known

    def _resumed(self, facts: PatchFacts) -> PatchFacts:
        """A verdict may rest on an input that was not kept."""
        earlier = read_job(self.options.out)
        is_same = earlier is not None and earlier.patch.pair == facts.pair
        return replace(facts, before=earlier.patch.before) if earlier and is_same else facts

    def _store(self, facts: PatchFacts) -> None:
        """So that a report of the running campaign has the verdicts so far."""
        with suppress(OSError):  # a full disk is the campaign's to tell
            if record := read_job(self.options.out):
                write_job(self.options.out, replace(record, patch=facts))
