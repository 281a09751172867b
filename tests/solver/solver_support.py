"""Tracing executables without the rest of the static phase, and the solver in this process."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import pytest

from leofuzz._build.executables import TRACING, Builder
from leofuzz._digests import file_digest
from leofuzz._listener import Silence
from leofuzz._resources import TRACER
from leofuzz._toolchain import cache, llvm
from qsym_bridge.explorer import Explorer
from qsym_bridge.records import Counters, Limits, Program, Request
from qsym_bridge.tracer import Tracer
from tests.static.static_support import analysed, program_of

# Only the counts can be reached.
PATIENT = Limits(query_cpu_s=600, silence_cpu_s=600, silence_s=600)
LIBCXX = "-stdlib=libc++"
SOLVED = 42  # the exit status of a puzzle

_CHECKS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
# The runtime is checked, and the program is not. The sanitizer has its own memcpy and `read`.
SANITISED = replace(
    TRACING,
    compile_flags=("-O0", "-DSANITISED"),  # a name of its own
    link_flags=lambda tools: [
        *cache.compiled(tools, TRACER, *_CHECKS, "-O1", "-fno-sanitize-link-runtime").link_flags,
        *_CHECKS,
    ],
)


def toolchain_of(major):
    for toolchain in llvm.installed():
        if toolchain.major == major and not toolchain.missing:
            return toolchain
    return pytest.skip(f"LLVM {major} is not installed")


@dataclass(frozen=True)
class Subject:
    work: object
    source: str
    program: Program

    def called(self, *arguments, stdin=False):
        """The input's file is `input`, in the working folder."""
        program = replace(self.program, argv=("program", *map(str, arguments)), reads_stdin=stdin)
        return replace(self, program=program)

    def run(self, data, limits=PATIENT, target_lines=()):
        return Tracer(self.program, limits).run(data, target_lines)

    def aims(self, *markers):
        """For each marked line, a request's `guards` and `target_lines`."""
        texts = [self.work.line(self.source, marker) for marker in markers]
        found = analysed(program_of(self.work, f"{self.source}.linked.bc"), texts)
        return {
            marker: {
                "guards": tuple(g for step in found.sequence(target, "icfg") for g in step.guards),
                "target_lines": tuple((target.file, line) for line in target.crash_lines),
            }
            for marker, target in zip(markers, found.targets, strict=True)
        }


def build(work, source, code, *, flags=(), variant=TRACING, is_harness=False, memory_limit_mb=256):
    work.write(source, code)
    bitcode = work.bitcode(source, flags=("-g", *flags), output=f"{source}.linked.bc")
    plan = SimpleNamespace(
        name="program",
        bitcode_name=bitcode.name,
        bitcode_digest=file_digest(bitcode),
        link_digest="",
        link_flags=("-lc++",) if LIBCXX in flags else (),
        tolerated_checks=(),
        wants_unsigned_overflow=False,
        has_plugins=False,
        has_conditions=False,
        is_cxx=source.endswith(".cpp"),
        is_harness=is_harness,
    )
    executable = Builder(work.path, plan, work.toolchain, Silence()).ensure(variant)
    scratch = work.path / "scratch"
    return Subject(
        work,
        source,
        Program(executable, ("program",), scratch, "input", True, 60_000, memory_limit_mb),
    )


@dataclass
class Session:
    subject: Subject
    limits: Limits = PATIENT
    reports: list = field(default_factory=list)

    def __post_init__(self):
        tracer = Tracer(self.subject.program, self.limits)
        self._explorer = Explorer(tracer, self.limits, self.reports.append)

    @property
    def counters(self):
        return sum((report.counters for report in self.reports), Counters())

    def ask(self, data, **settings):
        start = len(self.reports)
        self._explorer.serve(Request(data, **{"cpu_s": 600, "skip_plain": False, **settings}))
        return [report.answer for report in self.reports[start:] if report.answer]

    def solve(self, seed, queries=64, **settings):
        """Feeds the answers back, as a campaign would. Returns the one that solves the puzzle."""
        assert self.subject.run(seed).status != SOLVED
        pending = [seed]
        while pending and (left := queries - self.counters.queries) > 0:
            for answer in self.ask(pending.pop(0), queries=left, **settings):
                if self.subject.run(answer.data).status == SOLVED:
                    return answer
                pending.append(answer.data)
        return None
