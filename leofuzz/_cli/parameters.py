"""Kinds of command-line values, and commands that take other programs' arguments after `--`."""

import re
import shlex
from enum import StrEnum

import click

SIGNAL_STATUS_BASE = 128
_PASSED_ON = "leofuzz.passed_on"
_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class PassingCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[_PASSED_ON] = args[:split], tuple(args[split + 1 :])
        if any("@@" in argument for argument in args):
            raise click.UsageError("The program's arguments go after `--`, as in `-- @@`.", ctx)
        return super().parse_args(ctx, args)


def passed_on() -> tuple[str, ...] | None:
    """What followed `--`; None if there was none."""
    arguments: tuple[str, ...] | None = click.get_current_context().meta.get(_PASSED_ON)
    return arguments


def choice(values: type[StrEnum]) -> click.Choice[str]:
    return click.Choice([value.value for value in values])


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+) ?([smhd]?)", text.strip().lower())
    if not match or float(match[1]) == 0:
        raise click.BadParameter(f"{text!r} is no time. Write 90, 90s, 10m or 2h.")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]


def milliseconds(text: str) -> int:
    match = re.fullmatch(r"(\d{1,8})\+?", text)  # afl-fuzz users add a plus
    if not match or int(match[1]) == 0:
        raise click.BadParameter(f"{text!r} is no number of milliseconds. Write, say, 1000.")
    return int(match[1])


def megabytes(text: str) -> int:
    most = 1 << 20  # what `none` stands for
    match = re.fullmatch(r"(\d{1,9})([mg]?)b?", text.lower())
    if text.lower() in ("none", "0"):
        return most
    if not match or int(match[1]) == 0:
        raise click.BadParameter(f"{text!r} is no number of megabytes. Write 256, 2G or none.")
    return min(int(match[1]) * (1024 if match[2] == "g" else 1), most)


def extension(text: str) -> str:
    if not re.fullmatch(r"\.?[^/\0]{1,32}", text) or text == ".":
        raise click.BadParameter(f"{text!r} is no file extension. Write, say, png.")
    return text.removeprefix(".")


def words(text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError:
        raise click.BadParameter(f"{text!r} has an open quote. Close it.") from None


def setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise click.BadParameter(f"{text!r} is no NAME=NUMBER. Write, say, th0=2000.") from None
