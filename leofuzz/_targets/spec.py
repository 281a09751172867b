"""The targets file: one `path/file.c:LINE` or function name a line, perhaps with `if CONDITION`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._user_text import read_user_text

MOST_TARGETS = 100_000

_COMMENT = re.compile(r"(^|\s)(#|//(\s|$)).*|^//.*")
_LINE = re.compile(r"(?P<path>.*?\S)\s*:\s*(?P<line>[0-9]{1,9})(:[0-9]+)?([:,;]|:\s.*)?")
_FUNCTION_IN_FILE = re.compile(r"(?P<path>[^(<]+\.\w+):(?!:)\s*(?P<function>.+)")
_LINE_WITH_TEXT = re.compile(r"[0-9]:(\s|$)")
_IF = re.compile(r"(?<=\s)if(?![\w/\\.])")
# A literal may hold what looks like a comment.
_CONDITION = re.compile(
    r"""(?:"(?:\\.|[^\\"])*+"|'(?:\\\w+|\\?.)'|\u201c[^\u201c\u201d]*+\u201d|\u2018.\u2019"""
    r"|\\.|(?!#|//).)*+"
)


@dataclass(frozen=True)
class TargetSpec:
    """A line of a file, or a function, perhaps of a file."""

    text: str  # as the user gave it
    path: str | None = None
    line: int | None = None
    function: str | None = None
    condition: str | None = None  # as it was written; it may be empty


def _condition_keyword(text: str) -> re.Match[str] | None:
    """The `if` right after a place. One in a path, or in a compiler's or grep's text, is none."""
    if not (keyword := _IF.search(text)) or not (place := text[: keyword.start()].strip()):
        return None
    if _LINE.fullmatch(place):
        return None if _LINE_WITH_TEXT.search(place) else keyword
    whole = _LINE.fullmatch(text)
    is_in_path = whole and re.search(r"\.\w+$", whole["path"]) and "?" not in whole["path"]
    return None if is_in_path else keyword


def parse_target(text: str) -> TargetSpec:
    bare = text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'`" else text
    if keyword := _condition_keyword(bare):
        place = parse_target(bare[: keyword.start()].strip())
        return replace(place, text=text, condition=bare[keyword.end() :].strip().rstrip(",;"))
    if match := _LINE.fullmatch(bare):
        return TargetSpec(text, path=match["path"], line=int(match["line"]))
    if match := _FUNCTION_IN_FILE.fullmatch(bare):
        return TargetSpec(text, path=match["path"], function=match["function"])
    return TargetSpec(text, function=bare)


def _without_comment(line: str) -> str:
    text = _COMMENT.sub("", line).strip()
    if (keyword := _condition_keyword(text)) and (rest := _CONDITION.match(line, keyword.end())):
        return line[: rest.end()].strip()
    return text


def parse_targets(content: str) -> list[TargetSpec]:
    """In the order given, without repeats."""
    # Files joined with `cat` have byte-order marks inside, and DOS ends one with Ctrl-Z.
    lines = re.sub("[\ufeff\u200b\x1a]", "", content).split("\n")
    texts = (_without_comment(line.strip()) for line in lines)
    return [parse_target(text) for text in dict.fromkeys(texts) if text]


def read_targets(path: Path) -> list[TargetSpec]:
    content = read_user_text(path, "the targets file")
    if "\0" in content:
        raise InputError(f"{path} is not text. --targets takes one `file.c:LINE` a line.")
    specs = parse_targets(content)
    if not specs:
        raise InputError(f"{path} names no target. Write one `file.c:LINE` or function a line.")
    if len(specs) > MOST_TARGETS:
        raise InputError(
            f"{path} has {len(specs):,} targets, and the limit is {MOST_TARGETS:,}. Split it."
        )
    return specs
