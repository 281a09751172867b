"""ClusterFuzz's summary of a crash, as its issues and OSV's records have it.

That is a type and up to three functions, with no file or line.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from leofuzz._targets import faults
from leofuzz._targets.frames import plain_place
from leofuzz._targets.reports.kinds import sanitizers_fault
from leofuzz._targets.reports.report import CrashReport

_FRAMES = 3
_CUT_AT = 80  # characters of a name
_TYPE = re.compile(r"Crash[ _]type\W*:[\s*`]*", re.IGNORECASE)
_STATE = re.compile(r"[*`]{0,3}Crash[ _]state\W*:[*`]*", re.IGNORECASE)
_ACCESS = re.compile(r"\b(READ|WRITE)\b(?: (\d{1,9}))?")
_FUNCTION = re.compile(r"[\w~][\w:<>,*&~.$ \[\]()=!+-]*")
_FIELD = re.compile(r"\b\w+:(?: |$)")  # the next one, such as `Sanitizer: address`


def _state_lines(lines: list[str], at: int, heading: re.Match[str]) -> list[str]:
    """A mail or a web page may have run them together."""
    rest = lines[at][heading.end() :].strip(" `")
    together = _FIELD.split(f"{rest} ")[0].strip()
    if re.fullmatch(r"[\w:~]+( +[\w:~]+)+", together):
        return together.split()[:_FRAMES]
    prefix = len(lines[at][: heading.start()].rstrip()) if not _TYPE.search(lines[at]) else 0
    later = (line[prefix:].strip(" `") for line in lines[at + 1 : at + 4 * _FRAMES])
    filled = filter(None, (rest, *later))
    return list(islice(takewhile(lambda line: not _FIELD.search(line), filled), _FRAMES))


def _report(crash_type: str, state: list[str]) -> CrashReport:
    fault, access, assertion = sanitizers_fault(crash_type), _ACCESS.search(crash_type), ""
    if fault is faults.ASSERTION and state:
        assertion, *state = state
    elif state and (state[0].startswith("Bad-cast") or (fault is faults.ABORT and " " in state[0])):
        state = state[1:]
    names = list(takewhile(_FUNCTION.fullmatch, (line.replace("\\_", "_") for line in state)))
    is_cut = [len(name) >= _CUT_AT and name.count("<") > name.count(">") for name in names]
    return CrashReport(
        fault,
        tuple(plain_place("" if cut else name) for name, cut in zip(names, is_cut, strict=True)),
        access=access[1] if access else "",
        access_bytes=int(access[2] or 0) if access else 0,
        assertion=assertion,
        names_inlined=not any(is_cut[:1]),
    )


def crash_states(lines: list[str]) -> Iterator[CrashReport]:
    crash_type, type_at = "", -1
    for at, line in enumerate(lines):
        heading = _STATE.search(line)
        if start := _TYPE.search(line):
            crash_type, type_at = line[start.end() :], at
        elif crash_type and at - type_at <= 2 and not heading:  # the access may have its own line
            crash_type += f" {line}"
        if heading:
            if (report := _report(crash_type, _state_lines(lines, at, heading))).stack:
                yield report
            crash_type = ""
