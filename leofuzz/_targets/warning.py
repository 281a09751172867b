"""An analyser's warning, from whichever format."""

import re
from dataclasses import dataclass

from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place
from leofuzz._targets.rules import warned_fault

_CWE = re.compile(r"\bcwe[-:/_ ]{0,2}(\d{1,5})\b", re.IGNORECASE)


@dataclass(frozen=True)
class FlowStep:
    place: Place
    message: str = ""
    depth: int = 0  # in calls, where the analyser tells it


@dataclass(frozen=True)
class Alarm:
    place: Place
    message: str
    rule: str = ""
    level: str = "warning"
    column: int | None = None
    flow: tuple[FlowStep, ...] = ()
    cwes: tuple[int, ...] = ()
    # Once it is found in the program: that file's path, and its statement's lines.
    source: str = ""
    lines: tuple[int, ...] = ()

    @property
    def fault(self) -> Fault:
        cwes = self.cwes or cwes_in(self.message)
        return warned_fault(self.rule, self.level, cwes, self.message)


def cwes_in(*tags: object) -> tuple[int, ...]:
    """Of such texts as `external/cwe/cwe-401` and `CWE-415: Double Free`."""
    texts = (tag for tag in tags if isinstance(tag, str))
    return tuple(sorted({int(number) for text in texts for number in _CWE.findall(text)}))
