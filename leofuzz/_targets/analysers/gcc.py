"""gcc's -fdiagnostics-format=json."""

from collections.abc import Iterator

from msgspec import Struct, convert

from leofuzz._targets.analysers.schema import position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


class _Point(Struct, frozen=True):
    file: str = ""
    line: int = 0
    column: int = 0

    @property
    def place(self) -> Place:
        return Place("", self.file, position(self.line))


class _Location(Struct, frozen=True):
    caret: _Point = _Point()


class _Event(Struct, frozen=True):
    location: _Point = _Point()
    description: str = ""
    depth: int = 0


class _Metadata(Struct, frozen=True):
    cwe: int = 0


class _Diagnostic(Struct, frozen=True):
    kind: str = "warning"
    message: str = ""
    option: str = ""
    locations: tuple[_Location, ...] = ()
    path: tuple[_Event, ...] = ()
    metadata: _Metadata = _Metadata()
    children: tuple["_Diagnostic", ...] = ()


def _alarm(diagnostic: _Diagnostic) -> Alarm:
    caret = diagnostic.locations[0].caret if diagnostic.locations else _Point()
    cwe = diagnostic.metadata.cwe
    return Alarm(
        place=caret.place,
        message=diagnostic.message,
        rule=diagnostic.option,
        level=diagnostic.kind,
        column=position(caret.column),
        flow=tuple(FlowStep(at.location.place, at.description, at.depth) for at in diagnostic.path),
        cwes=(cwe,) if cwe > 0 else (),
    )


def read_gcc(document: object) -> Iterator[Alarm]:
    """gcc makes a warning the child of another that it gave at the same moment."""
    for parent in convert(document, list[_Diagnostic]):
        yield from (_alarm(each) for each in (parent, *parent.children) if each.kind != "note")
