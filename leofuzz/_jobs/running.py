"""The three jobs, step by step: read, aim, build, fuzz."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._campaign import folder, intake, start
from leofuzz._campaign.options import FuzzOptions
from leofuzz._campaign.seeds import SeedFile, read_seeds
from leofuzz._campaign.status import Status, unfuzzed_status
from leofuzz._campaign.strategies import DEFAULT_STRATEGY, find_strategy
from leofuzz._errors import InputError
from leofuzz._files import file_digest, is_locked
from leofuzz._jobs import blame, repro, verify
from leofuzz._jobs.before import Comparison, Version
from leofuzz._jobs.changes import Changes
from leofuzz._jobs.evidence import Evidence
from leofuzz._jobs.memory import with_memory_for
from leofuzz._jobs.options import Options, fuzz_options
from leofuzz._jobs.placing import Placer
from leofuzz._jobs.plain_runs import with_causes
from leofuzz._jobs.record import Job, JobRecord, plan_digest, write_job
from leofuzz._jobs.results import Result
from leofuzz._listener import Listener, Silence
from leofuzz._static.aims import Aim
from leofuzz._static.build import Opened, StaticOptions, open_program
from leofuzz._static.plan import PLAN_NAME
from leofuzz._targets.crash_reports import read_reports
from leofuzz._targets.diffs import read_diff
from leofuzz._targets.spec import MOST_TARGETS
from leofuzz._targets.warning_files import read_warnings

_RESULTS = {Job.REPRO: repro.result_of, Job.PATCH: blame.result_of, Job.VERIFY: verify.result_of}


def result_of(record: JobRecord, out: Path, status: Status | None = None) -> Result:
    status = record.unfuzzed or status or folder.read_campaign(out).status
    return _RESULTS[record.job](record, Evidence(status, out))


@dataclass
class JobRunner:
    """Each job returns its record, as it has stored it."""

    options: Options
    listener: Listener
    show: Callable[[Status], None]
    signal_number: int | None = None  # that stopped the campaign

    @property
    def _fuzzing(self) -> FuzzOptions:
        return fuzz_options(self.options)

    def repro(self, bitcode: Path, paths: Sequence[Path]) -> JobRecord:
        reports = list(dict.fromkeys(report for path in paths for report in read_reports(path)))
        opened = self._open(bitcode, self._fuzzing.build)
        subjects, aims = repro.aims_of(reports, opened.resolver)
        self.options = with_memory_for(reports, self.options, self.listener)
        for subject in subjects:
            remarks = "; ".join(filter(None, (subject.fault, subject.excuse, *subject.remarks)))
            self.listener.note(f"Report at {subject.label}: {remarks}.")
        record = self._fuzz(opened, JobRecord(Job.REPRO, opened.plan.name, tuple(subjects)), aims)
        if not record.unfuzzed and not self.signal_number:
            record = with_causes(record, opened, self._fuzzing.out, self.listener)
            write_job(self._fuzzing.out, record)
        return record

    def verify(self, bitcode: Path, paths: Sequence[Path]) -> JobRecord:
        alarms = read_warnings(paths)
        opened = self._open(bitcode, self._fuzzing.build)
        subjects, aims = verify.aims_of(alarms, opened.resolver)
        return self._fuzz(opened, JobRecord(Job.VERIFY, opened.plan.name, tuple(subjects)), aims)

    def patch(
        self, bitcode: Path, diff: Path, before: Path | None, crashes: Sequence[Path]
    ) -> JobRecord:
        if crashes and not before:
            raise InputError("--crash needs the program that it crashed. Give --before OLD.bc.")
        files, claimed = read_diff(diff), self._claimed(crashes)
        opened = self._open(bitcode, self._fuzzing.build)
        placed = Placer(opened.resolver, opened.options.bitcode, self.listener).place(files, diff)
        changes = Changes(opened.resolver)
        changes.add(placed)
        record = JobRecord(Job.PATCH, opened.plan.name, tuple(changes.subjects), changes.facts)
        if before is None or not (changes.aims or claimed):
            return self._fuzz(opened, record, changes.aims)
        old, known = self._old_version(before, opened), Comparison(opened.resolver, placed)
        self._gather(known, old, claimed)
        facts = replace(record.patch, has_before=True, known=tuple(known.records))
        aims = [*changes.aims, *known.aims]
        record = self._fuzz(opened, replace(record, patch=facts), aims, tuple(crashes))
        if not record.unfuzzed:
            with self.listener.busy("Running the findings on the old program"):
                facts = known.finish(facts, self._fuzzing.out, old, opened.plan)
            write_job(self._fuzzing.out, record := replace(record, patch=facts))
        return record

    def _claimed(self, crashes: Sequence[Path]) -> list[SeedFile]:
        for path in crashes:
            if not path.exists():
                raise InputError(f"the known crash {path} does not exist. Check --crash.")
        longest = self.options.longest_input_bytes
        return [each for path in crashes for each in read_seeds(path, longest, self.listener)]

    def _gather(self, known: Comparison, old: Version, claimed: Sequence[SeedFile]) -> None:
        options = self._fuzzing  # the campaign will say what there is to say of these
        longest = options.longest_input_bytes
        seeds = read_seeds(options.seeds, longest, Silence()) if options.seeds else []
        earlier = folder.earlier_campaign(options.out)
        with old.examining(intake.invocation_of(options, old.plan, earlier, Silence())) as examiner:
            known.gather(examiner, claimed, seeds)

    def _old_version(self, bitcode: Path, new: Opened) -> Version:
        old = self._open(bitcode, self._fuzzing.out / "before")
        if old.plan.bitcode_digest == new.plan.bitcode_digest:
            raise InputError(
                f"{bitcode} is the same as the new bitcode. Build it without the diff, and keep a "
                "copy before you build again."
            )
        executable = old.store_confirming(self.listener)
        return Version(executable, old.plan, old.toolchain.tool("llvm-symbolizer"))

    def _open(self, bitcode: Path, build: Path) -> Opened:
        """First refuses what the campaign would refuse only after the slow build."""
        options = self._fuzzing
        folder.earlier_campaign(options.out)
        if options.out.is_dir() and is_locked(options.out):
            raise InputError(folder.running_in(options.out))
        intake.check_options(options)
        if options.strategy or not options.out.exists():
            name = options.strategy or DEFAULT_STRATEGY
            find_strategy(name, options.settings, no_mes=options.no_mes, no_cee=options.no_cee)
        if options.seeds and not options.seeds.exists():
            read_seeds(options.seeds, 1, self.listener)
        static = StaticOptions(bitcode, build, link_flags=tuple(self.options.link_flags))
        return open_program(static, self.listener)

    def _fuzz(
        self,
        opened: Opened,
        record: JobRecord,
        aims: Sequence[Aim],
        first_seeds: tuple[Path, ...] = (),
    ) -> JobRecord:
        if len(aims) > MOST_TARGETS:
            raise InputError(f"that makes over {MOST_TARGETS:,} targets, the limit. Split it.")
        options = fuzz_options(self.options, first_seeds)
        plan = opened.planned(aims, self.listener)
        if not any(target.is_usable for target in plan.targets):
            targets = tuple(map(unfuzzed_status, plan.targets))
            status = Status(stop_reason="nothing to fuzz", targets=targets)
            record = replace(record, plan_digest=plan_digest(options.out), unfuzzed=status)
            options.out.mkdir(parents=True, exist_ok=True)
            write_job(options.out, record)
            return record
        opened.store(plan, self.listener)
        record = replace(record, plan_digest=file_digest(options.build / PLAN_NAME))
        write_job(options.out, record)
        self.signal_number = start.fuzz(options, self.listener, self.show).signal_number
        return record
