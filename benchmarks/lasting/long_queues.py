"""What a resume costs, as the queue grows."""

import itertools
import random
from functools import partial
from pathlib import Path

from benchmarks.commands import clean_environment, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.leofuzz_driver import read_status
from benchmarks.markdown import spread, table
from benchmarks.programs import TIFFCROP
from benchmarks.result_file import ResultFile

_SIZES, _TRIALS = (1000, 10_000, 100_000), 5


def _grown_out(subject: Subject, size: int, number: int) -> Path:
    """No program here fills such a queue, so a real one is copied, with a few bytes added."""
    out, space, chance = subject.new_out("queue"), subject.space, random.Random(number)
    command = subject.command(out, "-E", "20000", "-s", str(number), "--no-concolic")
    run_logged(command, space.log("queue"), space.root, clean_environment({}))
    real = [path.read_bytes() for path in sorted(out.glob("default/queue/id:*"))]
    for seed in range(len(real), size):
        path = out / f"default/queue/id:{seed:06},time:0,execs:0,op:havoc"
        path.write_bytes(chance.choice(real) + chance.randbytes(8))
    return out


def _trial(subject: Subject, size: int, number: int) -> dict[str, float]:
    out, space = _grown_out(subject, size, number), subject.space
    resume = subject.command(out, "-E", "100")
    resume_s = run_logged(resume, space.log("queue"), space.root, clean_environment({}))
    status = read_status(out)
    if (count := status["directed_seeds"] + status["coverage_seeds"]) < size:
        raise BenchmarkError(f"only {count} seeds of {out} were read back.")
    return {"resume_s": resume_s}


def measure_long_queues(work: Path, results: ResultFile) -> str:
    """The sizes take turns, so that a drift in the machine's speed falls on all alike."""
    subject = subject_of(work, TIFFCROP)
    times_s: dict[int, list[float]] = {size: [] for size in _SIZES}
    for number, size in itertools.product(range(1, _TRIALS + 1), _SIZES):
        trial = results.kept(f"queue-{size}-{number}", partial(_trial, subject, size, number))
        times_s[size].append(trial["resume_s"])
    rows = ((f"{size:,}", spread(each, ".1f")) for size, each in times_s.items())
    return table(("seeds", "a resume, s"), rows)
