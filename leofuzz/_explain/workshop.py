"""Finds the campaign's bitcode, and builds from it in a folder of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build.executables import CONFIRMING, Builder, Variant
from leofuzz._digests import file_digest
from leofuzz._errors import InputError
from leofuzz._explain.stored import StoredCampaign
from leofuzz._listener import Listener
from leofuzz._output.folder import JOB_BUILD_FOLDER
from leofuzz._static.plan import OBJECT_FOLDER, Plan
from leofuzz._toolchain import cache, llvm

OBSERVING: Variant = replace(
    CONFIRMING,
    job="observe",
    task="Compiling the program for explaining, which is done once",
    link_flags=lambda toolchain: [
        *CONFIRMING.link_flags(toolchain),
        *cache.compiled(toolchain, cache.OBSERVER).link_flags,
    ],
    sources=(*CONFIRMING.sources, cache.OBSERVER),
)


def has_origin(plan: Plan, outside: Path | None = None) -> bool:
    """Whether the file that the build was made from is still in its place, and the same."""
    with suppress(OSError):
        origin = Path(plan.origin).resolve()
        is_apart = not outside or not origin.is_relative_to(outside.resolve())
        digest = plan.joined_from.get(plan.origin) if outside and plan.joined_from else None
        return (
            is_apart and origin.is_file() and file_digest(origin) == (digest or plan.bitcode_digest)
        )
    return False


def find_bitcode(campaign: StoredCampaign, build: Path | None) -> Path:
    """OUT does not name its BUILD, whose bitcode has its digest for a name."""
    out, plan, record = campaign.out, campaign.plan, campaign.record
    if not plan or not record:
        raise InputError(f"{out} has lost its copy of the plan. Resume the campaign to restore it.")
    if build:
        if not (build / plan.bitcode_name).is_file():
            raise InputError(f"{build} is no build of this campaign's program. Check --build.")
        return build / plan.bitcode_name
    if (own := out / JOB_BUILD_FOLDER / plan.bitcode_name).is_file():
        return own
    for parent in (Path(record.invocation.folder), out.absolute().parent, Path()):
        with suppress(OSError, StopIteration):
            return next(parent.glob(f"*/{plan.bitcode_name}"))
    if not any(flag.startswith(f"{OBJECT_FOLDER}/") for flag in plan.link_flags) and has_origin(
        plan
    ):
        return Path(plan.origin)
    raise InputError(
        f"the campaign's build is not here, and {plan.origin} cannot stand in for it. "
        "Name the build folder with --build."
    )


@contextmanager
def workshop(bitcode: Path, plan: Plan, listener: Listener) -> Iterator[Builder]:
    """BUILD may be in use, or part of OUT. The store keeps the objects for the next time."""
    with TemporaryDirectory(prefix="leofuzz-") as folder:
        Path(folder, plan.bitcode_name).symlink_to(bitcode.absolute())
        Path(folder, OBJECT_FOLDER).symlink_to(bitcode.absolute().with_name(OBJECT_FOLDER))
        yield Builder(Path(folder), plan, llvm.choose(plan.llvm_major), listener)
