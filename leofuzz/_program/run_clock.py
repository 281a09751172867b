"""A run's own time, which leaves out what it has waited for a core.

Under a CPU quota, or beside other work, that can be most of it. The fuzzing executable's server
does the same, in afl_core/runtime/server/run_clock.c.
"""

import time

from leofuzz._cores import usage_of


class RunClock:
    def __init__(self, pid: int, interval_s: float) -> None:
        """It is to be read once in each interval."""
        self._pid, self._interval_s = pid, interval_s
        self._started_s = self._read_s = time.monotonic()
        self._used_s = self._cpu_s = 0.0

    def read_s(self) -> float:
        now_s, usage = time.monotonic(), usage_of(self._pid)
        if usage and usage.wants_core:
            self._used_s += usage.cpu_s - self._cpu_s
        else:  # if we wake late, we were held up along with the run
            self._used_s += min(now_s - self._read_s, 2 * self._interval_s)
        self._read_s, self._cpu_s = now_s, usage.cpu_s if usage else self._cpu_s
        return min(self._used_s, now_s - self._started_s)
