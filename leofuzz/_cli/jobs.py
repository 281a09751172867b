"""The commands `repro`, `patch`, `verify` and `report`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from leofuzz._cli import parameters
from leofuzz._cli.campaign_options import campaign_options, options_of
from leofuzz._cli.terminal import say
from leofuzz._options import Options
from leofuzz._threads import load_numpy_without_threads

_PATH = click.Path(path_type=Path)
_DEFAULT_TIME = "10m"


def job_options() -> list[click.Parameter]:
    help_text = "Libraries that the program needs, as in --link '-lz -lm'."
    link = click.option("--link", type=parameters.words, metavar="FLAGS", help=help_text)
    return click.command()(campaign_options(_DEFAULT_TIME)(link(lambda: None))).params


def _job(function: Callable[..., None]) -> click.Command:
    command = click.command(cls=parameters.PassingCommand)(function)
    command.params += job_options()  # after the job's own
    return command


def _run(name: str, bitcode: object, subject: object, given: dict[str, Any], **more: Any) -> None:
    load_numpy_without_threads()
    from leofuzz import api
    from leofuzz._cli.display import campaign_display
    from leofuzz._cli.verdicts import JobListener, result_text

    options = options_of(link_flags=given.pop("link") or (), **given)
    try:
        with campaign_display() as display:
            result = getattr(api, name)(
                bitcode, subject, options, listener=JobListener(display), **more
            )
        status = result.exit_status
    except api.Interrupted as stop:
        result, status = stop.result, parameters.SIGNAL_STATUS_BASE + stop.signal_number
    say("\n" + result_text(result))
    sys.exit(status)


@_job
@click.argument("bitcode", type=_PATH, nargs=-1, required=True)
@click.option(
    "--report",
    "reports",
    type=_PATH,
    required=True,
    multiple=True,
    help="Text with reports of a sanitizer, gdb or Valgrind.",
)
def repro(bitcode: tuple[Path, ...], reports: tuple[Path, ...], **given: Any) -> None:
    """Find an input that has a reported crash. Exits with 1 if there is none yet.

    The program's arguments go after `--`, with @@ for the input file.
    """
    _run("repro", bitcode, reports, given)


@_job
@click.argument("bitcode", type=_PATH)
@click.option("--diff", type=_PATH, required=True, help="A unified or git diff; BITCODE has it.")
@click.option(
    "--before",
    type=_PATH,
    metavar="OLD.bc",
    help="The program without the diff. Default: compile it, with the diff reversed.",
)
@click.option(
    "--crash", "crashes", type=_PATH, multiple=True, help="An input that the diff should fix."
)
@click.option("--allow-untested", is_flag=True, help="Exit with 0 though no changed code ran.")
def patch(
    bitcode: Path,
    diff: Path,
    before: Path | None,
    crashes: tuple[Path, ...],
    allow_untested: bool,
    **given: Any,
) -> None:
    """Fuzz the code that a diff changes. Exits with 1 if it has a fault, and 4 if none of it ran.

    It stops at the first fault that is laid to the patch, unless --until is reached or never.

    The program's arguments go after `--`, with @@ for the input file.
    """
    _run(
        "patch", bitcode, diff, given, before=before, crashes=crashes, allow_untested=allow_untested
    )


@_job
@click.argument("bitcode", type=_PATH, nargs=-1, required=True)
@click.option(
    "--warnings",
    type=_PATH,
    required=True,
    multiple=True,
    help="A file or folder of an analyser's SARIF, plist, XML, JSON or text.",
)
def verify(bitcode: tuple[Path, ...], warnings: tuple[Path, ...], **given: Any) -> None:
    """Find inputs that prove an analyser's warnings, and write OUT/verdicts.sarif.

    The program's arguments go after `--`, with @@ for the input file.
    """
    _run("verify", bitcode, warnings, given)


@click.command()
@click.argument("out", type=_PATH, default=Options().out)
def report(out: Path) -> None:
    """Write OUT/report.html, of a running campaign too."""
    load_numpy_without_threads()
    from leofuzz import api

    say(f"Wrote {api.report(out)}")
