"""The `leofuzz` command. Each subcommand imports its own work, so that all of them start fast."""

import importlib
import io
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

import click

from leofuzz._campaign.folder import RECORD_NAME, read_campaign
from leofuzz._campaign.options import LONGEST_INPUT_LIMIT, Executor, FuzzOptions, Until
from leofuzz._cli import parameters, tables
from leofuzz._cli.fedata import fedata
from leofuzz._cli.terminal import say
from leofuzz._errors import InputError, LeoFuzzError, ToolError
from leofuzz._files import to_json
from leofuzz._static.plan import Form

_PATH = click.Path(path_type=Path)
_DEFAULTS = FuzzOptions()
_SIGNAL_STATUS_BASE = 128


def _choice(values: type[Form | Until | Executor]) -> click.Choice[str]:
    return click.Choice([value.value for value in values])


def _load_numpy_without_threads() -> None:
    """Its linear algebra, which we never use, would start a spinning thread on every core."""
    name = "OPENBLAS_NUM_THREADS"
    if name not in os.environ:
        os.environ[name] = "1"
        importlib.import_module("numpy")
        del os.environ[name]  # the program under test gets the user's environment


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="leofuzz", prog_name="leofuzz")
def leofuzz() -> None:
    """A directed greybox fuzzer: one campaign, an input for each suspect line."""


leofuzz.add_command(fedata)


@leofuzz.command()
def doctor() -> None:
    """Check the toolchain, and say how to install what is missing."""
    from leofuzz._cli.doctor import examine

    examine()


@leofuzz.command(cls=parameters.PassingCommand)
@click.argument("bitcode", type=_PATH)
@click.option("--targets", type=_PATH, required=True, help="One file.c:LINE or function a line.")
@click.option("-o", "--output", type=_PATH, default=_DEFAULTS.build, help="The build folder.")
@click.option("--sequences", type=_choice(Form), help="Default: icfg; cg for --strategy paper.")
@click.option("--dot", metavar="TARGET", multiple=True, help="Draw this target's sequence.")
@click.option("--no-sanitizer", is_flag=True, help="Fuzz without AddressSanitizer.")
def static(
    bitcode: Path,
    targets: Path,
    output: Path,
    sequences: str | None,
    dot: tuple[str, ...],
    no_sanitizer: bool,
) -> None:
    """Find each target's sequence, and build the program for fuzzing.

    Link flags, such as libraries, go after `--`.
    """
    from leofuzz._cli.display import build_listener
    from leofuzz._static.build import StaticOptions, build

    options = StaticOptions(
        bitcode,
        targets,
        output,
        form=Form(sequences) if sequences else None,
        sanitizer=not no_sanitizer,
        link_flags=parameters.passed_on() or (),
        drawn=dot,
    )
    plan = build(options, build_listener(), lambda plan: say(tables.plan_text(plan)))
    folder = "" if output == _DEFAULTS.build else f" {output}"
    arguments = "" if plan.is_harness else " -- ARGS (@@ is the input file)"
    say(f"Built {output}. Next: leofuzz fuzz{folder} -i SEEDS{arguments}")


@leofuzz.command(cls=parameters.PassingCommand)
@click.argument("build", type=_PATH, default=_DEFAULTS.build)
@click.option("-i", "--input", "seeds", type=_PATH, help="Seeds. Default: built-in ones.")
@click.option("-o", "--output", "out", type=_PATH, default=_DEFAULTS.out, help="Resumed if used.")
@click.option(
    "-V", "--time", "time_s", type=parameters.seconds, metavar="TIME", help="Stop after 90s, 2h."
)
@click.option("-E", "--execs", type=click.IntRange(1), metavar="N", help="Stop after N executions.")
@click.option(
    "--until",
    type=_choice(Until),
    default=_DEFAULTS.until.value,
    show_default=True,
    help="Stop once every reachable target is in this state.",
)
@click.option("-s", "--seed", "random_seed", type=int, metavar="N", help="The random seed.")
@click.option(
    "-t",
    "--timeout",
    "time_limit_ms",
    type=parameters.milliseconds,
    metavar="MS",
    help="Time per run. Default: 1000.",
)
@click.option(
    "-m",
    "--memory",
    "memory_limit_mb",
    type=parameters.megabytes,
    metavar="MB",
    help="The largest allocation; a run may hold twice that. Default: 1024.",
)
@click.option(
    "-x", "--dictionary", "dictionaries", type=_PATH, multiple=True, help="In AFL's syntax."
)
@click.option(
    "-e", "--extension", type=parameters.extension, metavar="EXT", help="Of the input file."
)
@click.option(
    "-G",
    "--max-length",
    "longest_input_bytes",
    type=click.IntRange(1, LONGEST_INPUT_LIMIT),
    default=_DEFAULTS.longest_input_bytes,
    show_default=True,
    metavar="BYTES",
    help="The longest input.",
)
@click.option(
    "-j",
    "--jobs",
    type=parameters.jobs,
    expose_value=False,
    metavar="1",
    help="Cores in all, the solver's part included.",
)
@click.option("--strategy", metavar="NAME", help="leofuzz (the default), a baseline, or FILE.py.")
@click.option("--executor", type=_choice(Executor), default=_DEFAULTS.executor.value)
@click.option("--no-concolic", is_flag=True, help="Leave the solver out.")
@click.option("--no-compare", is_flag=True, help="Leave comparison feedback out.")
@click.option("--no-tokens", is_flag=True, help="Take no dictionary from the program.")
@click.option("--no-mes", is_flag=True, help="Use Lolly's energy in place of MES.")
@click.option("--no-cee", is_flag=True, help="Use one queue in place of CEE.")
@click.option("-D", "--deterministic", is_flag=True, help="Add AFL's deterministic stages.")
@click.option(
    "--set",
    "settings",
    type=parameters.setting,
    multiple=True,
    metavar="NAME=NUMBER",
    help="Change a constant of the strategy.",
)
def fuzz(
    until: str,
    executor: str,
    no_compare: bool,
    no_concolic: bool,
    no_tokens: bool,
    seeds: Path | None,
    **rest: Any,
) -> None:
    """Run a campaign, or resume one.

    The program's arguments go after `--`. @@ stands for the input file; without it, the input is
    standard input.
    """
    _load_numpy_without_threads()
    from leofuzz._campaign import start
    from leofuzz._cli.display import campaign_display

    options = FuzzOptions(
        arguments=parameters.passed_on(),
        seeds=None if seeds == Path("-") else seeds,  # how afl-fuzz is told to resume
        until=Until(until),
        executor=Executor(executor),
        compare=not no_compare,
        concolic=not no_concolic,
        program_tokens=not no_tokens,
        **rest,
    )
    with campaign_display() as display:
        ending = start.fuzz(options, display, display.show)
    say("\n" + tables.status_text(ending.status, options.out))
    if ending.signal_number:
        sys.exit(_SIGNAL_STATUS_BASE + ending.signal_number)


@leofuzz.command()
@click.argument("out", type=_PATH, default=_DEFAULTS.out)
@click.option("--json", "as_json", is_flag=True, help="For scripts.")
def status(out: Path, as_json: bool) -> None:
    """Show each target's state and the findings, of a running campaign too."""
    current = read_campaign(out).status
    say(to_json(current, indent=1).rstrip() if as_json else tables.status_text(current, out))


@leofuzz.command()
@click.argument("out", required=False)
@click.argument("choice", metavar="[TARGET | INPUT]", required=False)
def replay(out: str | None, choice: str | None) -> None:
    """Run a target's input, a file, or every finding, in a fresh process."""
    from leofuzz._campaign.replay import replay as replay_inputs

    if out and choice is None and not os.path.lexists(Path(out, RECORD_NAME)):
        out, choice = None, out
    done = None
    for done in replay_inputs(Path(out or _DEFAULTS.out), choice):
        if choice and done.run.output:
            say(done.run.output.rstrip("\n"))
        if done.crash:
            say(f"{done.crash.report.strip()}\n{done.input}: crashed ({done.crash.kind})\n")
        elif done.run.status is None:
            say(f"{done.input}: did not end in time, or took too much memory")
        else:
            say(f"{done.input}: no crash; exit status {done.run.status}")
    if done is None:
        say("There are no findings. Name a target or a file to replay its input.")


def _fail(message: str, exit_status: int) -> NoReturn:
    say(f"leofuzz: {message}", sys.stderr)
    sys.exit(exit_status)


def _unwind(signal_number: int, _frame: object) -> NoReturn:
    sys.exit(_SIGNAL_STATUS_BASE + signal_number)


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's `&` leaves it ignored
    # Like Ctrl-C, these let a command end the processes that it has started.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    try:
        leofuzz.main(prog_name="leofuzz", standalone_mode=False)
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        say(usage.getvalue().rstrip("\n"), sys.stderr)
        sys.exit(InputError.exit_status)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(_SIGNAL_STATUS_BASE + signal.SIGINT)
    except LeoFuzzError as error:
        _fail(str(error), error.exit_status)
    except (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError) as error:
        path = os.fsdecode(error.filename or "")
        _fail(f"{path}: {error.strerror}. Check the path and its rights.", InputError.exit_status)
    except OSError as error:
        _fail(f"{error}. Mend that, and run the same command again.", ToolError.exit_status)
    except Exception:
        _fail(f"internal error; please report it.\n{traceback.format_exc()}", ToolError.exit_status)
