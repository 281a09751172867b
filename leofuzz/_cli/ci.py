"""The command `ci`."""

import sys
from pathlib import Path
from typing import Any

import click

from leofuzz._cli import parameters
from leofuzz._cli.campaign_options import options_of
from leofuzz._cli.jobs import job_options
from leofuzz._cli.terminal import say
from leofuzz._errors import InputError
from leofuzz._threads import load_numpy_without_threads

_PATH = click.Path(path_type=Path)
_PROGRAMS = "leofuzz.programs"


def _default(option: click.Parameter, value: object, settings: Path) -> object:
    """As the command line would give it."""
    values = value if isinstance(value, list) else [value]
    is_flag = isinstance(option, click.Option) and option.is_flag
    kind = bool if is_flag else str | int | float
    is_fit = all(isinstance(v, kind) and isinstance(v, bool) == is_flag for v in values)
    if not is_fit or (isinstance(value, list) and not option.multiple):
        wanted = "true or false" if is_flag else "text in quotes, or a number"
        raise InputError(f"{settings}: {max(option.opts, key=len)[2:]} takes {wanted}. Mend it.")
    if is_flag:
        return value
    is_path = isinstance(option.type, click.Path)
    texts = [str(settings.parent / str(each) if is_path else each) for each in values]
    return texts if option.multiple else texts[0]


def _read_settings(context: click.Context, own: click.Parameter, given: Path | None) -> None:
    from leofuzz._ci.settings import find_settings, read_settings

    if not (path := given or find_settings()):
        return
    settings, defaults = read_settings(path), {}
    options = {n[2:]: p for p in context.command.params for n in p.opts if n[1] == "-" and p != own}
    for key, value in settings.flags.items():
        if not (option := options.get(key.replace("_", "-"))):
            raise InputError(f"{path}: {key} is no long flag of `ci`. See `leofuzz ci --help`.")
        defaults[str(option.name)] = _default(option, value, path)
    context.default_map, context.meta[_PROGRAMS] = defaults, settings.programs


@click.command()
@click.option("--base", required=True, metavar="REF", help="What the change is to be merged into.")
@click.option(
    "--build", required=True, metavar="COMMAND", help="An OSS-Fuzz build.sh, or a shell command."
)
@click.option(
    "--settings",
    "settings_file",
    type=_PATH,
    is_eager=True,
    expose_value=False,
    callback=_read_settings,
    help="Flags, and programs' arguments. Default: leofuzz.toml.",
)
@click.option("--corpus", type=_PATH, metavar="DIR", help="Carries inputs from run to run.")
@click.option("--project", metavar="NAME", help="The checkout's folder in $SRC.")
@click.option("--allow-untested", is_flag=True, help="Exit with 0 though no changed code ran.")
def ci(
    base: str,
    build: str,
    corpus: Path | None,
    project: str | None,
    allow_untested: bool,
    **given: Any,
) -> None:
    """Build a git checkout and its base, and fuzz the change with every program that has it.

    Exits with 1 if the change adds a fault, and 4 if none of it ran. -V is for all programs.
    """
    load_numpy_without_threads()
    from leofuzz import api
    from leofuzz._cli import github
    from leofuzz._cli.plain import PlainDisplay
    from leofuzz._cli.verdicts import JobListener, result_text

    display = PlainDisplay()
    try:
        result = api.ci(
            base,
            build,
            options_of(link_flags=given.pop("link") or (), **given),
            programs=click.get_current_context().meta.get(_PROGRAMS, ()),
            corpus=corpus,
            project=project,
            allow_untested=allow_untested,
            listener=JobListener(display),
        )
        status = result.exit_status
    except api.Interrupted as stop:
        result, status = stop.result, parameters.SIGNAL_STATUS_BASE + stop.signal_number
    finally:
        display.close()
    github.publish(result)
    say("\n" + result_text(result))
    sys.exit(status)


ci.params += [each for each in job_options() if each.name != "corpora"]
