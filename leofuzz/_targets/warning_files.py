"""Files and folders of warnings."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets.analysers.formats import Broken, Foreign, NoWarning, read_any
from leofuzz._targets.frames import Place
from leofuzz._targets.pasted import read_tool_output
from leofuzz._targets.warning import Alarm

VERDICTS_NAME = "verdicts.sarif"  # ours, so it holds no warnings
MOST_MIB = 256
MOST_WARNINGS = 100_000
_SUFFIXES = (".sarif", ".plist", ".xml", ".json", ".txt", ".log")  # of the files in a folder
_FORMATS = (
    "SARIF 2.1.0, clang's plist, cppcheck's XML, the JSON of gcc, Infer or Semgrep, or lines such "
    "as `a.c:12:3: warning: ...`"
)


class _Unread(InputError):
    """A file that is in none of the formats."""


def _anchored(alarms: list[Alarm], folder: Path) -> list[Alarm]:
    """A relative path that leads nowhere from here may start where the analyser wrote its file."""

    @cache
    def whole(path: str) -> str:
        is_beside = not os.path.isfile(path) and os.path.isfile(folder / path)  # noqa: PTH113
        return str(folder / path) if is_beside else path

    def moved(place: Place) -> Place:
        return replace(place, path=whole(place.path))

    return [
        replace(
            alarm,
            place=moved(alarm.place),
            flow=tuple(replace(step, place=moved(step.place)) for step in alarm.flow),
        )
        for alarm in alarms
    ]


def _read_file(path: Path) -> list[Alarm]:
    try:
        alarms = read_any(read_tool_output(path, "the warnings file", MOST_MIB))
    except Broken as error:
        raise InputError(f"{path} is broken {error}. Have the analyser write it again.") from None
    except Foreign as name:
        raise _Unread(
            f"{path} is in a format that LeoFuzz does not read: {name}. Give {_FORMATS}."
        ) from None
    except NoWarning:
        raise _Unread(
            f"{path} holds no warning. Give {_FORMATS}; most tools write to standard error."
        ) from None
    return _anchored(alarms, path.parent)


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            # Infer writes its report in both forms.
            is_copy = path.name == "report.txt" and "report.json" in names
            is_other = is_copy or path.name == VERDICTS_NAME or path.name.startswith(".")
            if path.suffix.lower() in _SUFFIXES and not is_other and path.is_file():
                yield path


def _read_folder(folder: Path) -> Iterator[list[Alarm]]:
    """Analysers leave logs and settings beside their reports, but those are never named .sarif."""
    has_report = False
    for path in _files_in(folder):
        is_sarif = path.suffix.lower() == ".sarif"
        with suppress(*() if is_sarif else (_Unread,)):
            if is_sarif or path.stat().st_size:
                yield _read_file(path)
                has_report = True
    if not has_report:
        raise InputError(
            f"no file in the folder {folder} holds a warning; those that end in "
            f"{', '.join(_SUFFIXES)} were read. Name a file of {_FORMATS}."
        )


def read_warnings(paths: Iterable[Path]) -> list[Alarm]:
    """Each once: a header's warnings come again with every file that includes it."""
    alarms: dict[tuple[Place, int | None, str, str], Alarm] = {}
    for path in paths:
        for read in _read_folder(path) if path.is_dir() else [_read_file(path)]:
            for alarm in read:
                alarms.setdefault((alarm.place, alarm.column, alarm.rule, alarm.message), alarm)
            if len(alarms) > MOST_WARNINGS:
                raise InputError(
                    f"{path} takes the warnings past the limit of {MOST_WARNINGS:,}. Split them."
                )
    return list(alarms.values())
