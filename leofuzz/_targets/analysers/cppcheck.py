"""cppcheck's --xml, version 2."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


def _position(element: Element, name: str) -> int | None:
    text = element.get(name, "0")
    if not text.removeprefix("-").isdecimal():
        raise ValueError(f"`{name}` is not an integer")
    return max(int(text), 0) or None


def _place(element: Element) -> Place:
    return Place("", element.get("file", ""), _position(element, "line"))


def read_cppcheck(xml: bytes) -> Iterator[Alarm]:
    try:
        results = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not well formed ({error})") from None
    for entry in results.iter("error"):
        locations = entry.findall("location")  # the last step comes first
        cwe = _position(entry, "cwe")
        # With no line, cppcheck speaks of its own run.
        if locations and (place := _place(locations[0])).line:
            yield Alarm(
                place=place,
                message=entry.get("msg", ""),
                rule=entry.get("id", ""),
                level=entry.get("severity", "warning"),
                column=_position(locations[0], "column"),
                flow=tuple(FlowStep(_place(at), at.get("info", "")) for at in locations[:0:-1]),
                cwes=(cwe,) if cwe else (),
            )
