"""An analyser's warning, from whichever format."""

from dataclasses import dataclass

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place
from leofuzz._targets.rules import fault_in

_STYLE_LEVELS = ("style", "performance", "portability", "information")


@dataclass(frozen=True)
class FlowStep:
    place: Place
    message: str = ""


@dataclass(frozen=True)
class Alarm:
    place: Place
    message: str
    rule: str = ""
    level: str = "warning"
    column: int | None = None
    flow: tuple[FlowStep, ...] = ()

    @property
    def fault(self) -> Fault:
        """The message goes first, since one rule may stand for several faults."""
        unknown = faults.STYLE if self.level in _STYLE_LEVELS else faults.ANY_CRASH
        return fault_in(self.message) or fault_in(self.rule) or unknown
