"""The linker's `--wrap=f`, done on the IR.

The linker redirects only references that cross objects, and P.bc is one object. The call graph
also needs to see where the calls really go.
"""

import os
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper.modules import Modules

_FLAG = "-Wl,--wrap="
_PLUGIN_FOLDER = "llvm_pass/linking"


@contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    earlier = os.environ.get("XDG_CACHE_HOME", "")
    os.environ["XDG_CACHE_HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["XDG_CACHE_HOME"] = earlier  # empty counts as unset


@cache
def _plugin(modules: Modules) -> Path:
    """LLVM's own rewrite-symbols cannot give a function a name that its module has already."""
    from leofuzz._listener import Silence
    from leofuzz._toolchain import llvm
    from leofuzz._toolchain.cache import pass_plugin

    toolchain = next(t for t in llvm.installed() if t.bin_folder == modules.tools.bin_folder)
    try:
        return pass_plugin(toolchain, Silence(), _PLUGIN_FOLDER)
    except ToolError:  # without a cache, the wrapper is only slower
        with _cache_in(modules.new_path()):
            return pass_plugin(toolchain, Silence(), _PLUGIN_FOLDER)


def _redirects(names: Sequence[str], defined: Set[str]) -> Iterator[str]:
    """Where `f` has no IR, `__real_f` is left for the linker."""
    for name in names:
        yield f"{name} __wrap_{name}"
        if name in defined:
            yield f"__real_{name} {name}"


def wrapped_paths(records: Sequence[bytes], flags: Sequence[str], modules: Modules) -> list[Path]:
    """The modules as files."""
    paths = modules.paths(records)
    names = [flag.removeprefix(_FLAG) for flag in flags if flag.startswith(_FLAG)]
    defined = modules.symbols(records).defined if names else frozenset()
    settings = {"LEOFUZZ_REDIRECTS": "\n".join(_redirects(names, defined))}
    for index, path in enumerate(paths):
        if any(os.fsencode(name) in path.read_bytes() for name in names):
            paths[index] = modules.new_path()
            pipeline = [f"-load-pass-plugin={_plugin(modules)}", "-passes=leofuzz-redirect"]
            modules.tools.run("opt", [*pipeline, path, "-o", paths[index]], settings=settings)
    return paths
