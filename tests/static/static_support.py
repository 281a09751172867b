"""The static phase without its slow part: from bitcode to sequences, with no executable."""

from dataclasses import dataclass

from leofuzz._listener import Silence
from leofuzz._static.analysis import analyse
from leofuzz._static.graph import build_graph
from leofuzz._static.plan import Step, Target
from leofuzz._static.program import Program, export
from leofuzz._static.resolve import Resolver
from leofuzz._static.resolved_targets import resolve_target
from leofuzz._targets.spec import parse_target
from leofuzz._toolchain import cache

# Before optimisation, but with lifetime markers, TBAA, inline bodies and checks.
AS_WRAPPED = ("-g", "-O2", "-Xclang", "-disable-llvm-passes", "-fsanitize=undefined")


@dataclass(frozen=True)
class Analysis:
    steps: tuple[Step, ...]
    targets: tuple[Target, ...]

    def sequence(self, target, form):
        return [self.steps[probe] for probe in target.sequences[form].probes]


def program_of(work, bitcode="prog.bc", wanted=()):
    plugin = cache.pass_plugin(work.toolchain, Silence())
    return export(work.path / bitcode, work.toolchain, plugin, wanted)


def compiled(work, sources, flags=("-g",)):
    for name, code in sources.items():
        work.write(name, code)
    work.bitcode(*sources, flags=flags)
    return program_of(work)


def analysed(program: Program, texts):
    resolver = Resolver(program)
    aims = [resolve_target(resolver, parse_target(text)) for text in texts]
    return Analysis(*analyse(program, build_graph(program), resolver.sources, aims))
