"""The checks that a job adds for the faults which AddressSanitizer does not see."""

import os
import re
from collections.abc import Iterator, Sequence

from leofuzz._static.added_check import AddedCheck, CheckKind
from leofuzz._static.plan import Target
from leofuzz._static.resolve import Resolver
from leofuzz._static.sources import Sources
from leofuzz._targets import faults

_KINDS = {
    faults.OVERFLOW.kinds: CheckKind.OVERFLOW,
    faults.SHIFT.kinds: CheckKind.SHIFT,
    faults.UNINITIALISED.kinds: CheckKind.USE,
}
_SUBSCRIPT = re.compile(r"\[[^\[\]]*\]")
_SIGNED_CAST = re.compile(r"\(\s*(?:(?:signed|char|short|int|long|int\d+_t)\s*)+\)")
_MAY_BE_UNSIGNED = re.compile(
    r"\(\s*[A-Za-z_][\w\s:]*\)\s*[\w(*~+&-]"  # a cast
    r"|_cast\b|\b(?:unsigned|sizeof|u_?int\w*|u\d+|size_t)\b"
    r"|\b(?:0[xX][0-9a-fA-F]+|\d+)[lL]*[uU]|\b0[xX][89a-fA-F][0-9a-fA-F]{7}"  # such a literal
    r"|\b[A-Z_][A-Z0-9_]+\b"  # a macro, which could hold any of those
)


def left_operand(before: str) -> str:
    """Of an operator that follows this text. It may have more than that, but never less."""
    depth = 0
    for at in reversed(range(len(before))):
        depth += (before[at] in ")]") - (before[at] in "([")
        if depth < 0 or (depth == 0 and before[at] in "|^=,?;{}"):
            return before[at + 1 :]
    return before


def may_be_unsigned(operand: str) -> bool:
    """In a way that leaves no trace in the bitcode."""
    return bool(_MAY_BE_UNSIGNED.search(_SIGNED_CAST.sub("", _SUBSCRIPT.sub("[]", operand))))


def _signed_shifts(sources: Sources, file: int, line: int) -> Iterator[AddedCheck]:
    lines = sources.lines(file)
    text = "".join(lines[line - 1 : line])
    earlier = " ".join(lines[min(sources.statement(file, line)) - 1 : line - 1])
    for shift in re.finditer("<<", text):
        before = text[: shift.start()]
        if not may_be_unsigned(left_operand(f"{earlier} {before}")):
            yield AddedCheck(CheckKind.BASE, file, line, len(os.fsencode(before)) + 1)


def added_checks(
    targets: Sequence[Target], resolver: Resolver, *, is_patch: bool
) -> tuple[AddedCheck, ...]:
    """A program with UBSan's own checks gets none for its arithmetic."""
    has_own = resolver.program.checks_undefined_behaviour
    expected = (target.expected for target in targets if target.sequences and target.expected)
    checks = {
        AddedCheck(kind, spot.file, line)
        for first in expected
        for crash in (first, *first.alternatives)
        if (kind := _KINDS.get(crash.kinds)) and (kind is CheckKind.USE or not has_own)
        for spot in crash.stack[:1]
        for line in spot.lines
    }
    for shift in [each for each in checks if each.kind is CheckKind.SHIFT]:
        checks.update(_signed_shifts(resolver.sources, shift.file, shift.line))
    for target in targets if is_patch else ():
        if target.file is not None:
            checks.update(AddedCheck(CheckKind.LOCALS, target.file, n) for n in target.crash_lines)
    return tuple(sorted(checks))
