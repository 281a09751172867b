"""The program's variants, built from BUILD's bitcode when they are missing or out of date.

A file's name holds a digest of all that went into it, LeoFuzz's own pass and runtime included. So
a BUILD from an older release gets new executables, and new targets rebuild only `fuzz`. Objects
come from the store if it has them. Linking is always done anew, with today's libraries.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build.compiling import Compiler
from leofuzz._build.probe_orders import probe_count, probe_orders
from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._files import replacing
from leofuzz._listener import Listener
from leofuzz._resources import TRACER, source_digest
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.plan import OBJECT_FOLDER, Plan
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import open_store

FOLDER = "bin"
_SANITISE = "-fsanitize=address"
_RUNTIME_SOURCES = ("runtime", "mutation", "interceptors")

# Unrolled and vectorised loops multiply the edges, and the sanitizer's checks keep them slow.
_OPTIMISE = ("-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize")


@dataclass(frozen=True)
class Executables:
    fuzz: Path  # optimised, with coverage, probes and the runtime
    compare: Path  # logs comparisons; never sanitised
    confirm: Path  # an ordinary sanitised program at -O0, so every line is kept
    trace: Path | None  # for the solver; None if it cannot be built


def _link_failure(message: str) -> InputError:
    symbols = re.findall(r"undefined (?:reference to `(.+)'|symbol: (.+))", message)
    names = list(dict.fromkeys(gnu or lld for gnu, lld in symbols))
    if not names:
        return InputError(
            f"the program does not link:\n{message[-2000:].strip()}\n"
            "Check the flags after `--`, or a job's --link."
        )
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return InputError(
        f"the program has undefined symbols: {', '.join(names[:20])}{more}. Pass their library "
        "after `--`, as in `leofuzz static P.bc --targets FILE -- -lz`, or with a job's --link. Or "
        "join their bitcode to the program with `llvm-link`. If only dead code uses them, pass "
        "-Wl,--unresolved-symbols=ignore-all."
    )


@dataclass(frozen=True)
class Variant:
    job: str  # of the pass
    task: str  # as the user is told
    compile_flags: tuple[str, ...]
    link_flags: Callable[[Toolchain], Sequence[str | Path]]
    sources: tuple[str, ...] = ()  # the wheel's folders that are linked in
    orders: str = ""  # the pass reads these from LEOFUZZ_PASS_FILE
    probe_count: int = 0
    in_units: bool = False
    takes_added_checks: bool = False  # the plan's are then its orders


# It holds no targets: each request names its own. The pass promotes variables to registers itself,
# and more optimisation would take longer than the few runs of this executable could repay.
TRACING = Variant(
    "trace",
    "Compiling the program for the solver",
    ("-O0",),
    lambda toolchain: cache.compiled(toolchain, TRACER).link_flags,
    (TRACER,),
)


def _interceptor_flags(toolchain: Toolchain, *, sanitizer: bool) -> list[str | Path]:
    """They displace the sanitizer's weak functions, but not the program's, which come first."""
    interceptors = cache.compiled(toolchain, "interceptors", f"-DLF_SANITIZER={int(sanitizer)}")
    return [*interceptors.link_flags, "-Wl,--allow-multiple-definition"]


CONFIRMING = Variant(
    "confirm",
    "Compiling the program for confirming crashes",
    ("-O0", _SANITISE),
    lambda toolchain: [
        _SANITISE,
        *cache.compiled(toolchain, "leaks").link_flags,
        *_interceptor_flags(toolchain, sanitizer=True),
    ],
    ("leaks", "interceptors"),
)
ARITHMETIC = replace(
    CONFIRMING,
    job="arithmetic",
    task="Compiling the program for confirming overflows and shifts",
    takes_added_checks=True,
)
UNINITIALISED = Variant(
    "uninitialised",
    "Compiling the program with MemorySanitizer",
    ("-O0", "-fsanitize=memory", "-fsanitize-recover=memory", "-fsanitize-memory-track-origins=1"),
    lambda toolchain: ["-fsanitize=memory", *cache.compiled(toolchain, "uninitialised").link_flags],
    ("uninitialised",),
    takes_added_checks=True,
)


def _runtime_flags(toolchain: Toolchain, *, sanitizer: bool) -> list[str | Path]:
    flags = cache.runtime(toolchain, sanitizer=sanitizer).link_flags
    flags += cache.compiled(toolchain, "mutation").link_flags
    flags += _interceptor_flags(toolchain, sanitizer=sanitizer)
    if sanitizer and (library := toolchain.sanitizer_library):
        flags += [_SANITISE, "-shared-libasan", "-Xlinker", f"-rpath={library.parent}"]
    return flags


COMPARING = Variant(
    "compare",
    "Compiling the program for comparison feedback",
    ("-O0",),
    partial(_runtime_flags, sanitizer=False),
    _RUNTIME_SOURCES,
)


def fuzzing_variant(plan: Plan, distance_map: DistanceMap | None = None) -> Variant:
    return Variant(
        "fuzz",
        "Compiling the program for fuzzing",
        (*_OPTIMISE, _SANITISE) if plan.sanitizer else _OPTIMISE,
        partial(_runtime_flags, sanitizer=plan.sanitizer),
        _RUNTIME_SOURCES,
        probe_orders(plan, distance_map),
        probe_count(plan, distance_map),
        plan.in_units,
    )


def _condition_flags(toolchain: Toolchain, variant: Variant) -> list[str | Path]:
    sanitizer, reports = _SANITISE in variant.compile_flags, variant is CONFIRMING
    settings = f"-DLF_SANITIZER={int(sanitizer)}", f"-DLF_REPORTS={int(reports)}"
    return cache.compiled(toolchain, "conditions", *settings).link_flags


@dataclass(frozen=True)
class Builder:
    folder: Path
    plan: Plan
    toolchain: Toolchain
    listener: Listener

    def path(self, variant: Variant) -> Path:
        plan, toolchain = self.plan, self.toolchain
        digest = digest_of(
            (plan.bitcode_digest, plan.link_digest, str(toolchain.bin_folder), toolchain.version),
            source_digest("llvm_pass", "include", "harness", "loader", *variant.sources),
            source_digest("conditions") if plan.has_conditions else "",
            (variant.compile_flags, self._orders(variant), variant.in_units, self._checks(variant)),
        )
        return self.folder.absolute() / FOLDER / f"{variant.job}-{digest}"

    def ensure(self, variant: Variant) -> Path:
        if not (path := self.path(variant)).exists():
            path.parent.mkdir(exist_ok=True)
            with self._compiler(variant) as compiler, self.listener.busy(variant.task):
                self._link(variant, self._objects(variant, compiler), path)
        return path

    def store_untouched_units(self) -> None:
        """As they are without this plan's probes, which is how other targets will want them."""
        bare = replace(self.plan, steps=(), targets=(), kept=(), added_checks=())
        variant = fuzzing_variant(bare)
        with self._compiler(variant) as compiler:
            if compiler.store.limit_bytes and (
                units := compiler.split(self._bitcode, variant.orders)
            ):
                for unit in units.bitcodes:
                    compiler.compile_unit(unit)

    @property
    def _bitcode(self) -> Path:
        return self.folder.absolute() / self.plan.bitcode_name

    def _orders(self, variant: Variant) -> str:
        checks = self.plan.added_checks if variant.takes_added_checks else ()
        return variant.orders + "".join(f"{check.order}\n" for check in checks)

    def _checks(self, variant: Variant) -> dict[str, str]:
        """Which of UBSan's end a run. The confirming executable is told that when it runs."""
        if variant is CONFIRMING:
            return {}
        return {
            "LEOFUZZ_PASS_TOLERATED": "\n".join(self.plan.tolerated_checks),
            "LEOFUZZ_PASS_UNSIGNED": str(int(self.plan.wants_unsigned_overflow)),
        }

    @contextmanager
    def _compiler(self, variant: Variant) -> Iterator[Compiler]:
        plugin = cache.pass_plugin(self.toolchain, self.listener)
        settings = {
            "LEOFUZZ_PASS_SANITIZER": str(int(_SANITISE in variant.compile_flags)),
            **self._checks(variant),
        }
        with open_store() as store, TemporaryDirectory(prefix="leofuzz-") as work:
            yield Compiler(
                self.toolchain, plugin, variant.compile_flags, settings, store, Path(work)
            )

    def _objects(self, variant: Variant, compiler: Compiler) -> list[Path]:
        if variant.in_units and (units := compiler.split(self._bitcode, variant.orders)):
            return compiler.compile_units(units, variant.probe_count)
        return [compiler.compile(self._bitcode, self.plan.name, variant.job, self._orders(variant))]

    def _link(self, variant: Variant, objects: Sequence[Path], output: Path) -> None:
        flags = [*objects, *variant.link_flags(self.toolchain)]
        if self.plan.is_harness:
            flags += cache.compiled(self.toolchain, "harness").link_flags
        if self.plan.has_plugins:
            flags += cache.compiled(self.toolchain, "loader").link_flags
        if self.plan.has_conditions:
            flags += _condition_flags(self.toolchain, variant)
        flags += [
            self.folder.absolute() / flag if flag.startswith(f"{OBJECT_FOLDER}/") else flag
            for flag in self.plan.link_flags
        ]
        with replacing(output) as draft:
            driver = "clang++" if self.plan.is_cxx else "clang"
            done = self.toolchain.run(driver, [*flags, "-lm", "-o", draft])
            if done.returncode != 0:
                raise _link_failure(done.stderr)
