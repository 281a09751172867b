"""The three jobs, step by step: read, resolve the targets, build, fuzz.

Imports are a third of a small job's time to its first run, so the largest wait until they are used.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from leofuzz._build.build import LoadedProgram, StaticOptions, open_program
from leofuzz._build.executables import CONFIRMING
from leofuzz._build.plugins import Plugins
from leofuzz._campaign import config
from leofuzz._campaign.seeds import GivenSeeds, given_seeds
from leofuzz._digests import file_digest
from leofuzz._errors import InputError
from leofuzz._jobs.added_checks import added_checks
from leofuzz._jobs.evidence import Evidence
from leofuzz._jobs.patch import verdicts as patch_verdicts
from leofuzz._jobs.record import Job, JobRecord, plan_digest, write_job
from leofuzz._jobs.replaying import reproducing
from leofuzz._jobs.repro import targets as report_targets
from leofuzz._jobs.repro import verdicts as repro_verdicts
from leofuzz._jobs.repro.memory import with_memory_for
from leofuzz._jobs.repro.plain_runs import with_causes
from leofuzz._jobs.results import Result
from leofuzz._jobs.tolerance import tolerated_checks
from leofuzz._jobs.verify import targets as warning_targets
from leofuzz._jobs.verify import verdicts as verify_verdicts
from leofuzz._listener import Listener
from leofuzz._locks import is_locked
from leofuzz._options import Options
from leofuzz._output import folder
from leofuzz._output.status import INTERRUPTED, Status, unfuzzed_status
from leofuzz._program.arguments import SCRATCH_PATH, Arguments
from leofuzz._program.invocation import INPUT_MARK
from leofuzz._schedule.strategies import DEFAULT_STRATEGY, find_strategy
from leofuzz._static.plan import PLAN_NAME
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._targets.crash_reports import read_command_lines, read_reports
from leofuzz._targets.diffs import read_diff
from leofuzz._targets.reports.command_lines import readings
from leofuzz._targets.spec import MOST_TARGETS
from leofuzz._targets.warning_files import read_warnings

if TYPE_CHECKING:
    from leofuzz._jobs.patch.gate import ComparingGate
    from leofuzz._jobs.patch.job import Patch, Prepared

_RESULTS = {
    Job.REPRO: repro_verdicts.result_of,
    Job.PATCH: patch_verdicts.result_of,
    Job.VERIFY: verify_verdicts.result_of,
}


def result_of(record: JobRecord, out: Path, status: Status | None = None) -> Result:
    status = record.unfuzzed or status or folder.read_campaign(out).status
    evidence = Evidence(status, out)
    result = _RESULTS[record.job](record, evidence)
    result = replace(result, verdicts=tuple(map(evidence.with_arguments, result.verdicts)))
    if status.stop_reason != INTERRUPTED:
        return result
    headline = f"Interrupted after {status.execs:,} executions, so far: {result.headline}"
    return replace(result, headline=headline, is_interrupted=True)


def _load_campaign() -> None:
    """While the compiler runs."""
    import_module("leofuzz._campaign.start")
    import_module("leofuzz._engine.engine").load_library()


@dataclass
class JobRunner:
    """Each job returns its record, as it has stored it."""

    options: Options
    listener: Listener
    show: Callable[[Status], None]
    more_seeds: Sequence[Path] = ()  # beside those of -i
    loading_s: float = 0  # as GivenSeeds has it
    signal_number: int | None = None  # that stopped the campaign
    _given: GivenSeeds = field(init=False)
    _hints: Sequence[Sequence[Arguments]] = ()

    @property
    def _build(self) -> Path:
        return self.options.out / folder.JOB_BUILD_FOLDER

    def repro(self, bitcode: Path, paths: Sequence[Path]) -> JobRecord:
        reports = list(dict.fromkeys(report for path in paths for report in read_reports(path)))
        opened = self._begin(bitcode)
        subjects, resolved = report_targets.targets_of(reports, opened.resolver)
        commands = (each for path in paths for each in read_command_lines(path, opened.plan.name))
        self._hints = [readings(each, INPUT_MARK, SCRATCH_PATH) for each in dict.fromkeys(commands)]
        self.options = with_memory_for(reports, self.options, self.listener)
        for subject in subjects:
            remarks = "; ".join(filter(None, (subject.fault, subject.excuse, *subject.remarks)))
            self.listener.note(f"Report at {subject.label}: {remarks}.")
        record = self._fuzz(
            opened, JobRecord(Job.REPRO, opened.plan.name, tuple(subjects)), resolved
        )
        if not record.unfuzzed and not self.signal_number:
            record = with_causes(record, opened, self.options, self.listener)
            write_job(self.options.out, record)
        return record

    def verify(self, bitcode: Path, paths: Sequence[Path]) -> JobRecord:
        alarms = read_warnings(paths)
        opened = self._begin(bitcode)
        subjects, resolved = warning_targets.targets_of(alarms, opened.resolver)
        return self._fuzz(
            opened, JobRecord(Job.VERIFY, opened.plan.name, tuple(subjects)), resolved
        )

    def patch(self, bitcode: Path, patch: "Patch") -> JobRecord:
        from leofuzz._jobs.patch.job import PatchJob

        files = read_diff(patch.diff)
        opened = self._begin(bitcode, patch.crashes)
        with ExitStack() as stack:
            job = PatchJob(
                patch, self._given, self.options, self._open, self._settled, self.listener, stack
            )
            ready = job.prepare(opened, files)
            record = self._fuzz(ready.opened, ready.record, ready.resolved, ready)
            gate = ready.comparing_gate
            if patch.seeks_regression_tests and gate and not record.unfuzzed:
                return self._with_regression_tests(record, gate, patch.earlier_failures)
            return record

    def _with_regression_tests(
        self, record: JobRecord, gate: "ComparingGate", failures: Sequence[Path]
    ) -> JobRecord:
        from leofuzz._jobs.patch.regressions import regression_tests

        status = folder.read_campaign(self.options.out).status
        has_failed = result_of(record, self.options.out, status).exit_status == 1
        if (
            has_failed
            or status.stop_reason == INTERRUPTED
            or not any(t.input for t in status.targets)
        ):
            return record
        tests = tuple(regression_tests(gate, failures, self.options, status))
        record = replace(record, patch=replace(record.patch, regression_tests=tests))
        write_job(self.options.out, record)
        return record

    def _begin(self, bitcode: Path, crashes: Sequence[Path] = ()) -> LoadedProgram:
        """First refuses what the campaign would refuse only after the slow build."""
        options = self.options
        folder.earlier_campaign(options.out)
        if options.out.is_dir() and is_locked(options.out):
            raise InputError(folder.running_in(options.out))
        config.check_options(options)
        if options.strategy or not options.out.exists():
            name = options.strategy or DEFAULT_STRATEGY
            find_strategy(name, options)
        given = given_seeds(options, self.listener, crashes, self.more_seeds)
        self._given = replace(given, loading_s=self.loading_s)
        self.options = config.with_defaults(options, self._given)
        return self._open(bitcode, self._build)

    def _settled(self, opened: LoadedProgram) -> Options:
        """For fresh runs before the campaign, which would itself give the program a file."""
        from leofuzz._campaign.health import HealthCheck
        from leofuzz._campaign.opening import TAKES_A_FILE

        if config.has_no_arguments(self.options, opened.plan):
            seeds = self._given.seeds.or_built_in()
            with reproducing(opened, self.options, self.listener) as reproducer:
                if HealthCheck(reproducer, opened.toolchain).wants_file(seeds):
                    self.listener.note(TAKES_A_FILE)
                    self.options = replace(self.options, arguments=(INPUT_MARK,))
        return self.options

    def _open(self, bitcode: Path, build: Path, plugins: Plugins | None = None) -> LoadedProgram:
        static = StaticOptions(
            bitcode,
            build,
            link_flags=self.options.link_flags,
            in_units=True,
            named=self.options.arguments or (),
            plugins=plugins,
            is_old=build != self._build,
        )
        return open_program(static, self.listener)

    def _fuzz(
        self,
        opened: LoadedProgram,
        record: JobRecord,
        resolved: Sequence[ResolvedTarget],
        patch: "Prepared | None" = None,
    ) -> JobRecord:
        if len(resolved) > MOST_TARGETS:
            raise InputError(f"that makes over {MOST_TARGETS:,} targets, the limit. Split it.")
        options = self.options
        plan = opened.planned(resolved, self.listener)
        checks = added_checks(plan.targets, opened.resolver, is_patch=patch is not None)
        plan = replace(plan, added_checks=checks)
        if not any(target.is_usable for target in plan.targets):
            targets = tuple(map(unfuzzed_status, plan.targets))
            status = Status(stop_reason="nothing to fuzz", targets=targets)
            record = replace(record, plan_digest=plan_digest(options.out), unfuzzed=status)
            options.out.mkdir(parents=True, exist_ok=True)
            write_job(options.out, record)
            return record
        if opened.resolver.program.checks_undefined_behaviour:
            options = self._settled(opened)
        tolerated = plan.tolerated_checks or tolerated_checks(
            replace(opened, plan=plan), self._given.seeds, options, self.listener
        )
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(_load_campaign)
            opened.write(
                replace(plan, tolerated_checks=tolerated), self.listener, fuzzing_only=True
            )
        if patch and patch.comparing_gate:  # so that its build takes none of the campaign's time
            patch.comparing_gate.comparison.old.runner.executable(CONFIRMING)
        record = replace(record, plan_digest=file_digest(self._build / PLAN_NAME))
        write_job(options.out, record)
        from leofuzz._campaign import start

        gate = patch.gate if patch else None
        ending = start.fuzz(
            self._build, options, self.listener, self.show, gate, self._given, self._hints
        )
        self.signal_number = ending.signal_number
        return record
