"""The bitcode of the base's programs, from the store or else from a build."""

import io
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from leofuzz import _wrapper
from leofuzz._ci.building import Build, BuildFailed
from leofuzz._ci.checkout import Checkout
from leofuzz._ci.products import products_of
from leofuzz._ci.settings import NamedProgram
from leofuzz._digests import file_digest
from leofuzz._listener import Listener
from leofuzz._toolchain import llvm
from leofuzz._toolchain.store import open_store


def base_bitcode(
    checkout: Checkout,
    commit: str,
    build: Build,
    named: Sequence[NamedProgram],
    log: Path,
    listener: Listener,
) -> dict[str, bytes]:
    """By program."""
    was_built = False

    def make() -> bytes:
        nonlocal was_built
        was_built, packed = True, io.BytesIO()
        with listener.busy(f"Building the base, {commit[:12]}"):
            build.clear()
            checkout.copy_commit(commit, build.source)
            build.run("the base", log)
        bitcodes = {n: p.bitcode for n, p in products_of(build, named).items() if p.bitcode}
        if not bitcodes:
            raise BuildFailed(f"the build of the base left no program. Its output is in {log}.")
        with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, path in bitcodes.items():
                archive.writestr(name, path.read_bytes())
        return packed.getvalue()

    wrapper = [file_digest(path) for path in sorted(Path(_wrapper.__file__).parent.glob("*.py"))]
    places = [(each.name, each.path) for each in named]
    inputs = ("base", commit, build.identity, places, llvm.choose(None).identity, wrapper)
    with open_store() as store, ZipFile(io.BytesIO(store.fetch(inputs, make))) as archive:
        if not was_built:
            listener.note(f"The build of the base, {commit[:12]}, is from the store.")
        return {name: archive.read(name) for name in archive.namelist()}
