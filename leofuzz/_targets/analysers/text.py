"""The text of compilers and analysers, alone or in a build's log."""

import posixpath
import re
from dataclasses import replace

from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep, cwes_in

_LONGEST_LINE = 4000
_LONGEST_FLOW = 1000
_LEVEL = r"(?P<level>warning|error|note|style|performance|portability|information)"
_POSITION = r"(?P<line>\d{1,9})(?:[:,](?P<column>\d{1,9}))?"
_FORMS = (
    re.compile(rf":{_POSITION}: *{_LEVEL}: *(?P<code>)"),
    re.compile(rf"\({_POSITION}\) ?: {_LEVEL}(?: (?P<code>\w+))?: *"),  # MSVC
)
_PREFIX = re.compile(r".*(?:\] |\dZ |[|>] | (?=/)(?<!\w ))|^[\s`*-]*\[?")
_TAG = re.compile(r" \[([^\[\] ]{1,200})\]\W*$")
_PROJECT = re.compile(r" \[[^\[\]]*\.vcxproj\]")
_ASIDE = re.compile(r"expanded from|declared|defined here|definition|instantiation|in expansion")
_FOLDER = re.compile(r"\b(?:g?make|ninja)(?:\[\d+\])?: (Entering|Leaving) directory .(.*).$")
# gcc draws a flow as numbered labels under the source, and names the file where that changes.
_DRAWN_FILE = re.compile(r"[|│](\S[^|│]*):\d+:\d+:$")
_DRAWN_LINE = re.compile(r"[ |│](\d{1,9}) [|│]")
_DRAWN_EVENT = re.compile(r"[|│] +\(\d+\) (.*)")


def _alarm_in(line: str) -> Alarm | None:
    if not (match := next(filter(None, (form.search(line) for form in _FORMS)), None)):
        return None
    path = _PREFIX.sub("", line[: match.start()], count=1)
    message, tags = _PROJECT.sub("", line[match.end() :]).strip(), list[str]()
    while (tag := _TAG.search(message)) and (not tags or cwes_in(tag[1])):
        message = message[: tag.start()].rstrip()
        tags.append(tag[1])
    return Alarm(
        place=Place("", path, int(match["line"]) or None),
        message=message,
        rule=next((tag for tag in tags if not cwes_in(tag)), match["code"] or ""),
        level=match["level"],
        column=int(match["column"] or 0) or None,
        cwes=cwes_in(*tags),
    )


class _Log:
    def __init__(self) -> None:
        self.alarms: list[tuple[Alarm, list[FlowStep]]] = []
        self._folders: list[str] = []  # that make is in
        self._drawn = Place()

    def _whole(self, path: str) -> str:
        return posixpath.join(*self._folders[-1:], path)

    def take(self, line: str) -> None:
        if alarm := _alarm_in(line):
            place = replace(alarm.place, path=self._whole(alarm.place.path))
            if alarm.level != "note":
                self.alarms.append((replace(alarm, place=place), []))
                self._drawn = place
            elif not _ASIDE.search(alarm.message):
                self._step(place, alarm.message)
        elif match := _FOLDER.search(line):
            self._change_folder(match[2], is_entering=match[1] == "Entering")
        elif match := _DRAWN_FILE.search(line):
            self._drawn = Place("", self._whole(match[1]))
        elif match := _DRAWN_LINE.search(line):
            self._drawn = replace(self._drawn, line=int(match[1]))
        elif match := _DRAWN_EVENT.search(line):
            self._step(self._drawn, match[1])

    def _step(self, place: Place, message: str) -> None:
        if self.alarms:
            self.alarms[-1][1].append(FlowStep(place, message))

    def _change_folder(self, folder: str, *, is_entering: bool) -> None:
        if is_entering:
            self._folders.append(folder)
        elif folder in self._folders:
            self._folders.remove(folder)


def read_text(text: str) -> list[Alarm]:
    """The notes after a warning are its flow."""
    log = _Log()
    for line in text.replace("\xa0", " ").split("\n"):
        log.take(line[:_LONGEST_LINE].rstrip())
    # cppcheck speaks of its own run at line 0.
    return [replace(a, flow=tuple(flow[-_LONGEST_FLOW:])) for a, flow in log.alarms if a.place.line]
