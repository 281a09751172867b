"""The UBSan checks that a job lets runs fail, so that it can see what lies behind them."""

from itertools import islice

from leofuzz._build.build import LoadedProgram
from leofuzz._campaign.seeds import BUILT_IN, read_seeds
from leofuzz._jobs.replaying import reproducing
from leofuzz._listener import Listener, Silence
from leofuzz._options import Options
from leofuzz._output import folder
from leofuzz._program.checks import MOST_SEEDS_CHECKED, failed_checks
from leofuzz._program.invocation import TestCase
from leofuzz._triage.oracles import HALTED, Oracle


def _first_inputs(options: Options) -> list[bytes]:
    if options.seeds:
        seeds = read_seeds(options.seeds, options.longest_input_bytes, Silence())
        return [seed.data for seed in seeds or BUILT_IN][:MOST_SEEDS_CHECKED]
    queue = sorted((options.out / folder.WORKER_FOLDER / "queue").glob("id:*,orig:*"))
    resumed = [path.read_bytes() for path in islice(queue, MOST_SEEDS_CHECKED)]
    return resumed or [seed.data for seed in BUILT_IN]


def tolerated_checks(
    opened: LoadedProgram, options: Options, listener: Listener
) -> tuple[str, ...]:
    """Those that a seed fails, on a run that goes on to its end."""
    if not opened.resolver.program.checks_undefined_behaviour:
        return ()
    places: set[str] = set()
    with reproducing(opened, options, listener) as reproducer:
        for data in _first_inputs(options):
            run = reproducer.run(TestCase(data), Oracle.CHECK)
            if run.status is None:  # the next may well take as long
                break
            failed = list(failed_checks(run.report))
            is_last_fatal = run.status == HALTED and "ERROR: AddressSanitizer" not in run.report
            places.update(failed[:-1] if is_last_fatal else failed)
    return tuple(sorted(places))
