"""The jobs, `explain` and the report, for scripts. They do what their commands do."""

import signal
from collections.abc import Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

from leofuzz._ci.settings import NamedProgram
from leofuzz._errors import InputError, LeoFuzzError, ToolError
from leofuzz._explain import explaining
from leofuzz._explain.records import Evidence, Explanation, Feed, FindingGroup, TargetExplanation
from leofuzz._jobs.record import Job, JobRecord
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._jobs.running import JobRunner, result_of
from leofuzz._listener import Silence
from leofuzz._options import Options
from leofuzz._output.status import Status
from leofuzz._report import outputs, summary

__all__ = [
    "Evidence",
    "Explanation",
    "Feed",
    "FindingGroup",
    "InputError",
    "Interrupted",
    "LeoFuzzError",
    "Listener",
    "NamedProgram",
    "Options",
    "Outcome",
    "Result",
    "TargetExplanation",
    "ToolError",
    "Verdict",
    "ci",
    "explain",
    "patch",
    "report",
    "repro",
    "verify",
]

_Path = str | PathLike[str]
_DEFAULTS = Options()


class Listener:
    """Hears what a job says while it runs. A subclass overrides what it cares for."""

    def note(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    def _busy(self, task: str) -> AbstractContextManager[None]:
        return Silence().busy(task)

    def _show(self, status: Status) -> None:
        pass


class Interrupted(KeyboardInterrupt):
    """A signal has stopped the campaign. Its files are written, and the same call resumes it."""

    def __init__(self, result: Result, signal_number: int) -> None:
        super().__init__()
        self.result = result
        self.signal_number = signal_number


def repro(
    bitcode: _Path | Sequence[_Path],
    reports: _Path | Sequence[_Path],
    options: Options = _DEFAULTS,
    *,
    listener: Listener | None = None,
) -> Result:
    """Looks for an input that has each crash that the files report."""
    return _run(Job.REPRO, bitcode, _paths(reports, "report"), options, listener)


def patch(
    bitcode: _Path,
    diff: _Path,
    options: Options = _DEFAULTS,
    *,
    before: _Path | None = None,
    crashes: _Path | Sequence[_Path] = (),
    allow_untested: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Fuzzes the code that a diff changes. `crashes` are inputs that it should have fixed."""
    from leofuzz._jobs.patch.job import Patch  # it would slow the other jobs' start

    runner, old = _runner(options, listener), Path(before) if before else None
    known = _paths(crashes, "crash") if crashes else []
    asked = Patch(Path(diff), old, tuple(known), allow_untested)
    return _finish(runner, runner.patch(Path(bitcode), asked))


def verify(
    bitcode: _Path | Sequence[_Path],
    warnings: _Path | Sequence[_Path],
    options: Options = _DEFAULTS,
    *,
    listener: Listener | None = None,
) -> Result:
    """Looks for an input that proves each warning. Also writes verdicts.sarif."""
    return _run(Job.VERIFY, bitcode, _paths(warnings, "file of warnings"), options, listener)


def ci(
    base: str,
    build: str,
    options: Options = _DEFAULTS,
    *,
    programs: Sequence[NamedProgram] = (),
    corpus: _Path | None = None,
    project: str | None = None,
    allow_untested: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Builds the git checkout around the working folder, and its base, and fuzzes what differs."""
    from leofuzz._ci.job import Change, CiJob

    folder = None if corpus is None else Path(corpus)
    change = Change(base, build, tuple(programs), folder, project, allow_untested)
    job = CiJob(change, options, _Relay(listener or Listener()))
    return _unless_stopped(job.run(), job.signal_number)


def explain(
    out: _Path = _DEFAULTS.out,
    target: str | None = None,
    *,
    input: _Path | None = None,
    build: _Path | None = None,
    listener: Listener | None = None,
) -> Explanation:
    """Says why each target, or one, was missed. With `input`, by that file's run alone."""
    given, folder = (None if path is None else Path(path) for path in (input, build))
    return explaining.explain(Path(out), target, given, folder, _Relay(listener or Listener()))


def report(out: _Path = _DEFAULTS.out) -> Path:
    """Writes the campaign's page, also while it runs, and returns its path."""
    from leofuzz._report import page  # its template engine would slow every job's start

    return page.write_page(Path(out))


class _Relay:
    def __init__(self, listener: Listener) -> None:
        self.note, self.warn, self.busy = listener.note, listener.warn, listener._busy


def _runner(options: Options, listener: Listener | None) -> JobRunner:
    outputs.check_names(options.out)
    listener = listener or Listener()
    return JobRunner(options, _Relay(listener), listener._show)


def _run(
    job: Job,
    bitcode: _Path | Sequence[_Path],
    paths: Sequence[Path],
    options: Options,
    listener: Listener | None,
) -> Result:
    first, *others = _paths(bitcode, "program")
    if others:
        from leofuzz._joint.jobs import run_on_several

        relay = _Relay(listener or Listener())
        return _unless_stopped(*run_on_several(job, [first, *others], paths, options, relay))
    runner = _runner(options, listener)
    return _finish(runner, (runner.repro if job is Job.REPRO else runner.verify)(first, paths))


def _unless_stopped(result: Result, signal_number: int | None) -> Result:
    if signal_number:
        raise Interrupted(result, signal_number)
    return result


def _paths(given: _Path | Sequence[_Path], what: str) -> list[Path]:
    if isinstance(given, str | PathLike):
        return [Path(given)]
    if not (paths := list(map(Path, given))):
        raise InputError(f"no {what} is given. Name at least one.")
    return paths


def _finish(runner: JobRunner, record: JobRecord) -> Result:
    out = runner.options.out
    result = result_of(record, out)
    outputs.write_verdicts(result, record.alarms)
    try:  # the verdicts are stored by now
        misses = summary.misses(result)
        explanation = explaining.in_passing(out, misses, runs=not runner.signal_number)
    except KeyboardInterrupt:
        raise Interrupted(result, signal.SIGINT) from None
    if explanation.targets or explanation.groups:
        outputs.write_summary(result, explanation)
    return _unless_stopped(result, runner.signal_number)
