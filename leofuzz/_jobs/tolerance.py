"""The UBSan checks that a job lets runs fail, so that it can see what lies behind them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from leofuzz._build.build import LoadedProgram
from leofuzz._campaign.seeds import Seeds
from leofuzz._jobs.replaying import reproducing
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._output import folder
from leofuzz._program.checks import MOST_SEEDS_CHECKED, failed_checks
from leofuzz._program.invocation import TestCase
from leofuzz._triage.oracles import HALTED, Oracle


def _first_inputs(seeds: Seeds, options: Options) -> Iterator[bytes]:
    queue = sorted((options.out / folder.WORKER_FOLDER / "queue").glob("id:*,orig:*"))
    if queue and not options.seeds:
        return map(Path.read_bytes, queue)
    return (seed.data for seed in seeds.or_built_in())


def tolerated_checks(
    opened: LoadedProgram, seeds: Seeds, options: Options, listener: Listener
) -> tuple[str, ...]:
    """Those that a seed fails, on a run that goes on to its end."""
    if not opened.resolver.program.checks_undefined_behaviour:
        return ()
    places: set[str] = set()
    with reproducing(opened, options, listener) as reproducer:
        for data in islice(_first_inputs(seeds, options), MOST_SEEDS_CHECKED):
            run = reproducer.run(TestCase(data), Oracle.CHECK)
            if run.status is None:  # the next may well take as long
                break
            failed = list(failed_checks(run.report))
            is_last_fatal = run.status == HALTED and "ERROR: AddressSanitizer" not in run.report
            places.update(failed[:-1] if is_last_fatal else failed)
    return tuple(sorted(places))
