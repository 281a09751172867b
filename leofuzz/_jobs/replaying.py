"""Fresh runs of a program outside its campaign."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial

from leofuzz._build.build import LoadedProgram
from leofuzz._campaign import config
from leofuzz._listener import Listener, Silence
from leofuzz._options import Options
from leofuzz._output import folder
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.scratch import scratch_space
from leofuzz._static.plan import Plan
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.symbolizer import Symbolizer


@contextmanager
def reproducing(
    opened: LoadedProgram, options: Options, listener: Listener, standing_for: Plan | None = None
) -> Iterator[Reproducer]:
    """The program is called as the campaign calls it, which also says what there is to say.

    It is built for its first run. An old program is `standing_for` the new, and has its argv[0].
    """
    earlier = folder.earlier_campaign(options.out)
    real = standing_for or opened.plan
    plan = replace(opened.plan, name=real.name, origin=real.origin)
    invocation = config.invocation_of(options, plan, earlier, Silence())
    build = cache(partial(opened.build, listener=listener))
    with (
        scratch_space() as space,
        closing(Symbolizer(opened.toolchain.tool("llvm-symbolizer"))) as symbolizer,
    ):
        runner = FreshRunner(build, invocation, space)
        yield Reproducer(runner, symbolizer.frames, Attributor(opened.plan))


def with_limits(reproducer: Reproducer, *, time: float = 1, memory: float = 1) -> Reproducer:
    """Each is a factor."""
    usual = reproducer.runner.invocation
    scaled = replace(
        usual,
        time_limit_ms=round(time * usual.hang_s * 1000),
        memory_limit_mb=max(1, round(memory * usual.memory_limit_mb)),
    )
    return replace(reproducer, runner=replace(reproducer.runner, invocation=scaled))
