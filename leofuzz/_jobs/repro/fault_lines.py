"""Which lines of a function could hold a fault, going by their source text."""

import re
from collections.abc import Iterable
from functools import cache

from leofuzz._jobs.repro.drift import NEAR_LINES
from leofuzz._static.resolve import Resolution, Resolver
from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.statements import code_only

_CALL = r"\b(?!(?:if|for|while|switch|return|sizeof)\b)\w+\s*\(|\)\s*\("
_MACRO = r"\b(?!NULL\b|EOF\b)[A-Z][A-Z_\d]+\b"
_DEREFERENCE = r"\[|->|(?:^|[^\w\s*]|\breturn|\belse)\s*\*"
_OWN_ACCESS = re.compile(rf"{_DEREFERENCE}|{_MACRO}|\b(mem|str)[a-z]+\s*\(")  # those get inlined
_ACCESS = re.compile(f"{_DEREFERENCE}|{_CALL}|{_MACRO}")
# Any name may be a member's or a reference's, but hardly in a loop's or a branch's heading.
_CXX_ACCESS = re.compile(r"^(?![\s}]*(if|else|for|while|switch|do|break|continue)\b).*[A-Za-z_]")
_DECLARES = re.compile(r"\s*(?!return\b|else\b|goto\b)\w[\w\s:]*[\s*]\w+\s*[=,;]")
_DIVISION = re.compile(f"[/%]|{_CALL}|{_MACRO}")
_CONTROL = re.compile(r"[\s}]*(if|else|for|while|switch|do)\b|\s*\{")
_LOCAL_ARRAY = re.compile(
    r"^\s*(?!static\b|return\b|else\b)\w[\w\s:<>]*[\s*](?:\w+,[\s*]*)*\w+\s*\["
)
_NOTHING_MORE = re.compile(r"[\s};]*((return|break)\s*;|$)")
_CUT_AT = 80  # ClusterFuzz's longest assertion


def _squeezed(text: str) -> str:
    return "".join(text.split())


class FaultLines:
    """A function is given as its resolution. Without its source, any of its lines could."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._sources = resolver.sources
        self._code = cache(lambda file: code_only("\n".join(resolver.sources.lines(file))))

    def text(self, file: int, line: int) -> str:
        """Without comments and literals."""
        return "".join(self._code(file)[line - 1 : line])

    def statement(self, file: int, line: int) -> str:
        return " ".join(self.text(file, each) for each in self._sources.statement(file, line))

    def whole_statements(self, file: int, lines: Iterable[int]) -> frozenset[int]:
        return frozenset(each for line in lines for each in self._sources.statement(file, line))

    def saying(self, function: Resolution, pattern: re.Pattern[str]) -> set[int]:
        lines = function.crash_lines
        return {line for line in lines if pattern.search(self.statement(function.file, line))}

    def span(self, function: Resolution) -> range:
        """From its heading to its closing brace, which may have no code."""
        file, first, last = function.file, min(function.crash_lines), max(function.crash_lines)
        others = self._resolver.code_lines(file)
        before = max((line for line in others if line < first), default=0)
        start = max((n for n in range(before, first) if "}" in self.text(file, n)), default=before)
        start = next((n for n in range(start + 1, first) if self.text(file, n).strip()), first)
        after = min((line for line in others if line > last), default=len(self._code(file)) + 1)
        for line in range(last + 1, after):
            if self.text(file, line).strip(" \t};"):
                break
            last = line if "}" in self.text(file, line) else last
        return range(start, last + 1)

    def holding(self, function: Resolution, fault: Fault) -> set[int]:
        is_anywhere = fault.needs_checks or fault is faults.UNINITIALISED
        if is_anywhere or not self._sources.lines(function.file):
            return set(function.crash_lines)
        is_c = self._resolver.program.files[function.file].endswith(".c")
        lines = self.saying(function, _DIVISION if fault is faults.DIVISION else _ACCESS)
        if self._resolver.program.is_cxx and not is_c and fault is not faults.DIVISION:
            lines |= self.saying(function, _CXX_ACCESS)
        return {line for line in lines if not self._is_heading(function, line)}

    def asserting(self, function: Resolution, assertion: str) -> set[int]:
        wanted = _squeezed(f"({assertion}" if len(assertion) >= _CUT_AT else f"({assertion})")
        file, lines = function.file, self._sources.lines(function.file)

        def raw(line: int) -> str:
            return "".join("".join(lines[n - 1 : n]) for n in self._sources.statement(file, line))

        return {
            line
            for line in function.crash_lines
            if wanted in _squeezed(raw(line)) and "assert" in raw(line).lower()
        }

    def calling(self, function: Resolution, name: str) -> set[int]:
        """The lines that call a function of the C library, where memcpy may be memmove."""
        spelling = "mem(?:cpy|move)" if name in ("memcpy", "memmove") else name
        return self.saying(function, re.compile(rf"(?<![\w.>]){spelling}\s*\(")) if name else set()

    def ends_function(self, function: Resolution, line: int) -> bool:
        """Whether a call there may be a tail call."""
        file, end = function.file, self.span(function).stop
        after = range(max(self._sources.statement(file, line)) + 1, end)
        rest = "".join(self.text(file, each) for each in after)
        return "return" in self.statement(file, line) or bool(_NOTHING_MORE.match(rest))

    def only_calls(self, file: int, line: int) -> bool:
        """Whether the statement has no access of its own."""
        text = self.statement(file, line)
        return bool(re.search(_CALL, text)) and not _OWN_ACCESS.search(text)

    def has_local_array(self, function: Resolution) -> bool:
        return any(
            _LOCAL_ARRAY.search(self.text(function.file, n)) for n in self.span(function)[1:]
        )

    def has_column(self, file: int, line: int, column: int) -> bool:
        """Whether a token starts there, as one does wherever clang puts a fault."""
        text = " " + "".join(self._sources.lines(file)[line - 1 : line])
        return bool(re.fullmatch(r"\W\S|\w[^\w\s]", text[column - 1 : column + 1]))

    def _is_heading(self, function: Resolution, line: int) -> bool:
        text = self.statement(function.file, line)
        return line <= min(function.crash_lines) and ";" not in text and not _CONTROL.match(text)

    def is_outline(self, function: Resolution, line: int) -> bool:
        """Whether it is the heading or the closing brace, where merged code may be put."""
        return line == self.span(function)[-1] or self._is_heading(function, line)

    def beside(self, file: int, line: int, holders: set[int]) -> set[int]:
        """Those whose code an optimiser may have put on this line: of its block, or the nearest."""
        text = self.text(file, line)
        if _DECLARES.match(text):  # gcc may put a merged read where its variable is declared
            names = "|".join(re.findall(r"(\w+)\s*[=,;]", text))
            sets = re.compile(rf"\b({names})\s*[|+]?=(?!=)")
            if setting := {each for each in holders if sets.search(self.statement(file, each))}:
                return setting
        first = self._block_start(file, line) if text.lstrip().startswith("}") else line
        last = self._block_end(file, line) if _CONTROL.match(text) else line
        near = [each for each in holders if abs(each - line) <= NEAR_LINES]
        nearest = sorted(n for n in near if n < line)[-1:] + sorted(n for n in near if n > line)[:1]
        return {each for each in holders if first <= each <= last} or set(nearest)

    def _block_start(self, file: int, line: int) -> int:
        depth = 1
        while depth > 0 and line > 1:
            line -= 1
            depth += self.text(file, line).count("}") - self.text(file, line).count("{")
        return line

    def _block_end(self, file: int, line: int) -> int:
        """With any `else`."""
        code = self._code(file)
        depth = int(self.text(file, line).lstrip().startswith("}"))
        for number in range(line, len(code)):
            text = code[number - 1].rstrip()
            depth += text.count("{") - text.count("}")
            if (
                depth <= 0
                and text.endswith((";", "}"))
                and not code[number].lstrip().startswith("else")
            ):
                return number
        return line
