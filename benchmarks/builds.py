"""The builds of each program: bitcode for LeoFuzz, the judge, and the peers'."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.commands import Command, clean_environment, require, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.newer_aflpp import newer_tool
from benchmarks.recipes import Program
from benchmarks.workspace import Workspace

# These programs predate the errors that newer compilers make of old C, and C++17.
OLD_C = "-std=gnu99 -Wno-implicit-int -Wno-implicit-function-declaration"
OLD_CXX = "-std=gnu++14"

_HARNESSES = Path(__file__).resolve().parent / "harnesses"
_CONSTANTS = "compared-constants.txt"


@dataclass(frozen=True)
class Build:
    product: str
    cc: str
    cxx: str
    package: str
    flags: str
    env: tuple[tuple[str, str], ...] = ()
    has_dictionary: bool = False  # Of the program's compared constants, as LeoFuzz makes its own.
    has_libfuzzer: bool = True  # Without it, a harness gets a `main` that runs one file.
    by_newer_aflpp: bool = False


# The project's own optimisation stays: a user changes only the compiler's name.
BITCODE = Build("program.bc", "leofuzz-cc", "leofuzz-c++", "", "-O2")
JUDGE = Build(
    "judge", "clang-19", "clang++-19", "clang-19 libclang-rt-19-dev", "-g -O0 -fsanitize=address"
)
AFLPP = Build(
    "aflpp",
    "afl-clang-fast",
    "afl-clang-fast++",
    "afl++",
    "-g -O2",
    (("AFL_USE_ASAN", "1"),),
    has_dictionary=True,
)
AFLPP_CMPLOG = replace(AFLPP, product="aflpp-cmplog", env=(*AFLPP.env, ("AFL_LLVM_CMPLOG", "1")))
NEWER_AFLPP = replace(AFLPP, product="aflpp421", by_newer_aflpp=True)
# It only logs comparisons, beside the build above, so it is spared the sanitizer.
NEWER_AFLPP_CMPLOG = replace(
    NEWER_AFLPP, product="aflpp421-cmplog", env=(("AFL_LLVM_CMPLOG", "1"),), has_dictionary=False
)
LIBFUZZER = Build(
    "libfuzzer", JUDGE.cc, JUDGE.cxx, JUDGE.package, "-g -O2 -fsanitize=address,fuzzer-no-link"
)
# It goes on after a fault, to show an input's later ones.
RECOVERING = replace(JUDGE, product="recovering", flags=f"{JUDGE.flags} -fsanitize-recover=address")
# As those who report a crash have built the program.
GCC_ASAN = Build("gcc-asan", "gcc", "g++", "g++", "-g -O2 -fsanitize=address", has_libfuzzer=False)
CLANG_ASAN = replace(JUDGE, product="clang-asan", flags="-g -O2 -fsanitize=address")
PLAIN = replace(GCC_ASAN, product="plain", flags="-g -O2")
# They judge what AddressSanitizer cannot see, and go on after a fault.
MSAN = replace(
    JUDGE,
    product="msan",
    flags="-g -O0 -fsanitize=memory -fsanitize-recover=memory -fsanitize-memory-track-origins",
)
UBSAN = replace(JUDGE, product="ubsan", flags="-g -O0 -fsanitize=signed-integer-overflow,shift")
FOR_VALGRIND = replace(JUDGE, product="for-valgrind", flags="-gdwarf-4 -O0", has_libfuzzer=False)
BUILDS = (BITCODE, JUDGE, AFLPP, AFLPP_CMPLOG, LIBFUZZER)


def can_build(program: Program, build: Build) -> bool:
    return bool(program.recipe.harness) or build is not LIBFUZZER


def product_of(space: Workspace, build: Build) -> Path:
    return space.bitcode if build is BITCODE else space.root / build.product


def make_product(space: Workspace, build: Build) -> None:
    """The product appears only once it is whole, so its presence marks the step as done."""
    product = product_of(space, build)
    tree, log = space.tree(product), space.log(product.stem)
    partial = product.with_suffix(".partial")
    compile_tree(space, build)
    made = tree / (space.program.recipe.executable + product.suffix)
    if not made.exists():
        raise BenchmarkError(f"the build left no {made}. See {log} for the cause.")
    if (constants := tree / _CONSTANTS).exists():
        words = set(constants.read_bytes().splitlines(keepends=True))
        space.dictionary(build.product).write_bytes(b"".join(sorted(words)))
    shutil.copy(made, partial)
    partial.rename(product)


def _compiler(space: Workspace, build: Build, name: str) -> str:
    if build.by_newer_aflpp:
        return newer_tool(space.work, name)
    return space.command(name) if build is BITCODE else require(name, build.package)


def _environment(space: Workspace, build: Build) -> dict[str, str]:
    cc, cxx = (_compiler(space, build, name) for name in (build.cc, build.cxx))
    return clean_environment(
        {
            # Only CC reaches catdoc's link; only CFLAGS displaces autoconf's default of -O2.
            "CC": f"{cc} {build.flags}",
            "CXX": f"{cxx} {build.flags}",
            "CFLAGS": OLD_C,
            "CXXFLAGS": OLD_CXX,
            "ASAN_OPTIONS": "detect_leaks=0",  # A leak would fail one of configure's probes.
            **dict(build.env),
        }
    )


def compile_tree(space: Workspace, build: Build) -> list[float]:
    """Returns the seconds that each of the recipe's makes took."""
    product = product_of(space, build)
    tree, log = space.tree(product), space.log(product.stem)
    env, recipe = _environment(space, build), space.program.recipe
    log.unlink(missing_ok=True)
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(space.source, tree)  # Keeps times, so make does not run autotools again.
    if recipe.configure is not None:
        run_logged(["./configure", f"--prefix={space.prefix}", *recipe.configure], log, tree, env)
    if build.has_dictionary:  # Only now, or it would hold the constants of configure's probes.
        env["AFL_LLVM_DICT2FILE"] = str(tree / _CONSTANTS)
    make = require("make", "make")
    times_s = [run_logged([make, *arguments], log, tree, env) for arguments in recipe.makes]
    if recipe.harness:
        if not (tree / recipe.harness).exists():  # In the tree, its frames count as the program's.
            shutil.copy(_HARNESSES / recipe.harness, tree)
        inputs: Command = [recipe.harness, *sorted(tree.glob("*.o")), "-lm"]
        link: Command = [
            "-fsanitize=fuzzer" if build.has_libfuzzer else _HARNESSES / "run_file.c",
            "-I.",
            *recipe.flags,
            *inputs,
            "-o",
            recipe.executable,
        ]
        run_logged([*env["CC"].split(), *link], log, tree, env)
    return times_s
