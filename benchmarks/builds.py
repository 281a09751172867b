"""The builds of each program: bitcode for LeoFuzz, the judge, and AFL++'s two."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import clean_environment, require, run_logged
from benchmarks.workspace import Workspace

# These programs predate the errors that newer compilers make of old C, and C++17.
OLD_C = "-std=gnu99 -Wno-implicit-int -Wno-implicit-function-declaration"
OLD_CXX = "-std=gnu++14"


@dataclass(frozen=True)
class Build:
    product: str
    cc: str
    cxx: str
    package: str
    flags: str
    env: tuple[tuple[str, str], ...] = ()


BITCODE = Build(
    "program.bc",
    "clang-19",
    "clang++-19",
    "clang-19 lld-19 llvm-19",
    "-g -O0 -flto -fuse-ld=lld",
    (("AR", "llvm-ar-19"), ("RANLIB", "llvm-ranlib-19"), ("NM", "llvm-nm-19")),
)
JUDGE = Build(
    "judge", "clang-19", "clang++-19", "clang-19 libclang-rt-19-dev", "-g -O0 -fsanitize=address"
)
AFLPP = Build(
    "aflpp", "afl-clang-fast", "afl-clang-fast++", "afl++", "-g -O1", (("AFL_USE_ASAN", "1"),)
)
AFLPP_CMPLOG = Build(
    "aflpp-cmplog",
    AFLPP.cc,
    AFLPP.cxx,
    AFLPP.package,
    AFLPP.flags,
    (*AFLPP.env, ("AFL_LLVM_CMPLOG", "1")),
)
BUILDS = (BITCODE, JUDGE, AFLPP, AFLPP_CMPLOG)


def make_product(space: Workspace, build: Build) -> None:
    """The product appears only once it is whole, so its presence marks the step as done."""
    product = space.root / build.product
    tree, log = space.tree(product), space.log(product.stem)
    partial = product.with_suffix(".partial")
    log.unlink(missing_ok=True)
    _compile(space, build, tree, log)
    recipe = space.program.recipe
    if build is BITCODE:
        objects = [path for pattern in recipe.objects for path in sorted(tree.glob(pattern))]
        run_logged([require("llvm-link-19", "llvm-19"), *objects, "-o", partial], log, tree)
    else:
        shutil.copy(tree / recipe.executable, partial)
    partial.rename(product)


def _compile(space: Workspace, build: Build, tree: Path, log: Path) -> None:
    require(build.cc, build.package)
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(space.source, tree)  # Keeps times, so make does not run autotools again.
    env = clean_environment(
        {
            # Only CC reaches catdoc's link; only CFLAGS displaces autoconf's default of -O2.
            "CC": f"{build.cc} {build.flags}",
            "CXX": f"{build.cxx} {build.flags}",
            "CFLAGS": OLD_C,
            "CXXFLAGS": OLD_CXX,
            "ASAN_OPTIONS": "detect_leaks=0",  # A leak would fail one of configure's probes.
            **dict(build.env),
        }
    )
    recipe = space.program.recipe
    run_logged(["./configure", f"--prefix={space.prefix}", *recipe.configure], log, tree, env)
    for arguments in recipe.makes:
        run_logged([require("make", "make"), *arguments], log, tree, env)
