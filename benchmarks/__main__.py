"""The benchmark's command line."""

import argparse
import sys
from pathlib import Path

from benchmarks.errors import BenchmarkError
from benchmarks.prepare import prepare
from benchmarks.programs import PROGRAMS, Program
from benchmarks.report import report
from benchmarks.run import FUZZERS, Plan, run
from benchmarks.scale import measure_scale
from benchmarks.sites import check_sites
from benchmarks.tracer import measure_tracer
from benchmarks.workspace import Workspace


def main() -> int:
    try:
        _dispatch(_parser().parse_args())
    except BenchmarkError as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("benchmarks: interrupted. The same command resumes.", file=sys.stderr)
        return 130
    return 0


def _dispatch(args: argparse.Namespace) -> None:
    work = args.work.resolve()
    chosen = dict.fromkeys(args.programs or PROGRAMS.values())
    spaces = [Workspace(work, p) for p in chosen]
    results = args.results or work / "results"
    if args.command == "prepare":
        prepare(spaces)
    elif args.command == "resolve":
        print(check_sites(spaces))
    elif args.command == "run":
        run(spaces, Plan(args.fuzzers, args.trials, args.seconds, args.jobs, results))
    elif args.command == "tracer":
        print(measure_tracer(spaces))
    elif args.command == "scale":
        print(measure_scale(work, results, args.trials, args.seconds))
    else:
        print(report(results))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Measure LeoFuzz against AFL++ on real programs."
    )
    parser.set_defaults(programs=[], results=None)
    commands = parser.add_subparsers(dest="command", required=True)
    preparing = commands.add_parser("prepare", help="get the programs and build them")
    resolving = commands.add_parser("resolve", help="check that every crash site resolves")
    running = commands.add_parser("run", help="run the trials that have no result yet")
    reporting = commands.add_parser("report", help="print the results as Markdown")
    scaling = commands.add_parser("scale", help="measure objdump with 100 and 1,000 targets")
    tracing = commands.add_parser("tracer", help="measure the slowdown of a traced run")
    work = Path(__file__).parent / "work"
    for command in (preparing, resolving, running, reporting, scaling, tracing):
        command.add_argument(
            "--work", type=Path, default=work, metavar="DIR", help="default: benchmarks/work"
        )
    for command in (preparing, resolving, running, tracing):
        command.add_argument(
            "programs", nargs="*", type=_program, metavar="PROGRAM", help=", ".join(PROGRAMS)
        )
    for command in (running, reporting, scaling):
        command.add_argument(
            "--results", type=Path, metavar="DIR", help="raw results; default: WORK/results"
        )
    for command in (running, scaling):
        command.add_argument("--trials", type=_positive, default=5, help="default: 5")
        command.add_argument("--seconds", type=_positive, default=120, help="each; default: 120")
    running.add_argument("--jobs", type=_positive, default=2, help="cores to use; default: 2")
    running.add_argument(
        "--fuzzers", type=_fuzzers, default=FUZZERS, help=f"default: {','.join(FUZZERS)}"
    )
    return parser


def _program(name: str) -> Program:
    if name not in PROGRAMS:
        raise argparse.ArgumentTypeError(f"no program {name!r}; choose from {', '.join(PROGRAMS)}")
    return PROGRAMS[name]


def _fuzzers(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in FUZZERS:
            raise argparse.ArgumentTypeError(f"no fuzzer {name!r}; use {','.join(FUZZERS)}")
    return names


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
