"""`hard`: its options, and the way from them to the tables."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.checkouts import WORKING_TREE, checkout_at
from benchmarks.cores import choose_cores
from benchmarks.errors import BenchmarkError
from benchmarks.hard.programs import HARD_PROGRAMS
from benchmarks.hard.tables import tables
from benchmarks.hard.trials import CHOOSING_SEEDS, FULL, SHORT, Versions, hard_trials
from benchmarks.peers import AFLPP_PEERS, use_aflpp
from benchmarks.result_file import ResultFile
from benchmarks.results import Result, load_results
from benchmarks.run import run_trials
from benchmarks.variants import LEOFUZZ, variant_of

_FUZZERS_HELP = (
    f"default: {','.join(FULL.fuzzers)}. Each is one of {', '.join(AFLPP_PEERS)}; or else leofuzz, "
    "afl or a commit, with any of +reports, +j2 and +SETTING=NUMBER after it"
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("programs", nargs="*", type=_program, metavar="PROGRAM", help=", ".join(HARD_PROGRAMS))
    add("--short", action="store_true", help="LeoFuzz alone, in two trials of 30 s")
    add("--fuzzers", type=_fuzzers, help=_FUZZERS_HELP)
    add("--seeds", type=_seeds, help="the random seed of each trial; default: 1,2,3,4,5")
    add("--commit", help="measure LeoFuzz as it is there; default: the working tree")
    add("--reference", type=_fuzzer, default=LEOFUZZ, metavar="FUZZER", help="of the ratios")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--prepare", action="store_true", help="only build what the trials need")
    only.add_argument("--tables", action="store_true", help="only write the tables")


def measure_hard(args: argparse.Namespace, work: Path, results: ResultFile) -> str:
    given = {name: vars(args)[name] for name in ("fuzzers", "seeds", "seconds")}
    given["programs"] = tuple(dict.fromkeys(args.programs))
    plan = replace(SHORT if args.short else FULL, **{k: v for k, v in given.items() if v})
    versions = Versions(work, checkout_at(args.commit, work) if args.commit else WORKING_TREE)
    if not args.tables:
        use_aflpp(None, work)
        trials = hard_trials(plan, versions)
        if args.prepare:
            Bench(trials, choose_cores(args.jobs))
            return f"The trials can start, in {work}."
        run_trials(trials, args.jobs, results, None)
    stored = [each for each in load_results(results) if each.program in plan.programs]
    if args.seeds:
        stored = [each for each in stored if each.trial in (*args.seeds, *CHOOSING_SEEDS)]
    current = versions.current(stored)
    text = tables(current, plan.seconds, args.reference)
    (path := results.report_folder() / f"report-{plan.seconds}s.md").write_text(text + "\n")
    return f"{text}\n\n{_left_out(stored, current)}The tables are in {path}."


def _left_out(stored: Sequence[Result], current: Sequence[Result]) -> str:
    stale = Counter(each.machine.checkout for each in stored if each not in current)
    counts = ", ".join(f"{count} from {commit}" for commit, count in stale.items())
    return f"Trials of other code are left out: {counts}. See --commit.\n" if stale else ""


def _program(name: str) -> str:
    if name not in HARD_PROGRAMS:
        raise argparse.ArgumentTypeError(f"no program {name!r}; use {', '.join(HARD_PROGRAMS)}")
    return name


def _fuzzer(name: str) -> str:
    try:
        if name not in AFLPP_PEERS:
            variant_of(name)
    except BenchmarkError as error:
        raise argparse.ArgumentTypeError(
            f"{error} The peers are {', '.join(AFLPP_PEERS)}."
        ) from None
    return name


def _fuzzers(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_fuzzer(name.strip()) for name in text.split(",")))


def _seeds(text: str) -> tuple[int, ...]:
    words, limit = [word.strip() for word in text.split(",")], min(CHOOSING_SEEDS)
    if not all(word.isdecimal() and 0 < int(word) < limit for word in words):
        raise argparse.ArgumentTypeError(f"give numbers from 1 to {limit - 1}, as in 1,2,3")
    return tuple(dict.fromkeys(map(int, words)))
