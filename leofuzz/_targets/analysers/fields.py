"""The fields of parsed JSON and property lists, with their types checked."""

from typing import Any, TypeVar

from leofuzz._targets.frames import Place

Fields = dict[str, Any]
_Value = TypeVar("_Value")
_TYPE_NAMES = {dict: "an object", list: "an array", str: "a string", int: "an integer"}


def field(owner: Fields, name: str, default: _Value) -> _Value:
    value = owner.get(name)
    if value is None:
        return default
    if type(value) is not type(default):
        raise ValueError(f"`{name}` is not {_TYPE_NAMES[type(default)]}")
    return value


def part(owner: Fields, *names: str) -> Fields:
    for name in names:
        owner = field(owner, name, {})
    return owner


def parts(owner: Fields, name: str) -> list[Fields]:
    items: list[Fields] = field(owner, name, [])
    if not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{name}` holds something that is not an object")
    return items


def item(items: list[Fields], index: int) -> Fields:
    return items[index] if 0 <= index < len(items) else {}


def one_or_many(owner: Fields, name: str) -> list[object]:
    value = owner.get(name)
    return value if isinstance(value, list) else [value]


def position(owner: Fields, name: str) -> int | None:
    """A line or a column. Tools write 0 or -1 for none."""
    number = field(owner, name, 0)
    return number if number > 0 else None


def place_in(owner: Fields, path_name: str, line_name: str) -> Place:
    return Place("", field(owner, path_name, ""), position(owner, line_name))
