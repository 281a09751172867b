"""Reading users' text, and storing records so that a kill at any instant damages nothing."""

import codecs
import dataclasses
import errno
import fcntl
import hashlib
import json
import os
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from leofuzz._errors import InputError

Record = TypeVar("Record")

_RESERVE_NAME, _RESERVE_BYTES = ".reserve", 4 << 20  # a guess at a finding and a large record
_LONGEST_ROW_BYTES = 4096

_reserves: set[Path] = set()


def read_user_text(
    path: Path, what: str, most_mib: int = 16, *, keeps_line_ends: bool = False
) -> str:
    """Reads text as editors and shells save it. Bytes that are not UTF-8 survive as surrogates."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > most_mib << 20 else file.read((most_mib << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}. Check the path.") from None
    if max(size, len(data)) > most_mib << 20:
        raise InputError(
            f"{what} {path} is over the limit of {most_mib} MiB. Is it the right file?"
        )
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    elif data[:1] != b"\0" and data[1:8:2] == bytes(4):
        text = data.decode("utf-16-le", "replace")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
    return text if keeps_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write, and renames it to `path` if all goes well."""
    draft = path.with_name(f".draft-{os.getpid()}-{digest_of(path.name)}")
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def remove_drafts(folder: Path) -> None:
    """Clears what a killed writer left. The caller holds the folder's lock."""
    for draft in folder.glob(".draft-*"):
        draft.unlink()


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def reserving(folder: Path) -> Iterator[Callable[[], bool]]:
    """Sets room aside for the writes that find the disk full. Yields whether one has taken it."""
    reserve = folder.absolute() / _RESERVE_NAME
    try:
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # some file systems store no zeros
        _reserves.add(reserve)
        yield lambda: reserve not in _reserves
    finally:
        _reserves.discard(reserve)
        reserve.unlink(missing_ok=True)


def with_reserve(path: Path, write: Callable[[], None]) -> None:
    """Calls `write` again if it found the disk full, and there is a reserve for `path`."""
    try:
        write()
    except OSError as error:
        near = [each for each in _reserves if path.absolute().is_relative_to(each.parent)]
        if not is_full(error) or not near:
            raise
        _reserves.remove(near[0])
        near[0].unlink(missing_ok=True)
        write()


def make_folder(path: Path) -> None:
    with_reserve(path, lambda: path.mkdir(parents=True, exist_ok=True))


def write_file(path: Path, content: bytes | str) -> None:
    def write() -> None:
        with replacing(path) as draft:
            draft.write_bytes(os.fsencode(content))

    with_reserve(path, write)


def append_row(path: Path, header: str, row: str) -> None:
    """First drops a row that a kill or a full disk has cut short."""

    def write() -> None:
        with path.open("a+b") as file:
            start = file.seek(max(file.tell() - _LONGEST_ROW_BYTES, 0))
            whole = start + file.read().rfind(b"\n") + 1
            file.truncate(whole)
            file.write(f"{'' if whole else header}{row}\n".encode())

    with_reserve(path, write)


@contextmanager
def locked(folder: Path, *, shared: bool = False, refusal: str | None = None) -> Iterator[None]:
    """Locks a folder. If it is taken, raises InputError with `refusal`, or waits without one."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(handle, mode | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise InputError(refusal) from None
        yield
    finally:
        os.close(handle)


def is_locked(folder: Path) -> bool:
    with suppress(InputError), locked(folder, shared=True, refusal="locked"):
        return False
    return True


def to_json(record: object, indent: int | None = None) -> str:
    """For frozen dataclasses of plain values, tuples, dicts and each other."""
    return json.dumps(record, default=vars, indent=indent) + "\n"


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
        if data["format"] > newest_format:
            raise InputError(
                f"{path} has format {data['format']}, and this LeoFuzz reads formats up to "
                f"{newest_format}. Upgrade LeoFuzz."
            )
        return typing.cast(Record, _decode(data, kind))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return typing.get_type_hints(kind)


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return typing.get_origin(kind), typing.get_args(kind)


def _decode(value: Any, kind: Any) -> Any:
    if type(value) is kind:  # most of a large plan is numbers
        return value
    origin, arguments = _parts(kind)
    if origin in (types.UnionType, typing.Union):  # always `X | None`
        return None if value is None else _decode(value, arguments[0])
    if origin is tuple and isinstance(value, list):  # always of one type
        return tuple(_decode(item, arguments[0]) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: _decode(item, arguments[1]) for key, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        fields = _field_types(kind)
        return kind(**{key: _decode(value[key], fields[key]) for key in fields if key in value})
    if not origin and (issubclass(kind, type(value)) or (kind is float and type(value) is int)):
        return kind(value)  # the type itself, an enum of it, or a whole number
    raise TypeError(f"{value!r:.40} is no {kind.__name__}")
