"""The options that `fuzz` and the jobs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from leofuzz._cli import parameters
from leofuzz._options import LONGEST_INPUT_LIMIT, ExecutorKind, Options, Until

_Command = Callable[..., None]
_PATH = click.Path(path_type=Path)
_DEFAULTS = Options()


def _switch_off(flag: str, field: str, help_text: str) -> Callable[[_Command], _Command]:
    return click.option(
        flag, field, is_flag=True, callback=lambda *given: not given[2], help=help_text
    )


# Each is named as its field of Options.
_OPTIONS = (
    click.option(
        "-i",
        "--input",
        "seeds",
        type=_PATH,
        help="Seeds: a folder, file or zip. Default: built-in.",
    ),
    click.option(
        "-o", "--output", "out", type=_PATH, default=_DEFAULTS.out, help="Resumed if used."
    ),
    click.option(
        "-E", "--execs", type=click.IntRange(1), metavar="N", help="Stop after N executions."
    ),
    click.option(
        "--until",
        type=parameters.choice(Until),
        default=_DEFAULTS.until.value,
        show_default=True,
        help="Stop once every reachable target is in this state.",
    ),
    click.option("-s", "--seed", "random_seed", type=int, metavar="N", help="The random seed."),
    click.option(
        "-t",
        "--timeout",
        "time_limit_ms",
        type=parameters.milliseconds,
        metavar="MS",
        help="Time per run. Default: 1000.",
    ),
    click.option(
        "-m",
        "--memory",
        "memory_limit_mb",
        type=parameters.megabytes,
        metavar="MB",
        help="The largest allocation; a run may hold twice that. Default: 1024.",
    ),
    click.option(
        "-x", "--dictionary", "dictionaries", type=_PATH, multiple=True, help="In AFL's syntax."
    ),
    click.option(
        "--generator", type=_PATH, metavar="FILE.py", help="Defines generate(random) -> bytes."
    ),
    click.option(
        "-e",
        "--extension",
        type=parameters.extension,
        metavar="EXT",
        help="Of the input file. Default: the seeds'.",
    ),
    click.option(
        "-G",
        "--max-length",
        "longest_input_bytes",
        type=click.IntRange(1, LONGEST_INPUT_LIMIT),
        default=_DEFAULTS.longest_input_bytes,
        show_default=True,
        metavar="BYTES",
        help="The longest input.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1),
        default=_DEFAULTS.jobs,
        metavar="N",
        help="Workers on this machine, a core each. Default: 1.",
    ),
    click.option("--ray", metavar="ADDRESS", help="Add workers on a Ray cluster: HOST:PORT, auto."),
    click.option(
        "--ray-workers", type=click.IntRange(1), metavar="N", help="Default: one for each CPU."
    ),
    click.option(
        "--corpus",
        "corpora",
        type=_PATH,
        multiple=True,
        metavar="DIR",
        help="Trade inputs with a libFuzzer corpus folder.",
    ),
    click.option("--allow-write", type=_PATH, multiple=True, help="Let the program write here."),
    click.option("--allow-tcp", is_flag=True, help="Let the program use TCP."),
    click.option("--fixed-args", is_flag=True, help="Try no other arguments than ARGS."),
    click.option(
        "--strategy", metavar="NAME", help="leofuzz (the default), a baseline, or FILE.py."
    ),
    click.option(
        "--executor", type=parameters.choice(ExecutorKind), default=_DEFAULTS.executor.value
    ),
    _switch_off("--no-concolic", "concolic", "Leave the solver out."),
    _switch_off("--no-compare", "compare", "Leave comparison feedback out."),
    _switch_off("--no-tokens", "program_tokens", "Take no dictionary from the program."),
    click.option("--no-mes", is_flag=True, help="Use Lolly's energy in place of MES."),
    click.option("--no-cee", is_flag=True, help="Use one queue in place of CEE."),
    _switch_off("--no-minimise", "minimise", "Keep findings' inputs as they were found."),
    click.option("--crashes-only", is_flag=True, help="No findings for hangs or memory use."),
    _switch_off("--no-leaks", "leaks", "Blame no leak on a patch."),
    _switch_off("--no-uninitialised", "uninitialised", "Blame no such read on a patch."),
    click.option("-D", "--deterministic", is_flag=True, help="Add AFL's deterministic stages."),
    click.option(
        "--set",
        "settings",
        type=parameters.setting,
        multiple=True,
        metavar="NAME=NUMBER",
        help="Change a constant of the strategy.",
    ),
)


def campaign_options(default_time: str | None = None) -> Callable[[_Command], _Command]:
    time_option = click.option(
        *("-V", "--time", "time_s"),
        type=parameters.seconds,
        default=default_time,
        show_default=True,
        metavar="TIME",
        help="Stop after 90s, 2h.",
    )

    def add(function: _Command) -> _Command:
        for option in reversed((*_OPTIONS[:2], time_option, *_OPTIONS[2:])):
            function = option(function)
        return function

    return add


def options_of(*, seeds: Path | None, **given: Any) -> Options:
    is_resume = seeds == Path("-")  # as afl-fuzz is told
    return Options(arguments=parameters.passed_on(), seeds=None if is_resume else seeds, **given)
