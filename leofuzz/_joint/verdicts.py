"""One result from those of several programs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._jobs.evidence import tally, with_remarks
from leofuzz._jobs.patch.verdicts import unchecked_reads
from leofuzz._jobs.record import Job
from leofuzz._jobs.repro import verdicts as repro_verdicts
from leofuzz._jobs.results import UNTESTED, Outcome, Result, Verdict
from leofuzz._jobs.verify import verdicts as verify_verdicts
from leofuzz._joint.rounds import Rounds
from leofuzz._joint.subjects import Answer, answers_by_subject
from leofuzz._output.joint_folder import PROGRAMS_FOLDER
from leofuzz._output.status import NO_LEAK_CHECK
from leofuzz._text import listed

_LINES = re.compile(r"(?s)(.+):(\d+)(?:-(\d+))?")
_WITHOUT_CODE = (Outcome.NO_CODE, Outcome.NOT_IN_PROGRAM)
_FAULTS = (Outcome.NEW_CRASH, Outcome.UNDECIDED, Outcome.OLD_CRASH)


class JointVerdicts:
    def __init__(self, rounds: Rounds, out: Path) -> None:
        """`out` is spelled as the user has given it."""
        self._rounds, self._standings, self._out = rounds, rounds.standings, out
        self.best = [answers[0] for answers in answers_by_subject(self._standings.values())]
        self._unplayed = [
            each.name
            for each in rounds.programs
            if each.name not in self._standings and each.name not in rounds.errors
        ]

    def _of(self, verdict: Verdict, programs: Sequence[str], *, names_them: bool) -> Verdict:
        """Its input is that of the first program."""
        own = self._standings[programs[0]].result.out
        folder = self._out / PROGRAMS_FOLDER / programs[0]
        path = verdict.input and folder / verdict.input.relative_to(own)
        verdict = replace(verdict, input=path, program=programs[0])
        return with_remarks(verdict, f"in {listed(list(programs))}") if names_them else verdict

    def _answered(self, answer: Answer) -> Verdict:
        verdict = answer.verdict
        is_own = verdict.outcome is Outcome.NOT_REACHED or self._rounds.job is not Job.PATCH
        has_run = verdict.outcome is Outcome.NOT_REACHED or verdict.input is not None
        names_it = is_own and has_run and len(self._rounds.programs) > 1
        return self._of(verdict, [answer.program], names_them=names_it)

    def _notes(self) -> list[str]:
        said: dict[str, list[str]] = defaultdict(list)
        for name, standing in self._standings.items():
            for note in standing.result.notes if standing.record.job is not Job.PATCH else ():
                said[note].append(name)
        notes = [f"{listed(names)}: {note}" for note, names in said.items()]
        notes += [f"{name} was left out: {error}" for name, error in self._rounds.errors.items()]
        if self._unplayed:
            notes.append(f"The job ended before the turn of {listed(self._unplayed)}.")
        return notes

    def _result(
        self,
        job: str,
        headline: str,
        verdicts: Sequence[Verdict],
        notes: Sequence[str],
        status: int,
    ) -> Result:
        is_interrupted = self._rounds.signal_number is not None
        headline = "Interrupted, so far: " * is_interrupted + headline
        all_notes = (*notes, *self._notes())
        return Result(job, headline, tuple(verdicts), all_notes, status, self._out, is_interrupted)

    def of_reports_or_warnings(self) -> Result:
        verdicts, job = list(map(self._answered, self.best)), self._rounds.job
        if job is Job.REPRO:
            headline, status = repro_verdicts.conclusion([a.subject for a in self.best], verdicts)
        else:
            headline, status = verify_verdicts.headline_of(verdicts), 0
        has_failed = any(isinstance(error, ToolError) for error in self._rounds.errors.values())
        if has_failed and (status or job is Job.VERIFY):
            status = ToolError.exit_status
        return self._result(job, headline, verdicts, (), status)

    def _findings(self) -> Iterator[Verdict]:
        """Faults and regression tests. One that several programs have is shown once."""
        found: dict[tuple[Outcome, str, str], list[tuple[str, Verdict]]] = defaultdict(list)
        for name, standing in self._standings.items():
            verdicts = standing.result.verdicts
            for each in verdicts[: len(verdicts) - len(standing.record.subjects)]:
                found[each.outcome, each.subject, each.place].append((name, each))
        for same in found.values():
            names = list(dict.fromkeys(name for name, _ in same))
            yield self._of(same[0][1], names, names_them=True)

    def _lines(self) -> Iterator[Verdict]:
        """One program may have code where another has none."""
        spans: dict[str, list[tuple[int, bool]]] = defaultdict(list)
        for each in self.best:
            if match := _LINES.fullmatch(each.subject.label):
                spans[match[1]].append((int(match[2]), each.subject.is_target))

        def is_answered_elsewhere(label: str) -> bool:
            if not (match := _LINES.fullmatch(label)):
                return label in spans or bool(self._unplayed or self._rounds.errors)
            first, last = int(match[2]), int(match[3] or match[2])
            return any(has_code and first <= line <= last for line, has_code in spans[match[1]])

        for each in self.best:
            has_no_code = each.verdict.outcome in _WITHOUT_CODE
            if not (has_no_code and is_answered_elsewhere(each.subject.label)):
                yield self._answered(each)

    def _untested(self) -> tuple[str, str] | None:
        """What the headline says of it, and the next step."""
        standings = self._standings.values()
        if any(each.status.leaks_unchecked for each in standings):
            return "The change is untested for leaks.", f"{NO_LEAK_CHECK}. Allow that."
        passed = (v for s in standings if s.result.exit_status == 0 for v in s.result.verdicts)
        has_run = any(verdict.outcome is Outcome.REACHED for verdict in passed)
        if not has_run and any(each.result.exit_status == UNTESTED for each in standings):
            step = "Add a seed or a harness that leads there, or give --allow-untested."
            return "The change is untested: none of its code ran.", step
        return None

    def of_change(self, notes: Sequence[str], *, allows_untested: bool) -> Result:
        findings, lines = list(self._findings()), list(self._lines())
        faults = [each for each in findings if each.outcome in _FAULTS]
        parts = [f"Faults: {tally(faults)}." if faults else "No fault was found."]
        parts += [f"Changes: {tally(lines)}."] if lines else []
        parts += [f"Regression tests: {n}."] if (n := len(findings) - len(faults)) else []
        optional = {each.name for each in self._rounds.programs if each.is_optional}
        failed = {n: e for n, e in self._rounds.errors.items() if n not in optional}
        status = int(any(each.result.exit_status == 1 for each in self._standings.values()))
        if not status and failed:
            parts.insert(0, f"Programs that could not be fuzzed: {len(failed)}.")
            status = max(error.exit_status for error in failed.values())
        elif not status and (untested := self._untested()):
            parts.insert(0, untested[0])
            status, notes = (0, notes) if allows_untested else (UNTESTED, [*notes, untested[1]])
        if status != 1:
            left = sum(each.status.not_rechecked for each in self._standings.values())
            notes = [*notes, *unchecked_reads(left)]
        if idle := [name for name, each in self._standings.items() if each.record.unfuzzed]:
            notes = [*notes, f"Not fuzzed, since no path leads to a changed line: {listed(idle)}."]
        return self._result("ci", " ".join(parts), [*findings, *lines], notes, status)
