"""Functions' names as users write them, held against those in the debug information."""

import re
from collections.abc import Mapping

from leofuzz._static.program import Subprogram

_DECORATION = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]")
# Ends before template arguments: `operator<<int>` is a `<`. The last form is `new` or a conversion.
_OPERATOR = re.compile(r"\boperator\b\s*(\(\)|\[\]|<<(?![\w:])=?|<=?>?|[-+*/%^&|~!=>,]+|[^(<]*)")


def _without_template_arguments(text: str) -> str:
    depth, kept = 0, []
    for piece in re.split("([<>])", text):
        depth += piece == "<"
        if depth == 0:
            kept.append(piece)
        elif piece == ">":
            depth -= 1
    return "".join(kept)


def _split(text: str) -> tuple[str, str]:
    """`int *ns::Box<int>::get(int) const` gives `ns::Box::` and `get`."""
    text = _DECORATION.sub("", text)
    operator = _OPERATOR.search(text)
    head = _without_template_arguments(text[: operator.start()] if operator else text)
    head = (head.partition("(")[0] + ("operator" if operator else "")).strip()
    if "(" in text:  # a declaration, which may start with its return type
        head = re.split(r"[\s*&]", head)[-1]
    scope, separator, name = head.rpartition("::")
    if operator:
        name += (" " if operator[1][:1].isalpha() else "") + operator[1].strip()
    return scope + separator, name


def unqualified(text: str) -> str:
    return _split(text)[1]


def qualified(subprogram: Subprogram) -> str:
    """`ns::Class::method`, without template arguments, return type or parameters."""
    return _split(subprogram.demangled)[0] + unqualified(subprogram.name)


def best_matches(text: str, namesakes: Mapping[int, Subprogram]) -> list[int]:
    """Scopes may be left out, but a whole name wins. Arguments choose among overloads."""
    name = "".join(_split(text))
    full = {index: f"::{qualified(subprogram)}" for index, subprogram in namesakes.items()}
    found = [index for index in full if full[index] == f"::{name.removeprefix('::')}"]
    found = found or [index for index in full if full[index].endswith(f"::{name}")]
    squeezed = text.replace(" ", "").removeprefix("::")
    spelled = [index for index in found if squeezed in namesakes[index].demangled.replace(" ", "")]
    return spelled if spelled and text != name else found
