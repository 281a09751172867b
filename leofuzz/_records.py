"""Frozen records as JSON: plans, campaigns, findings and the like.

A record is a dataclass. One with a field that is stored under another name is a `msgspec.Struct`:

    class Finding(msgspec.Struct, frozen=True):
        oracle: Oracle = msgspec.field(default=Oracle.CRASH, name="watch")

The text is read and written by `json`: msgspec's own parser refuses the lone surrogates that stand
for a path's bytes which are not UTF-8.
"""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from leofuzz._errors import InputError
from leofuzz._user_text import read_user_text

Record = TypeVar("Record")


class _Header(msgspec.Struct):
    format: int


def _fields(record: object) -> object:
    return msgspec.to_builtins(record) if isinstance(record, msgspec.Struct) else vars(record)


def to_json(record: object, indent: int | None = None) -> str:
    """For records of plain values, tuples, dicts and each other."""
    return json.dumps(record, default=_fields, indent=indent) + "\n"


def read_record(path: Path, kind: type[Record], newest_format: int) -> Record:
    """Reads what `to_json` wrote. The record has a `format` field."""
    remedy = "Restore it from a copy, or choose another folder."
    return _record(path, path.read_bytes(), kind, newest_format, remedy)


def read_user_record(
    path: Path, what: str, kind: type[Record], newest_format: int, remedy: str
) -> Record:
    """For a record that users pass around, and may have saved from an editor."""
    return _record(path, read_user_text(path, what), kind, newest_format, remedy)


def _record(
    path: Path, content: bytes | str, kind: type[Record], newest_format: int, remedy: str
) -> Record:
    try:
        data = json.loads(content)
        if (found := msgspec.convert(data, _Header).format) > newest_format:
            raise InputError(
                f"{path} has format {found}, and this LeoFuzz reads formats up to "
                f"{newest_format}. Upgrade LeoFuzz."
            )
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None
