"""What a scheduling decision and a resume cost, as the queue grows."""

import itertools
import random
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from leofuzz._schedule.id_sets import pack_ids

from benchmarks.commands import clean_environment, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.markdown import spread, table
from benchmarks.programs import TIFFCROP
from benchmarks.results import kept
from leofuzz._campaign.config import read_inputs
from leofuzz._engine.events import EventKind, ImportKind
from leofuzz._listener import Silence
from leofuzz._options import FuzzOptions
from leofuzz._program.scratch import scratch_space
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.search import Search
from leofuzz._search.worker_config import engine_settings, open_search
from leofuzz._static.plan import read_plan

_SIZES, _TRIALS = (1000, 10_000, 100_000), 5
_DECISIONS, _RUNS_A_TURN = 20_000, 256


def grown_out(subject: Subject, size: int, number: int) -> Path:
    """No program here fills such a queue, so a real one is copied, with a few bytes added."""
    out, space, chance = subject.new_out("queue"), subject.space, random.Random(number)
    command = subject.command(out, "-E", "20000", "-s", str(number), "--no-concolic")
    run_logged(command, space.log("queue"), space.root, clean_environment({}))
    real = [path.read_bytes() for path in sorted(out.glob("default/queue/id:*"))]
    for seed in range(len(real), size):
        path = out / f"default/queue/id:{seed:06},time:0,execs:0,op:havoc"
        path.write_bytes(chance.choice(real) + chance.randbytes(8))
    return out


def _scheduling(subject: Subject, out: Path, size: int) -> dict[str, float]:
    options = FuzzOptions(build=subject.build, out=out, concolic=False)
    inputs = read_inputs(options, read_plan(subject.build), Silence())
    config, strategy = inputs.config, inputs.strategy
    course = TargetSequences(config.plan, strategy.form)
    with ExitStack() as stack:
        settings = engine_settings(config, strategy, stack.enter_context(scratch_space()), -1)
        needs = course.first_needs()
        search = open_search(config, strategy, course, needs, settings, Silence(), stack)
        for path in sorted(out.glob("default/queue/id:*")):
            search.engine.import_input(path.read_bytes(), ImportKind.READ_BACK)
            for event in search.engine.events():
                if event.kind is EventKind.SEED:
                    search.add_seed(event, 0, is_users=False)
        if search.engine.seed_count < size:
            raise BenchmarkError(f"only {search.engine.seed_count} seeds of {out} were read back.")
        return _costs(search)


def _costs(search: Search) -> dict[str, float]:
    """With every seed visited and the queues gone round, each size is in the same state."""
    scheduler = search.scheduler
    scheduler.visited.update(range(search.engine.seed_count))
    clock = itertools.count(step=_RUNS_A_TURN)

    def decide(times: int) -> None:
        for execs in itertools.islice(clock, times):
            scheduler.switch_stage(execs)
            search.next_turn(execs)

    decide(max(_DECISIONS, search.engine.seed_count))
    started_s = time.process_time()
    decide(_DECISIONS)
    decided_s = time.process_time()
    pack_ids(scheduler.visited)
    scheduler.rounds()
    packing_ms = 1000 * (time.process_time() - decided_s)
    return {"decision_us": 1e6 * (decided_s - started_s) / _DECISIONS, "packing_ms": packing_ms}


def _trial(subject: Subject, size: int, number: int) -> dict[str, float]:
    out, space = grown_out(subject, size, number), subject.space
    resume = subject.command(out, "-E", "100")
    resume_s = run_logged(resume, space.log("queue"), space.root, clean_environment({}))
    return {"resume_s": resume_s, **_scheduling(subject, out, size)}


def measure_long_queues(work: Path, results: Path) -> str:
    """The sizes take turns, so that a drift in the machine's speed falls on all alike."""
    subject, rows = subject_of(work, TIFFCROP), []
    by_size: dict[int, list[dict[str, float]]] = {size: [] for size in _SIZES}
    for number, size in itertools.product(range(1, _TRIALS + 1), _SIZES):
        path = results / f"queue-{size}-{number}.json"
        by_size[size].append(kept(path, partial(_trial, subject, size, number)))
    for size, trials in by_size.items():
        cells = (spread([each[key] for each in trials], ".1f") for key in trials[0])
        rows.append((f"{size:,}", *cells))
    header = ("seeds", "a resume, s", "a scheduling decision, µs", "packing its state, ms a second")
    return table(header, rows)
