"""`repro` and `verify` on several programs, and the end that they share with `ci`."""

from collections.abc import Sequence
from pathlib import Path

from leofuzz._explain.explaining import in_passing
from leofuzz._explain.records import Explanation, TargetExplanation
from leofuzz._jobs.record import Job
from leofuzz._jobs.results import Result
from leofuzz._joint.programs import given_programs
from leofuzz._joint.rounds import Rounds
from leofuzz._joint.verdicts import JointVerdicts
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._output.joint_folder import PROGRAMS_FOLDER, JointRecord, taking, write_joint
from leofuzz._report import outputs, summary
from leofuzz._targets.crash_reports import read_reports
from leofuzz._targets.warning_files import read_warnings
from leofuzz._user_text import read_user_text


def conclude(result: Result, programs: Sequence[str], *, measures: bool) -> None:
    """Each miss is explained by the program that has come nearest."""
    write_joint(result.out, JointRecord(result.job, result.headline, tuple(programs)))
    outputs.write_summary(result)
    misses, targets = summary.misses(result), list[TargetExplanation]()
    for name in programs:
        own = {each.subject for each in result.verdicts if each.program == name} & misses
        if own:
            targets += in_passing(result.out / PROGRAMS_FOLDER / name, own, runs=measures).targets
    if targets:
        outputs.write_summary(result, Explanation(targets=tuple(targets)))


def run_on_several(
    job: Job, bitcodes: Sequence[Path], paths: Sequence[Path], options: Options, listener: Listener
) -> tuple[Result, int | None]:
    """With the signal that has stopped it, if one has."""
    programs = given_programs(bitcodes, options)
    if job is Job.VERIFY:
        read_warnings(paths)  # so that a bad file is refused before anything is built
    else:
        text = "".join(read_user_text(path, "the report") for path in paths if read_reports(path))
        programs.sort(key=lambda each: each.bitcode.stem not in text)
    with taking(options.out, job):
        rounds = Rounds(job, programs, lambda _: tuple(paths), options, listener)
        rounds.run()
        joint = JointVerdicts(rounds, options.out)
        result = joint.of_reports_or_warnings()
        outputs.write_verdicts(result, [a.subject.alarm for a in joint.best if a.subject.alarm])
        conclude(result, list(rounds.standings), measures=not rounds.signal_number)
    return result, rounds.signal_number
