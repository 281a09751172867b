"""What a scheduling decision and a resume cost, with 10,000 and with 100,000 seeds."""

import random
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.commands import clean_environment, run_logged
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.markdown import spread, table
from benchmarks.programs import TIFFCROP
from benchmarks.results import kept
from leofuzz._campaign.course import Course
from leofuzz._campaign.engine import Door, EventKind
from leofuzz._campaign.intake import read_inputs
from leofuzz._campaign.kit import engine_settings, open_search
from leofuzz._campaign.options import FuzzOptions
from leofuzz._listener import Silence
from leofuzz._static.plan import read_plan
from leofuzz._triage.scratch import scratch_space

_SIZES, _TRIALS = (10_000, 100_000), 3
_DECISIONS, _RUNS_A_TURN = 20_000, 256


def _grown(subject: Subject, size: int, number: int) -> Path:
    """No program here fills such a queue, so a real one is copied, with a few bytes added."""
    out, space, chance = subject.new_out("queue"), subject.space, random.Random(number)
    command = subject.command(out, "-E", "20000", "-s", str(number), "--no-concolic")
    run_logged(command, space.log("queue"), space.root, clean_environment({}))
    real = [path.read_bytes() for path in sorted(out.glob("default/queue/id:*"))]
    for seed in range(len(real), size):
        path = out / f"default/queue/id:{seed:06},time:0,execs:0,op:havoc"
        path.write_bytes(chance.choice(real) + chance.randbytes(8))
    return out


def _decision_us(subject: Subject, out: Path) -> float:
    options = FuzzOptions(build=subject.build, out=out, concolic=False)
    inputs = read_inputs(options, read_plan(subject.build), Silence())
    kit, strategy = inputs.kit, inputs.strategy
    course = Course(kit.plan, strategy.form)
    with ExitStack() as stack:
        settings = engine_settings(kit, strategy, stack.enter_context(scratch_space()), -1)
        needs = course.first_needs()
        search = open_search(kit, strategy, course, needs, settings, Silence(), stack)
        for path in sorted(out.glob("default/queue/id:*")):
            search.engine.import_input(path.read_bytes(), Door.READ_BACK)
            for event in search.engine.events():
                if event.kind is EventKind.SEED:
                    search.add_seed(event, 0, is_users=False)
        started_s = time.process_time()
        for execs in range(0, _DECISIONS * _RUNS_A_TURN, _RUNS_A_TURN):
            search.scheduler.switch_stage(execs)
            search.next_turn(execs)
        return 1e6 * (time.process_time() - started_s) / _DECISIONS


def _trial(subject: Subject, size: int, number: int) -> dict[str, float]:
    out, space = _grown(subject, size, number), subject.space
    resume = subject.command(out, "-E", "100")
    resume_s = run_logged(resume, space.log("queue"), space.root, clean_environment({}))
    return {"resume_s": resume_s, "decision_us": _decision_us(subject, out)}


def measure_long_queues(work: Path, results: Path) -> str:
    subject, rows = subject_of(work, TIFFCROP), []
    for size in _SIZES:
        trials = [
            kept(results / f"queue-{size}-{number}.json", partial(_trial, subject, size, number))
            for number in range(1, _TRIALS + 1)
        ]
        cells = (spread([each[key] for each in trials], ".1f") for key in trials[0])
        rows.append((f"{size:,}", *cells))
    return table(("seeds", "a resume, s", "a scheduling decision, µs"), rows)
