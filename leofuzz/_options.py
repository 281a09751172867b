"""What the user asks of a campaign: one record, from the command line down to the engine."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leofuzz._errors import InputError

DEFAULT_TIME_LIMIT_MS = 1000
DEFAULT_MEMORY_LIMIT_MB = 1024
LONGEST_INPUT_LIMIT = 64 << 20
_POSITIVE = (
    *("time_s", "execs", "time_limit_ms", "memory_limit_mb", "longest_input_bytes"),
    *("jobs", "ray_workers"),
)
_PATH_LISTS = ("dictionaries", "corpora", "allow_write")


class Until(StrEnum):
    TRIGGERED = "triggered"
    REACHED = "reached"
    NEVER = "never"


class ExecutorKind(StrEnum):
    AUTO = "auto"
    IN_PROCESS = "in-process"
    FORK = "fork"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of the command line; docs/api.md has their names.

    Where one is None, a resumed campaign keeps its earlier value.
    """

    out: Path = Path("leofuzz-out")
    arguments: tuple[str, ...] | None = None
    seeds: Path | None = None
    dictionaries: tuple[Path, ...] = ()
    generator: Path | None = None
    time_s: float | None = 600  # of this command, not of the whole campaign
    execs: int | None = None  # likewise
    until: Until = Until.TRIGGERED
    random_seed: int | None = None
    time_limit_ms: int | None = None
    memory_limit_mb: int | None = None
    extension: str | None = None
    longest_input_bytes: int = 1 << 20
    strategy: str | None = None
    executor: ExecutorKind = ExecutorKind.AUTO
    compare: bool = True
    concolic: bool = True
    deterministic: bool = False
    program_tokens: bool = True
    no_mes: bool = False
    no_cee: bool = False
    settings: tuple[tuple[str, float], ...] = ()  # of the strategy
    crashes_only: bool = False  # no findings for hangs and memory exhaustion
    leaks: bool = True  # whether a patch is blamed for them
    uninitialised: bool = True  # likewise, for such reads
    minimise: bool = True
    jobs: int = 1  # workers on this machine
    ray: str | None = None  # a cluster's address
    ray_workers: int | None = None  # None: one for each of its CPUs
    corpora: tuple[Path, ...] = ()  # libFuzzer's
    allow_write: tuple[Path, ...] = ()
    allow_tcp: bool = False
    fixed_args: bool = False  # try no arguments but these
    link_flags: tuple[str, ...] = ()  # of a job, which builds the program itself

    def __post_init__(self) -> None:
        self._check()
        for name, value in self._typed().items():
            object.__setattr__(self, name, value)

    def _check(self) -> None:
        for name in ("arguments", "link_flags", *_PATH_LISTS):
            if isinstance(getattr(self, name), str | Path):
                raise InputError(f"{name} takes a tuple. Write it as ({getattr(self, name)!r},).")
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} cannot be {value}. Give a number above 0.")
        if self.longest_input_bytes > LONGEST_INPUT_LIMIT:
            raise InputError(f"longest_input_bytes has a limit of {LONGEST_INPUT_LIMIT}. Lower it.")

    def _typed(self) -> dict[str, object]:
        """A script may well give text for a path or a choice, and a list for a tuple."""
        try:
            choices = {"until": Until(self.until), "executor": ExecutorKind(self.executor)}
        except ValueError as error:
            raise InputError(f"{error}. See `leofuzz fuzz --help` for the choices.") from None
        return {
            **choices,
            **{name: tuple(map(Path, getattr(self, name))) for name in _PATH_LISTS},
            "out": Path(self.out),
            "seeds": Path(self.seeds) if self.seeds else None,
            "generator": Path(self.generator) if self.generator else None,
            "arguments": None if self.arguments is None else tuple(map(str, self.arguments)),
            "link_flags": tuple(self.link_flags),
        }
