"""The benchmark's command line."""

import argparse
import sys
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.comparison import load_comparisons
from benchmarks.errors import BenchmarkError
from benchmarks.explosion import PAPERS_EXECS, measure_explosion
from benchmarks.generated import FEDATA, fedata_space
from benchmarks.hard.command import add_options, measure_hard
from benchmarks.headline.bare_loop import measure_bare_loop
from benchmarks.headline.bug_list import bug_list
from benchmarks.headline.tables import Measured, write_headline, write_ideas
from benchmarks.headline.trials import headline_trials
from benchmarks.held_out.deep_lines import measure_deep_lines
from benchmarks.jobs.suite import PARTS, measure_jobs
from benchmarks.lasting.long_queues import measure_long_queues
from benchmarks.lasting.soak import measure_soak
from benchmarks.lasting.workers import measure_workers
from benchmarks.machine import describe_machine
from benchmarks.peers import use_aflpp
from benchmarks.plots import plot_bugs_over_time
from benchmarks.prepare import prepare
from benchmarks.programs import PROGRAMS
from benchmarks.pull_requests.projects import PROJECTS
from benchmarks.pull_requests.suite import CONTESTANTS, PullRequests
from benchmarks.report import report
from benchmarks.result_file import ResultFile
from benchmarks.run import FUZZERS, run, run_trials
from benchmarks.scale import measure_scale
from benchmarks.sites import check_sites
from benchmarks.static_cost import measure_static_cost
from benchmarks.suites import SUITES
from benchmarks.variants import WITHOUT_IDEAS
from benchmarks.workspace import Workspace

_PROGRAM_NAMES = (*PROGRAMS, *FEDATA)
_LASTING = {
    "queue": measure_long_queues,
    "workers": measure_workers,
    "soak": measure_soak,
}


def main() -> int:
    try:
        print(_dispatch(_parser().parse_args()))
    except BenchmarkError as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("benchmarks: interrupted. The same command resumes.", file=sys.stderr)
        return 130
    return 0


def _dispatch(args: argparse.Namespace) -> str:
    work = args.work.resolve()
    suite_name = args.suite if args.command in ("run", "report") else args.command
    results = ResultFile(args.results or work / "results", suite_name)
    if args.command == "hard":
        return measure_hard(args, work, results)
    if args.command == "held-out":
        return measure_deep_lines(work, results, args.trials, args.seconds, args.jobs)
    if args.command == "static-cost":
        return measure_static_cost(work, results, args.commit)
    if args.command == "scale":
        return measure_scale(work, results, args.trials, args.seconds)
    if args.command == "fedata":
        return measure_explosion(work, results, args.execs, args.jobs)
    if args.command == "jobs":
        return measure_jobs(args.part, work, results, args.jobs)
    if args.command == "pull-requests":
        changes = PullRequests(work, results, args.seconds, args.trials)
        return changes.measure(args.project or PROJECTS, args.fuzzer or CONTESTANTS, args.jobs)
    if args.command == "lasting":
        parts = args.part or _LASTING
        for part in parts:
            results.kept(f"{part}-machine", lambda: asdict(describe_machine(2)))
        return "\n\n".join(_LASTING[part](work, results) for part in parts)
    if args.command in ("headline", "ideas"):
        return _on_harder_bugs(args, work, results)
    if args.command == "bare-loop":
        return measure_bare_loop(bug_list().values(), work, results, args.jobs)
    if args.command == "report":
        return _write_report(results)
    suite = SUITES[args.suite]
    spaces = [
        fedata_space(work, name) if name in FEDATA else Workspace(work, PROGRAMS[name])
        for name in dict.fromkeys(args.programs or suite.programs)
    ]
    if args.command == "resolve":
        return check_sites(spaces)
    if args.aflpp and args.ray:
        raise BenchmarkError("--aflpp does not reach the nodes. Put that AFL++ on their PATH.")
    use_aflpp(args.aflpp, work)
    if args.command == "prepare":
        return "\n".join(f"{each.program.name}: ready in {each.root}" for each in prepare(spaces))
    given = {
        name: value for name in ("fuzzers", "trials", "seconds") if (value := vars(args)[name])
    }
    run(spaces, replace(suite, **given), args.jobs, results, args.ray)
    return _write_report(results)


def _on_harder_bugs(args: argparse.Namespace, work: Path, results: ResultFile) -> str:
    entries = bug_list()
    plan = (entries.values(), work, args.trials, args.seconds, args.against)
    is_headline = args.command == "headline"
    use_aflpp(args.aflpp, work)
    run_trials(headline_trials(*plan, with_peers=is_headline), args.jobs, results, None)
    write = write_headline if is_headline else write_ideas
    comparisons = (each for each in load_comparisons(results) if each.seconds == args.seconds)
    folder = results.report_folder()
    write([Measured(entries[each.program], each) for each in comparisons], folder)
    return f"The tables are in {folder / 'report.md'}."


def _write_report(results: ResultFile) -> str:
    comparisons, folder = load_comparisons(results), results.report_folder()
    (folder / "report.md").write_text(report(comparisons) + "\n")
    for comparison in comparisons:
        plot_bugs_over_time(comparison, folder)
    return f"The tables are in {folder / 'report.md'}, and the plots beside it."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Measure LeoFuzz beside its peers and baselines."
    )
    parser.set_defaults(results=None, suite="peers", ray=None, aflpp=None)
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help="prepare, run the missing trials, and report")
    preparing = commands.add_parser("prepare", help="only get the programs and build them")
    reporting = commands.add_parser("report", help="only write the tables and plots")
    resolving = commands.add_parser("resolve", help="check that every crash site resolves")
    scaling = commands.add_parser("scale", help="measure objdump with 100 and 1,000 targets")
    fedata = commands.add_parser("fedata", help="rerun the FEData paper's experiments")
    jobs = commands.add_parser("jobs", help="run repro, patch and verify on real cases")
    jobs.add_argument("--part", action="append", choices=PARTS, help="default: all")
    changes = commands.add_parser("pull-requests", help="run `ci` and libFuzzer on real changes")
    changes.add_argument("--project", action="append", choices=PROJECTS, help="default: all")
    changes.add_argument("--fuzzer", action="append", choices=CONTESTANTS, help="default: both")
    changes.add_argument("--trials", type=_positive, default=1, help="default: 1")
    changes.add_argument("--seconds", type=_positive, default=60, help="of a trial; default: 60")
    lasting = commands.add_parser("lasting", help="measure long and large campaigns")
    headline = commands.add_parser("headline", help="time the harder bugs beside the peers")
    bare = commands.add_parser("bare-loop", help="measure what searching costs in executions")
    ideas = commands.add_parser("ideas", help="time the harder bugs without each of our ideas")
    for command, others in ((headline, ()), (ideas, tuple(WITHOUT_IDEAS))):
        command.add_argument(
            "--against",
            nargs="+",
            default=others,
            metavar="NAME",
            help=f"commits, or variants such as afl; default: {' '.join(others) or 'none'}",
        )
    hard = commands.add_parser("hard", help="time 23 bugs that are set up far from their lines")
    add_options(hard)
    hard.add_argument("--seconds", type=_positive, help="of a trial; default: 300")
    held_out = commands.add_parser("held-out", help="reach deep lines of programs in no suite")
    cost = commands.add_parser("static-cost", help="compare `static` on objdump with a commit's")
    cost.add_argument("commit")
    lasting.add_argument("--part", choices=_LASTING, action="append", help="default: all")
    work = Path(__file__).parent / "work"
    for command in commands.choices.values():
        command.add_argument(
            "--work", type=Path, default=work, metavar="DIR", help="default: benchmarks/work"
        )
    for command in (preparing, resolving, running):
        command.add_argument(
            "programs", nargs="*", type=_program, metavar="PROGRAM", help=", ".join(_PROGRAM_NAMES)
        )
    on_cores = (running, fedata, jobs, changes, headline, bare, ideas, hard, held_out)
    for command in (*on_cores, reporting, scaling, lasting, cost):
        command.add_argument(
            "--results", type=Path, metavar="DIR", help="for SUITE.jsonl; default: WORK/results"
        )
    for command in (preparing, running, headline):
        command.add_argument("--aflpp", type=Path, metavar="DIR", help="default: Debian's AFL++")
    for command in on_cores:
        command.add_argument("--jobs", type=_positive, default=2, help="cores to use; default: 2")
    running.add_argument("--suite", choices=SUITES, default="peers", help="default: peers")
    reporting.add_argument("--suite", default="peers", help="reads SUITE.jsonl; default: peers")
    running.add_argument("--ray", metavar="ADDRESS", help="run the trials on this Ray cluster")
    running.add_argument("--fuzzers", type=_fuzzers, help=f"some of {','.join(FUZZERS)}")
    running.add_argument("--trials", type=_positive, help="default: the suite's")
    running.add_argument("--seconds", type=_positive, help="of a trial; default: the suite's")
    for command, seconds in ((scaling, 60), (headline, 300), (ideas, 30), (held_out, 60)):
        command.add_argument("--trials", type=_positive, default=10, help="default: 10")
        command.add_argument(
            "--seconds", type=_positive, default=seconds, help=f"of a trial; default: {seconds}"
        )
    fedata.add_argument(
        "--execs", type=_positive, default=PAPERS_EXECS, help=f"default: {PAPERS_EXECS}"
    )
    return parser


def _program(name: str) -> str:
    if name not in _PROGRAM_NAMES:
        known = ", ".join(_PROGRAM_NAMES)
        raise argparse.ArgumentTypeError(f"no program {name!r}; choose from {known}")
    return name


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
