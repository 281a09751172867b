"""The program's variants, built from BUILD's bitcode when they are missing or out of date.

A file's name holds a digest of all that went into it, LeoFuzz's own pass and runtime included. So
a BUILD from an older release gets new executables, and new targets rebuild only `fuzz`.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._digests import digest_of
from leofuzz._errors import InputError, LeoFuzzError
from leofuzz._files import replacing
from leofuzz._listener import Listener
from leofuzz._resources import TRACER, source_digest
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.plan import OBJECT_FOLDER, Form, Plan
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain

FOLDER = "bin"
_SANITISE = "-fsanitize=address"
_WATCHED_GUARDS = 8  # of a step, the last ones; a guess
_RUNTIME_SOURCES = ("runtime", "mutation")

# Unrolled and vectorised loops multiply the edges, and the sanitizer's checks keep them slow.
_OPTIMISE = ("-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize")


@dataclass(frozen=True)
class Executables:
    fuzz: Path  # optimised, with coverage, probes and the runtime
    compare: Path  # logs comparisons; never sanitised
    confirm: Path  # an ordinary sanitised program at -O0, so every line is kept
    trace: Path | None  # for the solver; None if it cannot be built


def _watch_orders(plan: Plan) -> Iterator[str]:
    links: set[tuple[int, int]] = set()
    # Of the targets that share a line, the narrowest comes last and gets it.
    for target in sorted(plan.targets, key=lambda each: -len(each.crash_lines)):
        if target.sequences:
            probes = target.sequences[Form.ICFG].probes
            yield from (f"watch {probes[-1]} {target.file} {line}" for line in target.crash_lines)
            links.update(pairwise(probes), pairwise(target.route.probes if target.route else ()))
    guards = {(at, b) for at, goal in links for b in plan.steps[goal].guards[-_WATCHED_GUARDS:]}
    yield from (f"guard {probe} {block}" for probe, block in sorted(guards))


def _probe_orders(plan: Plan, distance_map: DistanceMap | None) -> str:
    """In the form that llvm_pass/probes.cpp reads."""
    blocks = distance_map.blocks if distance_map else ()
    orders = [f"count {len(plan.steps) + len(blocks)}"]
    orders += [f"block {probe} {block}" for probe, block in enumerate(blocks, len(plan.steps))]
    orders += [f"end {block}" for block in (distance_map.ends if distance_map else ())]
    # A route's later steps come first, so that one pass of a line advances it by one step.
    for probe, step in reversed(list(enumerate(plan.steps))):
        if step.after is not None:
            orders.append(f"after {probe} {step.after}")
        if step.block is not None:
            orders.append(f"block {probe} {step.block}")
        orders += [f"line {probe} {block} {file} {line}" for block, file, line in step.line_copies]
    orders += [f"keep {t.file} {line}" for t in plan.targets for line in t.crash_lines]
    orders += [f"keep {spot.file} {line}" for spot in plan.kept for line in spot.lines]
    orders += _watch_orders(plan)
    orders += [f"dormant {entry}" for entry in plan.dormant]
    return "\n".join(orders) + "\n"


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


# It holds no targets: each request names its own. The pass promotes variables to registers itself,
# and more optimisation would take longer than the few runs of this executable could repay.
TRACING = Variant(
    "trace",
    "Compiling the program for the solver",
    ("-O0",),
    lambda toolchain: cache.compiled(toolchain, TRACER).link_flags,
    (TRACER,),
)


CONFIRMING = Variant(
    "confirm",
    "Compiling the program for confirming crashes",
    ("-O0", _SANITISE),
    lambda _: [_SANITISE],
)


def _runtime_flags(toolchain: Toolchain, *, sanitizer: bool) -> list[str | Path]:
    flags = cache.runtime(toolchain, sanitizer=sanitizer).link_flags
    flags += cache.compiled(toolchain, "mutation").link_flags
    if sanitizer and (library := toolchain.sanitizer_library):
        flags += [_SANITISE, "-shared-libasan", "-Xlinker", f"-rpath={library.parent}"]
    return flags


def _variants(plan: Plan, distance_map: DistanceMap | None) -> list[Variant]:
    """The slowest to build comes first."""
    return [
        Variant(
            "fuzz",
            "Compiling the program for fuzzing",
            (*_OPTIMISE, _SANITISE) if plan.sanitizer else _OPTIMISE,
            partial(_runtime_flags, sanitizer=plan.sanitizer),
            _RUNTIME_SOURCES,
            _probe_orders(plan, distance_map),
        ),
        CONFIRMING,
        Variant(
            "compare",
            "Compiling the program for comparison feedback",
            ("-O0",),
            partial(_runtime_flags, sanitizer=False),
            _RUNTIME_SOURCES,
        ),
    ]


@dataclass(frozen=True)
class Builder:
    folder: Path
    plan: Plan
    toolchain: Toolchain
    listener: Listener

    def ensure(self, variant: Variant) -> Path:
        plan, toolchain = self.plan, self.toolchain
        digest = digest_of(
            (plan.bitcode_digest, plan.link_digest, str(toolchain.bin_folder), toolchain.version),
            source_digest("llvm_pass", "include", "harness", "temporary", *variant.sources),
            (variant.compile_flags, variant.orders, self._tolerated(variant)),
        )
        path = self.folder.absolute() / FOLDER / f"{variant.job}-{digest}"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            plugin = cache.pass_plugin(toolchain, self.listener)
            with self.listener.busy(variant.task), TemporaryDirectory(prefix="leofuzz-") as work:
                self._link(variant, self._compile(variant, plugin, Path(work)), path)
        return path

    def _tolerated(self, variant: Variant) -> str:
        return "" if variant is CONFIRMING else "\n".join(self.plan.tolerated_checks)

    def _compile(self, variant: Variant, plugin: Path, work: Path) -> Path:
        orders, object_file = work / "orders.txt", work / f"{self.plan.name}.o"
        orders.write_text(variant.orders)
        flags = ["-c", "-w", "-fPIE", f"-fpass-plugin={plugin}", *variant.compile_flags]
        bitcode = self.folder.absolute() / self.plan.bitcode_name
        self.toolchain.require(
            "clang",
            [*flags, "-x", "ir", bitcode, "-o", object_file],
            {
                "LEOFUZZ_PASS_JOB": variant.job,
                "LEOFUZZ_PASS_FILE": str(orders),
                "LEOFUZZ_PASS_SANITIZER": str(int(_SANITISE in variant.compile_flags)),
                "LEOFUZZ_PASS_TOLERATED": self._tolerated(variant),
            },
        )
        return object_file

    def _link(self, variant: Variant, object_file: Path, output: Path) -> None:
        flags = [*variant.link_flags(self.toolchain), object_file]
        flags += cache.compiled(self.toolchain, "temporary").link_flags
        if self.plan.is_harness:
            flags += cache.compiled(self.toolchain, "harness").link_flags
        flags += [
            self.folder.absolute() / flag if flag.startswith(f"{OBJECT_FOLDER}/") else flag
            for flag in self.plan.link_flags
        ]
        with replacing(output) as draft:
            driver = "clang++" if self.plan.is_cxx else "clang"
            done = self.toolchain.run(driver, [*flags, "-lm", "-o", draft])
            if done.returncode != 0:
                raise _link_failure(done.stderr)


def ensure_executables(
    folder: Path,
    plan: Plan,
    toolchain: Toolchain,
    listener: Listener,
    distance_map: DistanceMap | None = None,
) -> Executables:
    builder = Builder(folder, plan, toolchain, listener)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        work = {
            each.job: pool.submit(builder.ensure, each) for each in _variants(plan, distance_map)
        }
        tracing = pool.submit(builder.ensure, TRACING)
        paths = {job: future.result() for job, future in work.items()}
        try:
            return Executables(**paths, trace=tracing.result())
        except LeoFuzzError as error:
            listener.warn(f"going on without the solver, whose build failed: {error}")
            return Executables(**paths, trace=None)
