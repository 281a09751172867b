"""Named choices of programs, fuzzers and budgets. Options override each part."""

from dataclasses import dataclass

from benchmarks.generated import FEDATA
from benchmarks.peers import PACKAGED_PEERS
from benchmarks.programs import PROGRAMS
from benchmarks.variants import ABLATIONS, BASELINES, LEOFUZZ


@dataclass(frozen=True)
class Suite:
    programs: tuple[str, ...]
    fuzzers: tuple[str, ...]
    trials: int
    seconds: int
    stops_when_done: bool = False  # LeoFuzz does, with only bugs as targets; peers cannot know.


SUITES = {
    "peers": Suite(tuple(PROGRAMS), (LEOFUZZ, *PACKAGED_PEERS), 5, 120),
    "quick": Suite(("xls2csv", "sfconvert", "stb_vorbis"), (LEOFUZZ, *PACKAGED_PEERS), 3, 20),
    "paper": Suite(
        (*FEDATA, "xls2csv", "sfconvert", "tiffcrop"),
        ("paper", *BASELINES, *ABLATIONS),
        trials=5,
        seconds=60,
        stops_when_done=True,
    ),
}
