"""An advisory's prose, which names a kind of fault and a function or a line."""

import re
from collections.abc import Iterator
from itertools import groupby

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place
from leofuzz._targets.reports.kinds import first_found, named, table
from leofuzz._targets.reports.report import CrashReport

_LONGEST_TEXT = 4000
_MOST_READINGS = 8
_OVER = r"[ -](based )?(buffer[ -])?(over[ -]?(flow|read|run|write)|under[ -]?(flow|read|write))"
# What a fault leads to comes before its cause: a run shows the overflow, not the bad sum.
_BY_WORDS = table(
    (r"use[ -]after[ -]free|\bUAF\b", faults.USE_AFTER_FREE),
    (r"double[ -]free", faults.DOUBLE_FREE),
    (r"(invalid|bad)[ -]free|free of an? (invalid|uninitiali)", faults.BAD_FREE),
    (r"use[ -]after[ -](return|scope)", faults.DANGLING),
    (r"recursion|stack[ -](exhaustion|consumption)", faults.RECURSION),
    (rf"heap{_OVER}", named("heap-buffer-overflow")),
    (rf"global{_OVER}", named("global-buffer-overflow")),
    (r"stack[ -]overflow", Fault("a stack overflow", ("stack-overflow", "*stack-buffer-*flow"))),
    (rf"stack{_OVER}", Fault("stack-buffer-overflow", ("*stack-buffer-*flow",))),
    (r"null[ -](pointer|ptr|deref)", faults.NULL_USE),
    (
        rf"buffer{_OVER}|out[ -]of[ -]bound|\bOOB\b|off[ -]by[ -]one|over-?read",
        faults.OUT_OF_BOUNDS,
    ),
    (r"divi\w+[ -]by[ -]zero|floating[ -]point exception|\b(SIG)?FPE\b", faults.DIVISION),
    (r"\bassert(ion)?\b", faults.ASSERTION),
    (r"(infinite|endless|large) loop|\bhangs?\b", faults.HANGING),
    (r"memory[ -]leak|leaks? (of )?memory", faults.LEAKING),
    (
        r"(excessive|large|huge) (memory )?alloc|memory (exhaustion|consumption|allocation fail)"
        r"|out[ -]of[ -]memory|allocation-size-too-big",
        faults.EXHAUSTED,
    ),
    (
        r"SEGV|seg(mentation)? ?(fault|violation)|memory corruption"
        r"|(invalid|illegal) (memory |address )*(read|write|access|deref)",
        faults.BAD_ACCESS,
    ),
    (r"uninitiali[sz]ed", faults.UNINITIALISED),
    (r"data race|race condition", faults.RACE),
    (r"integer (over|under)flow", faults.OVERFLOW),
    (r"(left|invalid|undefined)[ -]shift|shift exponent", faults.SHIFT),
    (r"undefined behavio", faults.UNDEFINED),
    (r"\babort", faults.ABORT),
    (r"\bcrash|denial[ -]of[ -]service|\bDoS\b", faults.ANY_CRASH),
    flags=re.IGNORECASE,
)
_ACCESS = re.compile(
    r"(?:over-?|under-?|(?:bounds?|OOB|invalid|illegal|buffer) "
    r"(?:heap |stack |memory )?)(read|write)\b"
    r"|\b(read|write) (?:of size|access|memory access)",
    re.IGNORECASE,
)
_NAME = r"(?<![\w:/.-])(?P<name>[A-Za-z_]\w*+(?:::~?\w++)*+)(?!\.\w|[/-])"
_PATH = r"(?<![\w./+-])(?P<path>[\w./+-]+\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx|inc|y|l))\b(?!\.\w)"
_FILE = re.compile(rf"{_PATH}(?:(?::|#L|,? \(?(?:at |on )?line:? ?)(?P<line>\d{{1,9}}))?")
_LINE = re.compile(r"\bline:? ?(\d{1,9})", re.IGNORECASE)
_CALLER = re.compile(
    rf"\b(?:called|reached|invoked) (?:from|by) (?:the )?(?:function )?{_NAME}(?: in {_PATH})?"
)
# The surest first.
_FUNCTIONS = tuple(
    map(
        re.compile,
        (
            rf"{_NAME}(?:\(\))?(?: function| method)? "
            rf"(?:(?:in|at|of) (?:the )?(?:file )?|\()?{_PATH}",
            rf"\b(?:[Ff]unction|method|routine):? {_NAME}",
            rf"{_NAME}(?:\(\))? (?:function|method|routine)\b",
            rf"{_NAME}\(",
            r"\.(?:c|cc|cpp|h):(?P<name>[A-Za-z_]\w*)",
            rf"\b(?:in|at|via|component) {_NAME}",
        ),
    )
)
_CODE_LIKE = re.compile(r"_|::|[a-z][A-Z]|[A-Z]{2}[a-z]")
_WORDS = re.compile(
    r"the|an?|this|that|in|at|of|to|is|has|and|or|via|file|line|function|method|component|which"
    r"|vulnerability|issue|bug|exists?|found|discovered|allows?|affected|vulnerable|DoS",
    re.IGNORECASE,
)


def _functions(text: str) -> list[str]:
    """Those that look like code first, since a product's name or any noun may fit a pattern."""
    found = (match["name"] for pattern in _FUNCTIONS[:-1] for match in pattern.finditer(text))
    loose = (match["name"] for match in _FUNCTIONS[-1].finditer(text))
    names = dict.fromkeys((*found, *filter(_CODE_LIKE.search, loose)))
    return [name for name in names if not _WORDS.fullmatch(name)]


def _is_named_as_function(name: str, text: str) -> bool:
    said = rf"function:? {name}\b|\b{name}(\(| function)"
    return bool(_CODE_LIKE.search(name) or re.search(said, text))


def _readings(text: str) -> list[Place]:
    files = list(_FILE.finditer(text))
    file = next((each for each in files if each["line"]), files[0] if files else None)
    told = _LINE.search(text)
    line = int((file and file["line"]) or (told[1] if told and file else 0)) or None
    path, names = file["path"] if file else "", _functions(text)[:_MOST_READINGS]
    sure = [name for name in names if _is_named_as_function(name, text)]
    readings = [Place(name, path, line) for name in dict.fromkeys((*sure, *names))]
    return readings + ([Place("", path, line)] if line and not sure else [])


def _report(text: str) -> CrashReport | None:
    callers = [match["name"] for match in _CALLER.finditer(text)]
    text = _CALLER.sub("", text)
    fault, readings = first_found(_BY_WORDS, [text]), _readings(text)
    if not fault or not readings:
        return None
    accesses = {(match[1] or match[2]).upper() for match in _ACCESS.finditer(text)}
    return CrashReport(
        fault,
        (readings[0], *map(Place, callers)),
        access=accesses.pop() if len(accesses) == 1 else "",
        is_prose=True,
        other_readings=tuple(readings[1:]),
    )


def _paragraphs(lines: list[str]) -> Iterator[str]:
    """An item of a list is one, and so is a line that starts with a CVE's number."""
    marked = (re.sub(r"^\W*(?=CVE-\d)|^ *(?:[-*]|\d+\.) ", "\n", line) for line in lines)
    for has_text, group in groupby(
        "\n".join(marked).split("\n"), key=lambda x: bool(x.strip("> "))
    ):
        if has_text:
            text = " ".join(line.strip("> ") for line in group)[:_LONGEST_TEXT]
            text = re.sub(r"https?://\S+/(?=[\w.+-]+#L\d)", "", text)  # a link to a line
            yield re.sub(r"https?://\S+|[`*\"'\u2018\u2019\u201c\u201d\\]", "", text)


def advisories(lines: list[str]) -> list[CrashReport]:
    """One for each paragraph that is whole, or else one for all the text.

    A title, a summary and a description that name one function are one.
    """
    paragraphs = list(_paragraphs(lines))
    reports = list(filter(None, map(_report, paragraphs)))
    reports = reports or list(filter(None, [_report(" ".join(paragraphs)[:_LONGEST_TEXT])]))
    best: dict[tuple[str, int | None], CrashReport] = {}
    for report in sorted(reports, key=_vagueness):
        first = report.stack[0]
        if (first.function, None) not in best or first.line:
            best.setdefault((first.function, first.line), report)
            best.setdefault((first.function, None), report)
    kept = set(best.values())
    return [report for report in dict.fromkeys(reports) if report in kept]


def _vagueness(report: CrashReport) -> tuple[bool, int, bool, bool]:
    first, kinds = report.stack[0], report.fault.kinds
    breadth = len(faults.BAD_ACCESS.kinds) + 1 if kinds == faults.ANY_CRASH.kinds else len(kinds)
    return not first.line, breadth, not report.access, not first.path
