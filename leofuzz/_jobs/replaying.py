"""Fresh runs of a program outside its campaign."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from leofuzz._campaign import folder, intake
from leofuzz._campaign.options import FuzzOptions
from leofuzz._listener import Silence
from leofuzz._static.build import Opened
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.containment import standing_in
from leofuzz._triage.examiner import Examiner
from leofuzz._triage.fresh import FreshRunner
from leofuzz._triage.scratch import scratch_space
from leofuzz._triage.symbolizer import Symbolizer


@contextmanager
def examining(opened: Opened, executable: Path, options: FuzzOptions) -> Iterator[Examiner]:
    """The program is called as the campaign calls it, which also says what there is to say."""
    earlier = folder.earlier_campaign(options.out)
    invocation = intake.invocation_of(options, opened.plan, earlier, Silence())
    with (
        scratch_space() as space,
        standing_in(invocation),
        closing(Symbolizer(opened.toolchain.tool("llvm-symbolizer"))) as symbolizer,
    ):
        runner = FreshRunner(executable.absolute(), invocation, space)
        yield Examiner(runner, symbolizer.frames, Attributor(opened.plan))


def with_limits(examiner: Examiner, *, time: float = 1, memory: float = 1) -> Examiner:
    """Each is a factor."""
    usual = examiner.runner.invocation
    scaled = replace(
        usual,
        time_limit_ms=round(time * usual.hang_s * 1000),
        memory_limit_mb=max(1, round(memory * usual.memory_limit_mb)),
    )
    return replace(examiner, runner=replace(examiner.runner, invocation=scaled))
