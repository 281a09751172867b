"""The memory limit under which a report's fault can happen."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leofuzz._listener import Listener
from leofuzz._options import DEFAULT_MEMORY_LIMIT_MB, Options
from leofuzz._output.folder import earlier_campaign
from leofuzz._targets.reports.report import CrashReport

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_HELD_PER_LIMIT = 2  # a run is ended when it holds twice the limit
_LEAST_MB = 64  # a smaller allocation that failed was only the last of many; a guess
_ROOM = 1.25  # the search seldom hits the reporter's very size; a guess


def _machine_mb() -> int:
    texts = (path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists())
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *map(int, filter(str.isdecimal, texts))]) >> 20


def _limit_mb(reports: Sequence[CrashReport], present_mb: int, most_mb: int) -> int:
    """Above each block that a fault needs, and else below each allocation that was too large."""
    blocks_mb = (int(_ROOM * report.block_bytes) >> 20 for report in reports)
    needed_mb = min(1 + max(blocks_mb), max(most_mb, present_mb))
    least_mb = max(needed_mb, _LEAST_MB)
    refused_mb = ((report.refused_bytes - 1) >> 20 for report in reports)
    return max(needed_mb, min([present_mb, *(each for each in refused_mb if each >= least_mb)]))


def with_memory_for(
    reports: Sequence[CrashReport], options: Options, listener: Listener
) -> Options:
    """The user's own -m stays."""
    earlier = earlier_campaign(options.out)
    present_mb = earlier.invocation.memory_limit_mb if earlier else DEFAULT_MEMORY_LIMIT_MB
    most_mb = _machine_mb() // (_HELD_PER_LIMIT * options.jobs)
    limit_mb = options.memory_limit_mb or _limit_mb(reports, present_mb, most_mb)
    if (largest := max(report.block_bytes for report in reports)) > limit_mb << 20:
        cause = "-m allows" if options.memory_limit_mb else "this machine has room for"
        listener.warn(
            f"a report's block has {largest:,} bytes, and {cause} {limit_mb:,} MB. The fault may "
            "not show with less; give a larger -m."
        )
    elif not options.memory_limit_mb and limit_mb != present_mb:
        listener.note(f"The report's sizes set the memory limit to {limit_mb:,} MB.")
    return replace(options, memory_limit_mb=limit_mb)
