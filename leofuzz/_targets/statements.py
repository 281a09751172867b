"""Which lines of C or C++ source make one statement. Debug information does not say."""

import re

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*\#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE,
)
_CONTROL = re.compile(r"[\s}]*(else\s+)?(if|for|while|switch)\b")
_LABEL = re.compile(r"\s*(case\b[^?]*|\w+\s*):\s*")
_LONGEST_STATEMENT_LINES = 40  # more is likelier a misreading


def _blank(match: re.Match[str]) -> str:
    """Keeps the line breaks, and a mark where a literal stood."""
    return ("0" if match[0][0] in "\"'" else "") + "\n" * match[0].count("\n")


def _is_complete(statement: str) -> bool:
    if statement.count("(") > statement.count(")") and not statement.endswith("{"):
        return False
    return (
        statement.endswith((";", "{", "}"))
        or re.search(r"\b(else|do)$", statement) is not None
        or _LABEL.fullmatch(statement) is not None
        or (statement.endswith(")") and _CONTROL.match(statement) is not None)
    )


def statement_extents(source: str) -> dict[int, range]:
    """For each line of a statement that spans several, all that statement's lines."""
    extents: dict[int, range] = {}
    first, statement = 0, ""
    for number, line in enumerate(_NOT_CODE.sub(_blank, source).split("\n"), start=1):
        if not statement or number - first >= _LONGEST_STATEMENT_LINES:
            first, statement = number, ""
        statement = f"{statement} {line}".strip()
        if statement and _is_complete(statement):
            if number > first:
                extent = range(first, number + 1)
                extents.update(dict.fromkeys(extent, extent))
            statement = ""
    return extents
