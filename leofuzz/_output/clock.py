"""A campaign's time and executions, over all its workers and across resumes."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from leofuzz._engine.engine import Engine
from leofuzz._output.status import Status


@dataclass(frozen=True)
class CampaignClock:
    before: Status  # as this command found the campaign
    started_s: float  # when this command did, on time.monotonic's clock
    engine: Engine
    others_execs: Counter[int]  # in this command, by worker; the coordinator counts them
    waits: Sequence[tuple[float, float]]  # for builds, from and to: the clock stands still

    @property
    def new_execs(self) -> int:
        return self.engine.execs + self.others_execs.total()

    def execs(self, at_engine_execs: int | None = None) -> int:
        own = self.engine.execs if at_engine_execs is None else at_engine_execs
        return self.before.execs + own + self.others_execs.total()

    def waited_s(self, until_s: float = math.inf) -> float:
        spans = (
            min(end_s, until_s) - max(start_s, self.started_s) for start_s, end_s in self.waits
        )
        return sum(max(span_s, 0) for span_s in spans)

    def elapsed_s(self, at_s: float | None = None) -> float:
        at_s = at_s or time.monotonic()
        return round(self.before.elapsed_s + at_s - self.started_s - self.waited_s(at_s), 3)
