"""What the user asks of a job."""

from dataclasses import dataclass, fields
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._options import (
    LONGEST_INPUT_LIMIT,
    ExecutorKind,
    FuzzOptions,
    SearchOptions,
    Until,
)

_POSITIVE = (
    *("time_s", "execs", "time_limit_ms", "memory_limit_mb", "longest_input_bytes"),
    *("jobs", "ray_workers"),
)
_PATH_LISTS = ("dictionaries", "corpora", "allow_write")


@dataclass(frozen=True, kw_only=True)
class Options(SearchOptions):
    """The options of the command line; docs/api.md has their names."""

    time_s: float | None = 600
    link_flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("arguments", "link_flags", *_PATH_LISTS):
            if isinstance(getattr(self, name), str | Path):
                raise InputError(f"{name} takes a tuple. Write it as ({getattr(self, name)!r},).")
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} cannot be {value}. Give a number above 0.")
        if self.longest_input_bytes > LONGEST_INPUT_LIMIT:
            raise InputError(f"longest_input_bytes has a limit of {LONGEST_INPUT_LIMIT}. Lower it.")


def fuzz_options(options: Options, first_seeds: tuple[Path, ...] = ()) -> FuzzOptions:
    """Also takes text for a path or a choice, as a script may well give."""
    values = {each.name: getattr(options, each.name) for each in fields(SearchOptions)}
    try:
        values |= {"until": Until(options.until), "executor": ExecutorKind(options.executor)}
    except ValueError as error:
        raise InputError(f"{error}. See `leofuzz fuzz --help` for the choices.") from None
    values |= {
        "out": Path(options.out),
        "seeds": Path(options.seeds) if options.seeds else None,
        **{name: tuple(map(Path, values[name])) for name in _PATH_LISTS},
        "arguments": None if options.arguments is None else tuple(map(str, options.arguments)),
    }
    return FuzzOptions(**values, build=Path(options.out, "build"), first_seeds=first_seeds)
