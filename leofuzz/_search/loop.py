"""The fuzzing loop, which every worker runs, and its table of stages."""

from collections.abc import Sequence
from typing import Protocol

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search
from leofuzz._search.stages.accepted_text import AcceptedTextStage
from leofuzz._search.stages.compare import CompareStage, UnqueuedCompareStage
from leofuzz._search.stages.deterministic import DeterministicStage
from leofuzz._search.stages.generator import GeneratorStage
from leofuzz._search.stages.havoc import HavocStage
from leofuzz._search.stages.near_miss import NearMissStage
from leofuzz._search.stages.pursuit import PursuitStage
from leofuzz._search.stages.solver import SolverStage
from leofuzz._search.stages.stage import Stage
from leofuzz._search.stages.trim import TrimStage
from leofuzz._search.stages.unpack import UnpackStage

# A seed's turn comes to them in this order.
STAGES: tuple[type[Stage], ...] = (
    UnpackStage,
    TrimStage,
    CompareStage,
    UnqueuedCompareStage,
    DeterministicStage,
    GeneratorStage,  # in the background
    AcceptedTextStage,  # in the background
    NearMissStage,  # in the background
    PursuitStage,  # in the background
    SolverStage,  # in the background; it gets a seed after comparison feedback has had it
    HavocStage,
)


class Host(Protocol):
    """Keeps what a search finds: the campaign writes it to OUT, and other workers report it."""

    def must_stop(self) -> bool: ...

    def note_turn(self, turn: Turn, cee_switch: str | None) -> None: ...

    def handle_events(self) -> None:
        """Takes what the engine has found."""

    def sync(self) -> None:
        """Does the work that is not searching, such as trading inputs with others."""


def open_stages(search: Search) -> list[Stage]:
    return [stage(search) for stage in STAGES if stage.is_enabled(search)]


def fuzz(search: Search, stages: Sequence[Stage], host: Host) -> None:
    background = [stage for stage in stages if stage.is_background]
    while not host.must_stop():
        cee_switch = search.scheduler.switch_cee_stage(search.execs)  # CEE: explore, or exploit
        search.engine.choose_favoured()
        turn = search.scheduler.next_turn(search.execs)  # a seed, and its energy by MES
        host.note_turn(turn, cee_switch)
        for stage in stages:
            stage.start_turn(turn)
            while not stage.is_background and _step(stage, host):
                for other in background:
                    while _step(other, host):
                        pass
                host.sync()
    host.handle_events()  # of a turn that ended before its first step


def _step(stage: Stage, host: Host) -> bool:
    """False if the stage took none."""
    if host.must_stop() or not stage.wants_time():
        return False
    stage.step()
    host.handle_events()
    return True
