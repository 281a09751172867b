"""What the readers of JSON and property lists share. msgspec checks their fields' types."""

from typing import Any

Unchecked = dict[str, Any]  # an object that is checked only if it is used


def position(number: int) -> int | None:
    """A line or a column. Tools write 0 or -1 for none."""
    return number if number > 0 else None


def one_or_many(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
