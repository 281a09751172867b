"""The `leofuzz` command. Each subcommand imports its own work, so that all of them start fast."""

import gc
import io
import os
import shlex
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

import click

from leofuzz._cli import jobs, parameters, tables
from leofuzz._cli.campaign_options import campaign_options, options_of
from leofuzz._cli.ci import ci
from leofuzz._cli.explain import explain
from leofuzz._cli.fedata import fedata
from leofuzz._cli.parameters import SIGNAL_STATUS_BASE
from leofuzz._cli.terminal import say
from leofuzz._errors import InputError, LeoFuzzError, ToolError
from leofuzz._files import is_full
from leofuzz._options import Options
from leofuzz._records import to_json
from leofuzz._static.plan import Form
from leofuzz._threads import load_numpy_without_threads

_PATH = click.Path(path_type=Path)
_DEFAULTS = Options()
_DEFAULT_BUILD = Path("leofuzz-build")
_OBJECTS_PER_COLLECTION = 100_000  # with Python's 700, collecting is a tenth of the start-up


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="leofuzz", prog_name="leofuzz")
def leofuzz() -> None:
    """A directed greybox fuzzer: one campaign, an input for each suspect line."""


for _command in (ci, explain, fedata, jobs.repro, jobs.patch, jobs.verify, jobs.report):
    leofuzz.add_command(_command)


@leofuzz.command()
def doctor() -> None:
    """Check the toolchain with a tiny campaign, and say how to install what is missing."""
    load_numpy_without_threads()
    from leofuzz._cli.doctor import examine

    examine()


@leofuzz.command(cls=parameters.PassingCommand)
@click.argument("bitcode", type=_PATH)
@click.option("--targets", type=_PATH, required=True, help="One file.c:LINE or function a line.")
@click.option("-o", "--output", type=_PATH, default=_DEFAULT_BUILD, help="The build folder.")
@click.option(
    "--sequences", type=parameters.choice(Form), help="Default: icfg; cg for --strategy paper."
)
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
    from leofuzz._build.build import StaticOptions, build
    from leofuzz._cli.display import build_listener

    options = StaticOptions(
        bitcode,
        output,
        form=Form(sequences) if sequences else None,
        sanitizer=not no_sanitizer,
        link_flags=parameters.passed_on() or (),
    )
    plan = build(options, targets, build_listener(), lambda p: say(tables.plan_text(p)), dot)
    folder = "" if output == _DEFAULT_BUILD else f" {output}"
    arguments = "" if plan.is_harness else " -- ARGS (@@ is the input file)"
    say(f"Built {output}. Next: leofuzz fuzz{folder} -i SEEDS{arguments}")


@leofuzz.command(cls=parameters.PassingCommand)
@click.argument("build", type=_PATH, default=_DEFAULT_BUILD)
@campaign_options()
def fuzz(build: Path, **given: Any) -> None:
    """Run a campaign, or resume one.

    The program's arguments go after `--`. @@ stands for the input file; without it, the input is
    standard input.
    """
    load_numpy_without_threads()
    from leofuzz._campaign import start
    from leofuzz._cli.display import campaign_display

    options = options_of(**given)
    with campaign_display() as display:
        ending = start.fuzz(build, options, display, display.show)
    say("\n" + tables.status_text(ending.status, options.out))
    if any(target.state == "pending" for target in ending.status.targets):
        say(f"For why a target was missed: leofuzz explain {shlex.quote(str(options.out))}")
    if ending.signal_number:
        sys.exit(SIGNAL_STATUS_BASE + ending.signal_number)


@leofuzz.command()
@click.argument("out", type=_PATH, default=_DEFAULTS.out)
@click.option("--json", "as_json", is_flag=True, help="For scripts.")
def status(out: Path, as_json: bool) -> None:
    """Show each target's state and the findings, of a running campaign too."""
    load_numpy_without_threads()
    from leofuzz._output.current_status import current_status

    current = current_status(out)
    say(to_json(current, indent=1).rstrip() if as_json else tables.status_text(current, out))


@leofuzz.command()
@click.argument("out", required=False)
@click.argument("choice", metavar="[TARGET | INPUT]", required=False)
def replay(out: str | None, choice: str | None) -> None:
    """Run a target's input, a file, or every finding, in a fresh process."""
    from leofuzz._campaign.replay import replay as replay_inputs
    from leofuzz._cli.display import build_listener

    if out and choice is None and not _is_output_folder(out):
        out, choice = None, out
    done = None
    for done in replay_inputs(Path(out or _DEFAULTS.out), choice, build_listener()):
        if choice and done.run.output:
            say(done.run.output.rstrip("\n"))
        if done.crash:
            say(f"{done.crash.report.strip()}\n{done.input}: crashed ({done.crash.kind})\n")
        elif done.damage:
            say(f"{done.input}: no crash, which proves nothing: {done.damage}")
        elif done.run.status is None:
            say(f"{done.input}: did not end in time, or took too much memory")
        else:
            say(f"{done.input}: no crash; exit status {done.run.status}")
    if done is None:
        say("There are no findings. Name a target or a file to replay its input.")


def _is_output_folder(text: str) -> bool:
    """Also that of a job which was stopped while it built."""
    from leofuzz._output.folder import JOB_BUILD_FOLDER, RECORD_NAME

    return any(os.path.lexists(Path(text, name)) for name in (RECORD_NAME, JOB_BUILD_FOLDER))


def _fail(message: str, exit_status: int) -> NoReturn:
    say(f"leofuzz: {message}", sys.stderr)
    sys.exit(exit_status)


def _unwind(signal_number: int, _frame: object) -> NoReturn:
    sys.exit(SIGNAL_STATUS_BASE + signal_number)


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # users' text goes into paths and files as UTF-8
        os.execv(sys.executable, [sys.executable, "-X", "utf8=1", *sys.orig_argv[1:]])
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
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
        sys.exit(SIGNAL_STATUS_BASE + signal.SIGINT)
    except LeoFuzzError as error:
        _fail(str(error), error.exit_status)
    except (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError) as error:
        path = os.fsdecode(error.filename or "")
        _fail(f"{path}: {error.strerror}. Check the path and its rights.", InputError.exit_status)
    except OSError as error:
        step = "Free some room" if is_full(error) else "Mend that"
        _fail(f"{error}. {step}, and run the same command again.", ToolError.exit_status)
    except Exception:
        _fail(f"internal error; please report it.\n{traceback.format_exc()}", ToolError.exit_status)
