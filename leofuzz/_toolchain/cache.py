"""The pass plugin and the runtime, compiled once for each toolchain into the user's cache."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from leofuzz._digests import digest_of
from leofuzz._errors import ToolError
from leofuzz._files import replacing
from leofuzz._listener import Listener
from leofuzz._locks import locked
from leofuzz._resources import TRACER, source_digest, source_folder
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.places import cache_folder

OBSERVER = "observer"  # the folder of the runtime that `explain` links in
_WRAP = "__wrap_"


@dataclass(frozen=True)
class Runtime:
    object_file: Path
    wrapped: tuple[str, ...]  # the functions that it replaces in the program

    @property
    def link_flags(self) -> list[str | Path]:
        return [self.object_file, *(f"-Wl,--wrap={name}" for name in self.wrapped)]


def folder_of(toolchain: Toolchain) -> Path:
    return cache_folder() / f"llvm-{toolchain.version}-{digest_of(str(toolchain.bin_folder))}"


def _cached(toolchain: Toolchain, name: str, make: Callable[[Path], None]) -> Path:
    folder = folder_of(toolchain)
    path = folder / name
    if path.exists():
        return path
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ToolError(
            f"cannot write to the cache folder {folder}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from None
    with locked(folder):
        if not path.exists():
            with replacing(path) as draft:
                make(draft)
    return path


def pass_plugin(toolchain: Toolchain, listener: Listener, folder: str = "llvm_pass") -> Path:
    formats = (source_folder(TRACER) / "trace_format.h", source_folder(OBSERVER) / "observation.h")

    def make(output: Path) -> None:
        # One unit, because reading LLVM's headers takes most of the time.
        sources = sorted(source_folder(folder).glob("*.cpp"))
        flags: list[str | Path] = ["-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-fno-exceptions"]
        flags += ["-DNDEBUG", "-I", toolchain.include_folder]
        flags += [word for header in formats for word in ("-I", str(header.parent))]
        flags += [] if toolchain.has_rtti else ["-fno-rtti"]
        flags += [word for source in sources for word in ("-include", str(source))]
        with listener.busy(f"Compiling the pass for LLVM {toolchain.version}, which is done once"):
            toolchain.require("clang++", [*flags, "-x", "c++", os.devnull, "-o", output])

    digest = digest_of(source_digest(folder), *(header.read_text() for header in formats))
    return _cached(toolchain, f"pass-{digest}.so", make)


def compiled(toolchain: Toolchain, folder: str, *settings: str) -> Runtime:
    """One of the wheel's folders of C, as one object."""

    def make(output: Path) -> None:
        flags: list[str | Path] = ["-std=gnu11", "-O2", "-g", "-w", "-fPIE", "-fno-builtin"]
        flags += ["-D_GNU_SOURCE", *settings, "-I", source_folder("include")]
        sources = sorted(source_folder(folder).rglob("*.c"))
        toolchain.require("clang", [*flags, "-r", "-nostdlib", *sources, "-o", output])

    def list_wrapped(output: Path) -> None:
        symbols = toolchain.require("llvm-nm", ["--defined-only", "-j", path]).split()
        output.write_text("\n".join(s.removeprefix(_WRAP) for s in symbols if s.startswith(_WRAP)))

    name = f"{folder}-{digest_of(source_digest('include', folder), settings)}"
    path = _cached(toolchain, f"{name}.o", make)
    wrapped = _cached(toolchain, f"{name}.wrapped", list_wrapped)
    return Runtime(path, tuple(wrapped.read_text().split()))


def runtime(toolchain: Toolchain, *, sanitizer: bool) -> Runtime:
    return compiled(toolchain, "runtime", f"-DLF_SANITIZER={int(sanitizer)}")
