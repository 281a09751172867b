"""The benchmark's programs: Debian 12 source packages built without their security fixes."""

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
    debian: Archive
    kept_patches: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    """How to build one executable. Paths are relative to the source tree."""

    configure: tuple[str, ...]
    makes: tuple[tuple[str, ...], ...]
    executable: str
    objects: tuple[str, ...]  # Glob patterns for everything that is linked into the executable.
    link_flags: tuple[str, ...]


@dataclass(frozen=True)
class Program:
    name: str
    source: Source
    recipe: Recipe
    args: tuple[str, ...]
    sites: tuple[Site, ...]
    guarded_lines: tuple[str, ...] = ()  # Touched by a fix, but with no known crash.

    @property
    def seeds(self) -> Path:
        return Path(__file__).resolve().parent / "seeds" / self.name

    @property
    def targets(self) -> tuple[str, ...]:
        return (*(site.target for site in self.sites), *self.guarded_lines)


XLS2CSV = Program(
    name="xls2csv",
    source=Source(
        package="catdoc",
        version="1:0.95-6~deb12u1",
        upstream=Archive(
            "catdoc_0.95.orig.tar.gz",
            "0d6ef66ff18d93915e62d77845194ba92bf49b60305c51f866a6f55421e37a79",
        ),
        debian=Archive(
            "catdoc_0.95-6~deb12u1.debian.tar.xz",
            "ae5c18a3be904ab23d5e7b30344d675b8a67ee5bba7223038cdd6f6ca4d9e226",
        ),
        kept_patches=("01-amd64_fixes.patch", "02-Makefile_fixes.patch"),
    ),
    recipe=Recipe(
        configure=("--disable-wordview",),
        # xls2csv reads its charset tables from the prefix on every run.
        makes=(("-C", "src", "xls2csv"), ("-C", "charsets", "install")),
        executable="src/xls2csv",
        objects=("src/*.o",),
        link_flags=("-lm",),
    ),
    args=("@@",),
    sites=(
        Site("ole.c:450", core=True),
        Site("xlsparse.c:493", core=True),
        Site("fileutil.c:124", core=True),
        Site("xlsparse.c:438", core=True),
        Site("numutils.c:15", "xlsparse.c:503", core=True),
        Site("numutils.c:22", "ole.c:254", core=True),
        Site("numutils.c:22", "ole.c:209", core=True),
        Site("numutils.c:23", "xlsparse.c:457", core=True),
        Site("numutils.c:22", "xlsparse.c:764"),
        Site("numutils.c:15", "xlsparse.c:243"),
        Site("xlsparse.c:202"),
    ),
)

SFCONVERT = Program(
    name="sfconvert",
    source=Source(
        package="audiofile",
        version="0.3.6-5+deb12u1",
        upstream=Archive(
            "audiofile_0.3.6.orig.tar.gz",
            "cdc60df19ab08bfe55344395739bb08f50fc15c92da3962fac334d3bff116965",
        ),
        debian=Archive(
            "audiofile_0.3.6-5+deb12u1.debian.tar.xz",
            "5b73f0250536ccded0d7530ecb7575387c306b9499aff2d56297abaa7a27d548",
        ),
        kept_patches=("01_gcc6.patch", "02_hurd.patch"),
    ),
    recipe=Recipe(
        configure=("--disable-shared", "--disable-docs", "--disable-examples", "--disable-flac"),
        makes=(("-C", "libaudiofile"), ("-C", "sfcommands", "sfconvert", "LIBS=-lstdc++ -lm")),
        executable="sfcommands/sfconvert",
        objects=("sfcommands/*.o", "libaudiofile/.libs/libaudiofile.a"),
        link_flags=("-lstdc++", "-lm"),
    ),
    # sfconvert unlinks its output on failure, so this must never be /dev/null.
    args=("@@", "out.aiff", "format", "aiff"),
    sites=(
        Site("IMA.cpp:144", core=True),
        Site("BlockCodec.cpp:50", core=True),
        Site("BlockCodec.cpp:74", core=True),
        Site("G711.cpp:42", core=True),
        Site("G711.cpp:54", core=True),
        Site("IMA.cpp:188"),
        Site("MSADPCM.cpp:369"),
        Site("SimpleModule.h:264"),
        Site("SimpleModule.h:268"),
    ),
    guarded_lines=(
        "WAVE.cpp:285",
        "ModuleState.cpp:78",
        "printinfo.c:134",
        "MSADPCM.cpp:115",
        "sfconvert.c:327",
    ),
)

PROGRAMS = {program.name: program for program in (XLS2CSV, SFCONVERT)}
