"""The memory and descriptors of all of a campaign's processes, over half an hour."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from benchmarks.commands import Command, clean_environment, failure, own_command
from benchmarks.lasting.subject import subject_of
from benchmarks.leofuzz_driver import read_status
from benchmarks.markdown import table
from benchmarks.programs import TIFFCROP
from benchmarks.result_file import ResultFile
from benchmarks.variants import LEOFUZZ

_SECONDS, _INTERVAL_S, _PERIOD_S = 1800, 10, 300
_FIGURES = {
    "workers_mb": "the two workers, MB",
    "solvers_mb": "their solvers, MB",
    "others_mb": "the program and all else, MB",
    "descriptors": "descriptors",
    "processes": "processes",
    "queue": "seeds",
}


def _family(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _family(int(child))


def _usage(pid: int) -> Counter[str]:
    """Memory is the proportional set size."""
    folder = Path(f"/proc/{pid}")
    with suppress(OSError, IndexError):  # It has ended.
        size_kb = re.findall(r"Pss: *(\d+)", (folder / "smaps_rollup").read_text())[0]
        kind = "others_mb"
        if (folder / "exe").samefile(sys.executable):
            is_solver = b"qsym_bridge" in (folder / "cmdline").read_bytes()
            kind = "solvers_mb" if is_solver else "workers_mb"
        size_mb, descriptors = round(int(size_kb) / 1024), len(list((folder / "fd").iterdir()))
        return Counter({kind: size_mb, "descriptors": descriptors, "processes": 1})
    return Counter()


def _sample(pid: int, out: Path) -> dict[str, int]:
    usage = sum(map(_usage, _family(pid)), Counter(queue=len(list(out.glob("default/queue/id:*")))))
    return {key: usage[key] for key in _FIGURES}


def _soak(work: Path) -> dict[str, object]:
    """With two workers and the defaults, so findings are minimised and hangs are examined."""
    subject = subject_of(work, TIFFCROP)
    out, log, samples = subject.new_out("soak"), subject.space.log("soak"), []
    limits = ("-V", str(_SECONDS), "--until", "never", "-m", "256", "-j", "2")
    options: Command = (subject.build, "-i", TIFFCROP.seeds, "-o", out, *limits)
    command: Command = (own_command(LEOFUZZ), "fuzz", *options, "--", *TIFFCROP.args)
    with log.open("w") as file:
        process = subprocess.Popen(command, env=clean_environment({}), stdout=file, stderr=file)
        while process.returncode is None:
            try:
                process.wait(_INTERVAL_S)
            except subprocess.TimeoutExpired:
                samples.append(_sample(process.pid, out))
    if process.returncode:
        raise failure(command, f"ended with status {process.returncode}", log)
    return {"execs": read_status(out)["execs"], "samples": samples}


def measure_soak(work: Path, results: ResultFile) -> str:
    soak, count = results.kept("soak", lambda: _soak(work)), _PERIOD_S // _INTERVAL_S
    starts = range(0, _SECONDS // _INTERVAL_S, count)
    periods = [soak["samples"][start : start + count] for start in starts]
    header = ("medians, from minute", *(str(start * _INTERVAL_S // 60) for start in starts))
    rows = (
        (name, *(f"{median(sample[key] for sample in period):,.0f}" for period in periods))
        for key, name in _FIGURES.items()
    )
    return f"{table(header, rows)}\n\n{soak['execs']:,} executions."
