"""`prepare`: from Debian's source packages to everything that a trial needs."""

from collections.abc import Sequence

from benchmarks.builds import BUILDS, Build, can_build, make_product, product_of
from benchmarks.errors import BenchmarkError, SourceUnavailableError
from benchmarks.sources import fetch_source
from benchmarks.workspace import Workspace


def prepare(spaces: Sequence[Workspace], builds: Sequence[Build] = BUILDS) -> list[Workspace]:
    """Returns those whose source could be had."""
    available = [space for space in spaces if _has_source(space)]
    if not available:
        raise BenchmarkError("no program's source could be had. See the reasons above.")
    for build in builds:
        for space in available:
            product = product_of(space, build)
            if can_build(space.program, build) and not product.exists():
                print(f"{space.program.name}: building {product.name}", flush=True)
                make_product(space, build)
    return available


def _has_source(space: Workspace) -> bool:
    try:
        fetch_source(space)
    except SourceUnavailableError as error:
        print(f"{space.program.name}: skipped: {error}", flush=True)
        return False
    return True
