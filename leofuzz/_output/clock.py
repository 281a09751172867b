"""A campaign's time and executions, over all its workers and across resumes."""

import time
from collections import Counter
from dataclasses import dataclass

from leofuzz._engine.engine import Engine
from leofuzz._output.status import Status


@dataclass(frozen=True)
class CampaignClock:
    before: Status  # as this command found the campaign
    started_s: float  # when this command did, on time.monotonic's clock
    engine: Engine
    others_execs: Counter[int]  # in this command, by worker; the coordinator counts them

    @property
    def new_execs(self) -> int:
        return self.engine.execs + self.others_execs.total()

    def execs(self, at_engine_execs: int | None = None) -> int:
        own = self.engine.execs if at_engine_execs is None else at_engine_execs
        return self.before.execs + own + self.others_execs.total()

    def elapsed_s(self, at_s: float | None = None) -> float:
        return round(self.before.elapsed_s + (at_s or time.monotonic()) - self.started_s, 3)
