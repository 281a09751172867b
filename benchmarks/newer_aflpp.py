"""AFL++ 4.21c, built on LLVM 19 from Debian 13's source package."""

from pathlib import Path

from benchmarks.commands import clean_environment, require, run_logged
from benchmarks.recipes import Archive, Program, Recipe, Source
from benchmarks.sources import fetch_source
from benchmarks.workspace import Workspace

_PASSES = (
    *("SanitizerCoveragePCGUARD.so", "afl-llvm-dict2file.so", "split-switches-pass.so"),
    *(f"cmplog-{part}-pass.so" for part in ("routines", "instructions", "switches")),
)
_AFLPP = Program(
    name="aflplusplus-4.21c",
    source=Source(
        package="aflplusplus",
        version="4.21c-5",
        upstream=Archive(
            "aflplusplus_4.21c.orig.tar.gz",
            "11f7c77d37cff6e7f65ac7cc55bab7901e0c6208e845a38764394d04ed567b30",
        ),
        debian=None,  # Its patches are for its tests, its installation and Python 3.13.
        kept_patches=(),
        suite="trixie",
    ),
    recipe=Recipe(
        configure=None,
        makes=(
            ("PERFORMANCE=1", "NO_PYTHON=1", "afl-fuzz", "afl-showmap"),
            ("-f", "GNUmakefile.llvm", "afl-cc", "afl-compiler-rt.o", *_PASSES),
            ("-C", "utils/aflpp_driver", "libAFLDriver.a"),
        ),
        executable="afl-fuzz",
    ),
    args=(),
    sites=(),
)


def newer_tool(work: Path, name: str) -> str:
    """The path of one of its commands. They are built at the first call."""
    space = Workspace(work, _AFLPP)
    if not (done := space.root / "built").exists():
        print(f"{_AFLPP.name}: building", flush=True)
        fetch_source(space)
        env = clean_environment({"LLVM_CONFIG": require("llvm-config-19", "llvm-19-dev")})
        for arguments in _AFLPP.recipe.makes:
            run_logged([require("make", "make"), *arguments], space.log("make"), space.source, env)
        done.touch()
    return str(space.source / name)
