"""The property lists of clang's analyser, which cppcheck and CodeChecker write too."""

import plistlib
from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from msgspec import Struct, convert

from leofuzz._targets.analysers.schema import position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


class _Location(Struct, frozen=True):
    file: int = -1
    line: int = 0
    col: int = 0


class _Piece(Struct, frozen=True):
    kind: str = ""
    location: _Location = _Location()
    message: str = ""
    depth: int = 0


class _Diagnostic(Struct, frozen=True):
    location: _Location = _Location()
    description: str = ""
    check_name: str = ""
    category: str = "warning"  # cppcheck's severity
    path: tuple[_Piece, ...] = ()


class _Log(Struct, frozen=True):
    files: tuple[str, ...] = ()
    diagnostics: tuple[_Diagnostic, ...] = ()

    def place(self, location: _Location) -> Place:
        if not 0 <= location.file < len(self.files):
            raise ValueError("a location's file is not in `files`")
        return Place("", self.files[location.file], position(location.line))


def read_plist(xml: bytes) -> Iterator[Alarm]:
    try:
        document = plistlib.loads(xml, fmt=plistlib.FMT_XML)
    except (ExpatError, LookupError, AttributeError, TypeError) as error:
        raise ValueError(f"it is not well formed ({error})") from None
    log = convert(document, _Log)
    for diagnostic in log.diagnostics:
        events = (piece for piece in diagnostic.path if piece.kind == "event")
        yield Alarm(
            place=log.place(diagnostic.location),
            message=diagnostic.description,
            rule=diagnostic.check_name,
            level=diagnostic.category.lower(),
            column=position(diagnostic.location.col),
            flow=tuple(FlowStep(log.place(at.location), at.message, at.depth) for at in events),
        )
