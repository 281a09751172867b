"""What `ci` has to say of the repository's lines: for SARIF, and for GitHub's annotations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._jobs.results import STOPPED_EARLY, Outcome, Result, Verdict
from leofuzz._report.verdict_rows import verdict_rows


@dataclass(frozen=True)
class Rule:
    id: str
    title: str
    level: str  # SARIF's
    help: str


_UNTESTED = Rule(
    "untested-change",
    "Changed code that no fuzzed program ran",
    "warning",
    "No input reached this code. Add a seed or a harness that does.",
)
_RULES = {
    Outcome.NEW_CRASH: Rule(
        "new-fault",
        "A fault that this change adds",
        "error",
        "The old program does not have this fault on the input. Its folder has reproduce.sh.",
    ),
    Outcome.UNDECIDED: Rule(
        "undecided-fault",
        "A fault that this change may have added",
        "error",
        "There was no complete old program to run the input on. Its folder has reproduce.sh.",
    ),
    Outcome.OLD_CRASH: Rule(
        "old-fault",
        "A fault that was there before this change",
        "note",
        "The old program fails on the input too. Its folder has reproduce.sh.",
    ),
    **dict.fromkeys((Outcome.NOT_REACHED, Outcome.UNREACHABLE, Outcome.NOT_IN_PROGRAM), _UNTESTED),
}


@dataclass(frozen=True)
class Annotation:
    rule: Rule
    path: str  # in the repository; empty if it has no place there
    first: int
    last: int
    message: str
    verdict: Verdict


def _annotation(verdict: Verdict, fallback: str, out: Path) -> Annotation:
    rule = _RULES[verdict.outcome]
    path, _, line = (verdict.place or fallback * (rule is not _UNTESTED)).rpartition(":")
    parts = [verdict.outcome if rule is _UNTESTED else verdict.subject, verdict.detail]
    message = ": ".join(filter(None, parts))
    if verdict.input:
        message += f". Input: {verdict.input.relative_to(out).as_posix()}"
    return Annotation(rule, path, int(line or 1), int(line or 1), message, verdict)


def _joined(annotations: list[Annotation]) -> Iterator[Annotation]:
    """A row's neighbouring lines."""
    current, *others = sorted(annotations, key=lambda each: (each.path, each.first))
    for each in others:
        if each.path == current.path and each.first <= current.last + 1:
            current = replace(current, last=each.last)
        else:
            yield current
            current = each
    yield current


def annotations_of(result: Result) -> Iterator[Annotation]:
    """Failures first. A fault outside the repository's files is shown at a changed line."""
    fallback = next((v.place for v in result.verdicts if v.outcome is Outcome.REACHED), "")
    for row in verdict_rows(result):
        if row.example.outcome in _RULES and row.example.cause != STOPPED_EARLY:
            yield from _joined([_annotation(each, fallback, result.out) for each in row.members])
