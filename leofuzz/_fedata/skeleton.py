"""A real program's structure: its acyclic call graph, and each function's `if` and `while`.

A body is stored as text: `;` is a statement, `7;` a call of function 7, and `if{...}` and
`while{...}` nest. Function 0 is the entry point, and a function calls only later ones.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leofuzz._errors import InputError
from leofuzz._records import read_user_record

FORMAT = 1
DEEPEST_NESTING = 12

_TOKEN = re.compile(r"([0-9]{0,9});|(if|while)\{|(\})|(\S)")


@dataclass(frozen=True)
class Statement:
    callee: int | None = None


@dataclass(frozen=True, eq=False)
class Nest:
    keyword: Literal["if", "while"]
    body: "list[Item]" = field(default_factory=list)


Item = Statement | Nest


def spell(body: list[Item]) -> str:
    return "".join(
        f"{item.keyword}{{{spell(item.body)}}}"
        if isinstance(item, Nest)
        else f"{'' if item.callee is None else item.callee};"
        for item in body
    )


def parse(text: str, callable_functions: range) -> list[Item]:
    open_bodies: list[list[Item]] = [[]]
    for callee, keyword, brace, other in _TOKEN.findall(text):
        if other or (brace and len(open_bodies) == 1):
            raise ValueError(f"a body has a stray {other or brace!r}")
        if brace:
            open_bodies.pop()
        elif keyword:
            open_bodies[-1].append(nest := Nest(keyword))
            open_bodies.append(nest.body)
        elif callee and int(callee) not in callable_functions:
            raise ValueError(f"function {callee} is called, and is not a later one")
        else:
            open_bodies[-1].append(Statement(int(callee) if callee else None))
        if len(open_bodies) > 1 + DEEPEST_NESTING:
            raise ValueError(f"a body nests deeper than the limit of {DEEPEST_NESTING}")
    if len(open_bodies) > 1:
        raise ValueError("a body lacks a }")
    return open_bodies[0]


@dataclass(frozen=True)
class Skeleton:
    format: int
    credit: str
    functions: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.bodies():
            raise ValueError("it has no function")

    def bodies(self) -> list[list[Item]]:
        count = len(self.functions)
        return [parse(text, range(at + 1, count)) for at, text in enumerate(self.functions)]


def shipped() -> dict[str, Path]:
    folder = Path(__file__).with_name("skeletons")
    return {path.stem: path for path in sorted(folder.glob("*.json"))}


def read_skeleton(name: str) -> Skeleton:
    """`name` is a file's, or that of a shipped skeleton."""
    path = Path(name) if Path(name).is_file() else shipped().get(name)
    if path is None:
        raise InputError(
            f"there is no skeleton {name}. Choose from {', '.join(shipped())}, or make one with "
            "`leofuzz fedata extract`."
        )
    return read_user_record(path, "the skeleton", Skeleton, FORMAT, "Extract it again.")
