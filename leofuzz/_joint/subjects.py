"""What the programs say of each report, warning or changed line, and what each has left to gain."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from leofuzz._jobs.record import Job, Subject
from leofuzz._jobs.results import Outcome, Verdict
from leofuzz._joint.turn import Standing

_SETTLED = (Outcome.SAME_CRASH, Outcome.CONFIRMED)
_REACHED = (Outcome.SAME_LINE, Outcome.REACHED_ONLY, Outcome.REACHED)
_BEST_FIRST = (
    *(*_SETTLED, *_REACHED, Outcome.NOT_REACHED),
    *(Outcome.UNREACHABLE, Outcome.NOT_CHECKABLE, Outcome.NO_CODE, Outcome.NOT_IN_PROGRAM),
)
# Guesses, beside 1 for a line that one program alone reaches.
_UNREACHED_GAIN, _REACHED_ELSEWHERE_GAIN, _FINDING_FACTOR = 0.5, 0.25, 2


@dataclass(frozen=True)
class Answer:
    """One program's, for one subject."""

    program: str
    subject: Subject
    verdict: Verdict
    sequence_coverage: float

    @property
    def rank(self) -> tuple[int, bool, bool, float]:
        outcome, has_finding = self.verdict.outcome, self.verdict.finding is not None
        is_in_program = self.subject.is_target and self.sequence_coverage >= 0
        return (
            _BEST_FIRST.index(outcome),
            not has_finding,
            not is_in_program,
            -self.sequence_coverage,
        )


def _answers(standing: Standing) -> Iterator[tuple[str, Answer]]:
    """A patch's lines are told by their place, and other subjects by their order."""
    subjects, verdicts = standing.record.subjects, standing.result.verdicts
    targets = standing.status.targets
    coverage = {t.target: -1 if t.state == "unresolved" else t.sequence_coverage for t in targets}
    pairs = zip(subjects, verdicts[len(verdicts) - len(subjects) :], strict=True)
    for at, (subject, verdict) in enumerate(pairs):
        key = subject.place or subject.label if standing.record.job is Job.PATCH else str(at)
        yield key, Answer(standing.name, subject, verdict, coverage.get(subject.label, 0))


def answers_by_subject(standings: Iterable[Standing]) -> list[list[Answer]]:
    """For each subject, the best first."""
    found: dict[str, list[Answer]] = defaultdict(list)
    for standing in standings:
        for key, answer in _answers(standing):
            found[key].append(answer)
    return [sorted(answers, key=lambda each: each.rank) for answers in found.values()]


def is_settled(answers: list[Answer]) -> bool:
    return answers[0].verdict.outcome in _SETTLED


def gains(standings: Mapping[str, Standing], *, reaching_is_enough: bool) -> dict[str, float]:
    found = dict.fromkeys(standings, 0.0)
    for answers in answers_by_subject(standings.values()):
        reaching = sum(each.verdict.outcome in _REACHED for each in answers)
        if is_settled(answers) or (reaching and reaching_is_enough):
            continue
        for each in answers:
            if each.verdict.outcome in _REACHED:
                found[each.program] += 1 / reaching
            elif each.verdict.outcome is Outcome.NOT_REACHED:
                alone = _UNREACHED_GAIN + each.sequence_coverage
                found[each.program] += _REACHED_ELSEWHERE_GAIN if reaching else alone
    return {
        name: gain * (_FINDING_FACTOR if standings[name].is_still_finding else 1)
        for name, gain in found.items()
    }
