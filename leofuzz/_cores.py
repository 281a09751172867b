"""How much of the machine's processors we may use, and how much a process has used."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_SELF = Path("/proc/self")
_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Usage(NamedTuple):
    wants_core: bool  # it is running, or waits for its turn
    cpu_s: float
    children_cpu_s: float  # of those that it has waited for


def usage_of(pid: int) -> Usage | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    own_s, children_s = (sum(map(int, fields[at : at + 2])) / _TICKS_PER_S for at in (11, 13))
    return Usage(fields[0] == b"R", own_s, children_s)


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).splitlines()
    return []


def _cgroup_folders() -> Iterator[Path]:
    """Of this process's groups that may limit the processor, and of those around them."""
    groups = [line.split(":", 2)[1:] for line in _lines(_SELF / "cgroup")]
    for mount in map(str.split, _lines(_SELF / "mountinfo")):
        root, place, kind, options = mount[3], mount[4], mount[-3], mount[-1]
        for controllers, name in groups:
            is_v1 = kind == "cgroup" and "cpu" in {*controllers.split(",")} & {*options.split(",")}
            if is_v1 or (kind == "cgroup2" and not controllers):
                group = PurePosixPath(name)
                inner = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
                yield from (Path(place, each) for each in (inner, *inner.parents))


def _quota_in(folder: Path) -> float:
    names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    words = [word for name in names for line in _lines(folder / name) for word in line.split()]
    is_set = len(words) == 2 and all(word.isdecimal() and int(word) for word in words)
    return int(words[0]) / int(words[1]) if is_set else math.inf


def cpu_quota() -> float:
    """In cores, as `docker run --cpus` sets it. Infinite if there is none."""
    return min(map(_quota_in, _cgroup_folders()), default=math.inf)


def usable_cores() -> int:
    """How many processes can be kept busy."""
    return math.ceil(min(len(os.sched_getaffinity(0)), cpu_quota()))


def describe_cores() -> str:
    allowed, quota = len(os.sched_getaffinity(0)), cpu_quota()
    if quota < allowed:
        return f"a CPU quota of {quota:g} on {allowed} cores"
    return f"{allowed} core{'s' * (allowed != 1)}"
