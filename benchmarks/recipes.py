"""How a benchmark program is described: its source, its build and its known crashes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Site:
    """Where a known crash has its first frame in the program, as `file:line`.

    A small helper crashes for many callers' reasons, so there `caller` is part of the site.
    Core sites are those that AFL++ usually finds within five minutes.
    """

    line: str
    caller: str | None = None
    core: bool = False

    @property
    def name(self) -> str:
        return f"{self.line} from {self.caller}" if self.caller else self.line

    @property
    def target(self) -> str:
        return self.caller or self.line


@dataclass(frozen=True)
class Archive:
    name: str
    sha256: str


@dataclass(frozen=True)
class Source:
    package: str
    version: str
    upstream: Archive
    debian: Archive | None
    kept_patches: tuple[str, ...]
    suite: str | None = None  # Debian's name for a release other than this machine's.

    @property
    def archives(self) -> tuple[Archive, ...]:
        return (self.upstream, self.debian) if self.debian else (self.upstream,)


@dataclass(frozen=True)
class Recipe:
    """How to build one executable. Paths are relative to the source tree."""

    configure: tuple[str, ...] | None
    makes: tuple[tuple[str, ...], ...]
    executable: str
    needs_autoreconf: bool = False
    harness: str | None = None  # A libFuzzer harness: in the tree, or else in harnesses/.
    flags: tuple[str, ...] = ()  # For the harness.


@dataclass(frozen=True)
class Program:
    name: str
    source: Source | None  # None: the benchmark writes it.
    recipe: Recipe
    args: tuple[str, ...]
    sites: tuple[Site, ...]
    guarded_lines: tuple[str, ...] = ()  # Touched by a fix, but with no known crash.
    seed_folder: str | None = None  # In seeds/, if not the program's name.
    source_seeds: tuple[str, ...] = ()  # Files of its source, in place of a folder in seeds/.
    reads_text: bool = False
    report_folder: Path | None = None  # With a sanitizer's report for each site.

    @property
    def seeds(self) -> Path:
        return Path(__file__).resolve().parent / "seeds" / (self.seed_folder or self.name)

    @property
    def reports(self) -> tuple[Path, ...]:
        return tuple(sorted(self.report_folder.iterdir())) if self.report_folder else ()

    @property
    def targets(self) -> tuple[str, ...]:
        return (*(site.target for site in self.sites), *self.guarded_lines)
