"""Functions' names as users write them, held against those in the debug information."""

import re
from collections.abc import Mapping
from functools import cache

from leofuzz._static.program import Subprogram

_DECORATION = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]")
# Ends before template arguments: `operator<<int>` is a `<`. The last form is `new` or a conversion.
_OPERATOR = re.compile(r"\boperator\b\s*(\(\)|\[\]|<<(?![\w:])=?|<=?>?|[-+*/%^&|~!=>,]+|[^(<]*)")
_LAMBDA = re.compile(r"\{lambda\([^{}]*\)#\d+\}")  # as GNU's tools spell its class
_PARENTHESES = re.compile(r"(\(|\)(?:(?: const)?::)?)")
_STRUCTOR_VARIANT = re.compile(r"([CD])[012](?=E|I|B\d)")
_TYPE_NOISE = re.compile(r"\b(const|struct|class|enum|basic_|void$)(\b|(?=string))|\w+::")


def _without_template_arguments(text: str) -> str:
    depth, kept = 0, []
    for piece in re.split("([<>])", text):
        depth += piece == "<"
        if depth == 0:
            kept.append(piece)
        elif piece == ">":
            depth -= 1
    return "".join(kept)


def _without_enclosing_parameters(text: str) -> str:
    """`f(int) const::Local::get()`, a method of a class inside `f`, gives `f::Local::get()`."""
    openings: list[int] = []
    kept: list[str] = []
    for piece in _PARENTHESES.split(text):
        if piece == "(":
            openings.append(len(kept))
        elif piece.startswith(")") and openings:
            start = openings.pop()
            if piece.endswith("::"):
                kept[start:] = ["::"]
                continue
        kept.append(piece)
    return "".join(kept)


def _type(text: str) -> str:
    return _TYPE_NOISE.sub("", text).replace(" ", "")


def _split(text: str) -> tuple[str, str]:
    """`int *ns::Box<int>::get(int) const` gives `ns::Box::` and `get`."""
    is_declaration = "(" in text  # which may start with its return type
    text = _without_enclosing_parameters(_LAMBDA.sub("lambda", _DECORATION.sub("", text)))
    operator = next(
        (m for m in _OPERATOR.finditer(text) if not text.startswith("::", m.end())), None
    )
    head = _without_template_arguments(text[: operator.start()] if operator else text)
    head = (head.partition("(")[0] + ("operator" if operator else "")).strip()
    if is_declaration:
        head = re.split(r"[\s*&]", head)[-1]
    scope, separator, name = head.rpartition("::")
    if operator:
        spelling = operator[1].strip()
        name += f" {spelling}" if spelling[:1].isalpha() else spelling.replace(" ", "")
    return scope + separator, name


def key(text: str) -> str:
    """What all spellings of a function's name share. A conversion's type has many."""
    name = _split(text)[1]
    return _type(name) if name.startswith("operator ") else name


def plain(demangled: str) -> str:
    """`ns::Class::method`, without template arguments, return type or parameters."""
    return "".join(_split(demangled))


@cache
def qualified(subprogram: Subprogram) -> str:
    """The same, with the name as the source spells it, if it has one."""
    scope, name = _split(subprogram.demangled)
    return scope + (_split(subprogram.name)[1] or name)


def symbol(mangled: str) -> str:
    """One for a constructor's variants, and a destructor's, and with no suffix like `.12`."""
    return _STRUCTOR_VARIANT.sub(r"\1", mangled.partition(".")[0])


def _squeezed(text: str) -> str:
    return _DECORATION.sub("", text).replace(" ", "").removeprefix("::").replace("(void)", "()")


def _types(text: str) -> list[str]:
    """Each parameter's type, without what people write otherwise than the demangler does."""
    text = _without_template_arguments(_OPERATOR.sub("", _DECORATION.sub("", text)))
    parameters = _without_enclosing_parameters(text).partition("(")[2].rpartition(")")[0]
    return [_type(part) for part in parameters.split(",")]


def _takes(text: str, subprogram: Subprogram) -> bool:
    """A parameter in `text` may have a name after its type."""
    given, taken = _types(text), _types(subprogram.demangled)
    return len(given) == len(taken) and all(
        re.fullmatch(re.escape(kind) + r"\w*" * bool(kind), written)
        for written, kind in zip(given, taken, strict=True)
    )


def best_matches(text: str, namesakes: Mapping[int, Subprogram]) -> list[int]:
    """Among those with its key. Scopes may be left out, but a whole name wins.

    Template arguments and parameters choose among instances and overloads, if any fits.
    """
    scope, name = _split(text)
    scopes = {i: f"::{_split(source.demangled)[0]}" for i, source in namesakes.items()}
    found = [index for index in scopes if scopes[index] == f"::{scope.removeprefix('::')}"]
    found = found or [index for index in scopes if scopes[index].endswith(f"::{scope}")]
    if text == scope + name:
        return found
    spelled = [i for i in found if _squeezed(text) in _squeezed(namesakes[i].demangled)]
    return spelled or [i for i in found if "(" in text and _takes(text, namesakes[i])] or found
