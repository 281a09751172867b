"""Which lines of C or C++ source make one statement. Debug information does not say."""

import re

# None of these needs its closing mark: a failed search for one, from each opening, is quadratic.
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r""" "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])*+'? """
_RAW_STRING = r""" \b(?:u8|[uUL])?R"(?P<mark>\w{0,16})\( .*? (?:\)(?P=mark)"|\Z) """
_NUMBER = r"\b\d[\w']*"  # the mark in 1'000 opens no character
_DIRECTIVE = rf"^[ \t]*\#(?:{_COMMENT}|{_QUOTED}|\\\n|[^\n])*+"
_NOT_CODE = re.compile(
    rf"{_COMMENT}|{_DIRECTIVE}|(?P<literal>{_QUOTED}|{_RAW_STRING}|{_NUMBER})",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_CONTROL = re.compile(r"[\s}]*(else\s+)?(if|for|while|switch)\b")
_LABEL = re.compile(r"\s*(case\b[^?]*|\w+\s*):\s*")
_LONGEST_STATEMENT_LINES = 40  # more is likelier a misreading


def _blank(match: re.Match[str]) -> str:
    """Keeps the line breaks, and a mark where a literal stood."""
    return ("0" if match["literal"] else "") + "\n" * match[0].count("\n")


def code_only(source: str) -> list[str]:
    """Its lines, without comments and directives, and with a 0 for each literal."""
    return _NOT_CODE.sub(_blank, source).split("\n")


def _is_complete(statement: str) -> bool:
    if statement.endswith("{"):  # a body, perhaps a lambda's; after `=`, an initialiser
        return not statement[:-1].rstrip().endswith("=")
    if statement.count("(") > statement.count(")"):
        return False
    return (
        statement.endswith((";", "}"))
        or re.search(r"\b(else|do)$", statement) is not None
        or _LABEL.fullmatch(statement) is not None
        or (statement.endswith(")") and _CONTROL.match(statement) is not None)
    )


def statement_extents(source: str) -> dict[int, range]:
    """For each line of a statement that spans several, all that statement's lines."""
    extents: dict[int, range] = {}
    first, statement = 0, ""
    for number, line in enumerate(code_only(source), start=1):
        if not statement or number - first >= _LONGEST_STATEMENT_LINES:
            first, statement = number, ""
        statement = f"{statement} {line}".strip()
        if statement and _is_complete(statement):
            if number > first:
                extent = range(first, number + 1)
                extents.update(dict.fromkeys(extent, extent))
            statement = ""
    return extents
