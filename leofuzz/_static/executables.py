"""The program's variants, built from BUILD's bitcode when they are missing or out of date.

A file's name holds a digest of all that went into it, LeoFuzz's own pass and runtime included. So
a BUILD from an older release gets new executables, and new targets rebuild only `fuzz`.
"""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import digest_of, replacing
from leofuzz._listener import Listener
from leofuzz._resources import source_digest
from leofuzz._static.plan import Plan
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain

FOLDER = "bin"

# Unrolled and vectorised loops multiply the edges, and the sanitizer's checks keep them slow.
_OPTIMISE = ("-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize")


@dataclass(frozen=True)
class Executables:
    fuzz: Path  # optimised, with coverage, probes and the runtime
    compare: Path  # logs comparisons; never sanitised
    confirm: Path  # an ordinary sanitised program at -O0, so every line is kept


def _probe_orders(plan: Plan) -> str:
    """In the form that llvm_pass/probes.cpp reads."""
    orders = [f"count {len(plan.steps)}"]
    for probe, step in enumerate(plan.steps):
        if step.block is not None:
            orders.append(f"block {probe} {step.block}")
        orders += [f"line {probe} {block} {file} {line}" for block, file, line in step.line_copies]
    orders += [f"keep {t.file} {line}" for t in plan.targets for line in t.crash_lines]
    return "\n".join(orders) + "\n"


def _link_failure(message: str) -> InputError:
    symbols = re.findall(r"undefined (?:reference to `(.+)'|symbol: (.+))", message)
    names = list(dict.fromkeys(gnu or lld for gnu, lld in symbols))
    if not names:
        return InputError(
            f"the program does not link:\n{message[-2000:].strip()}\nCheck the flags after `--`."
        )
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return InputError(
        f"the program has undefined symbols: {', '.join(names[:20])}{more}. Pass their library "
        "after `--`, as in `leofuzz static P.bc --targets FILE -- -lz`, or join their bitcode to "
        "the program with `llvm-link`."
    )


@dataclass(frozen=True)
class _Builder:
    folder: Path
    plan: Plan
    toolchain: Toolchain
    plugin: Path

    def build(self, job: str, output: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="leofuzz-") as work, replacing(output) as draft:
            object_file = self._compile(job, Path(work))
            driver = "clang++" if self.plan.is_cxx else "clang"
            flags = [*self._runtime_flags(job), object_file, *self.plan.link_flags, "-lm"]
            done = self.toolchain.run(driver, [*flags, "-o", draft])
            if done.returncode != 0:
                raise _link_failure(done.stderr)

    def _is_sanitised(self, job: str) -> bool:
        return job == "confirm" or (job == "fuzz" and self.plan.sanitizer)

    def _compile(self, job: str, work: Path) -> Path:
        orders, object_file = work / "probes.txt", work / f"{self.plan.name}.o"
        orders.write_text(_probe_orders(self.plan))
        flags = ["-c", "-w", "-fPIE", f"-fpass-plugin={self.plugin}"]
        flags += _OPTIMISE if job == "fuzz" else ["-O0"]
        flags += ["-fsanitize=address"] if self._is_sanitised(job) else []
        self.toolchain.require(
            "clang",
            [*flags, "-x", "ir", self.folder / self.plan.bitcode_name, "-o", object_file],
            {"LEOFUZZ_PASS_JOB": job, "LEOFUZZ_PASS_FILE": str(orders)},
        )
        return object_file

    def _runtime_flags(self, job: str) -> list[str | Path]:
        if job == "confirm":
            return ["-fsanitize=address"]
        runtime = cache.runtime(self.toolchain, sanitizer=self._is_sanitised(job))
        flags: list[str | Path] = [runtime.object_file]
        flags += [f"-Wl,--wrap={name}" for name in runtime.wrapped]
        if self._is_sanitised(job) and (library := self.toolchain.sanitizer_library):
            flags += [
                "-fsanitize=address",
                "-shared-libasan",
                "-Xlinker",
                f"-rpath={library.parent}",
            ]
        return flags


def ensure_executables(
    folder: Path, plan: Plan, toolchain: Toolchain, listener: Listener
) -> Executables:
    folder = folder.absolute()
    common = (plan.bitcode_digest, plan.link_digest, str(toolchain.bin_folder), toolchain.version)
    ours = source_digest("llvm_pass", "include", "runtime")
    particulars = {"fuzz": (plan.sanitizer, _probe_orders(plan)), "compare": (), "confirm": ()}
    paths = {
        job: folder / FOLDER / f"{job}-{digest_of(common, ours, particular)}"
        for job, particular in particulars.items()
    }
    if missing := {job: path for job, path in paths.items() if not path.exists()}:
        (folder / FOLDER).mkdir(exist_ok=True)
        builder = _Builder(folder, plan, toolchain, cache.pass_plugin(toolchain, listener))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(builder.build, missing, missing.values()))
    return Executables(**paths)
