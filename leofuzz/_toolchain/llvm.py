"""Which LLVM installations there are, what each lacks, and which one to use."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from leofuzz._errors import InputError, ToolError
from leofuzz._toolchain.places import CHOICE_VARIABLE
from leofuzz._toolchain.processes import ToolProcesses

OLDEST_MAJOR = 14
PREFERRED_MAJOR = 19
_TOOLS = (
    "opt",
    "llvm-ar",
    "llvm-as",
    "llvm-dis",
    "llvm-link",
    "llvm-nm",
    "llvm-objcopy",
    "llvm-symbolizer",
)


@cache
def _sanitizer_library(clang: Path) -> Path | None:
    for name in ("libclang_rt.asan-x86_64.so", "libclang_rt.asan.so"):
        path = Path(ToolProcesses().run([clang, f"-print-file-name={name}"]).stdout.strip())
        if path.is_absolute() and path.is_file():
            return path.resolve()
    return None


@dataclass(frozen=True)
class Toolchain:
    config: Path
    version: str
    bin_folder: Path
    include_folder: Path
    has_rtti: bool
    processes: ToolProcesses = field(default_factory=ToolProcesses, compare=False)

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def identity(self) -> tuple[object, ...]:
        """A distribution's update may keep the version."""
        return str(self.bin_folder), self.version, self.tool("clang").stat().st_mtime_ns

    def tool(self, name: str) -> Path:
        return self.bin_folder / name

    def run(
        self,
        name: str,
        arguments: Sequence[str | Path],
        settings: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> subprocess.CompletedProcess[str]:
        return self.processes.run([self.tool(name), *arguments], settings, cwd)

    def require(
        self,
        name: str,
        arguments: Sequence[str | Path],
        settings: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> str:
        """Runs a tool that has no reason to fail, and returns its output."""
        done = self.run(name, arguments, settings, cwd)
        if done.returncode != 0:
            raise ToolError(
                f"{self.tool(name)} failed:\n{done.stderr[-3000:].strip()}\n"
                "Run `leofuzz doctor`; if it finds nothing, please report this."
            )
        return done.stdout

    @property
    def sanitizer_library(self) -> Path | None:
        return _sanitizer_library(self.tool("clang"))

    @cached_property
    def missing(self) -> dict[str, str]:
        """Each missing part, with the Debian package that has it."""
        parts = {
            name: package
            for name, package in (
                ("clang", f"clang-{self.major}"),
                ("clang++", f"clang-{self.major}"),
                *((tool, f"llvm-{self.major}") for tool in _TOOLS),
            )
            if not self.tool(name).is_file()
        }
        if not (self.include_folder / "llvm/Passes/PassBuilder.h").is_file():
            parts["LLVM headers"] = f"llvm-{self.major}-dev"
        if "clang" in parts or self.sanitizer_library is None:
            parts["sanitizer runtime"] = f"libclang-rt-{self.major}-dev"
        return parts

    def shortfall(self) -> str:
        packages = " ".join(dict.fromkeys(self.missing.values()))
        return (
            f"LLVM {self.version} lacks {', '.join(self.missing)}. "
            f"On Debian: sudo apt-get install {packages}"
        )


def install_advice(major: int = PREFERRED_MAJOR) -> str:
    return f"On Debian: sudo apt-get install clang-{major} llvm-{major}-dev libclang-rt-{major}-dev"


def _inspect(config: Path) -> Toolchain | None:
    try:
        done = ToolProcesses().run([config, "--version", "--bindir", "--includedir", "--has-rtti"])
        version, bin_folder, include_folder, rtti = done.stdout.splitlines()
        toolchain = Toolchain(
            config, version, Path(bin_folder), Path(include_folder), rtti == "YES"
        )
        return toolchain if toolchain.major >= OLDEST_MAJOR else None
    except (OSError, ValueError):
        return None


def installed() -> list[Toolchain]:
    """Newest first; only the chosen one if the user made a choice."""
    if choice := os.environ.get(CHOICE_VARIABLE):
        toolchain = _inspect(Path(shutil.which(choice) or choice).absolute())
        if toolchain is None:
            raise InputError(
                f"{CHOICE_VARIABLE} is {choice}, which is no llvm-config of LLVM {OLDEST_MAJOR} "
                "or newer. Point it at one, or unset it."
            )
        return [toolchain]
    configs = [
        path
        for folder in os.get_exec_path()
        if os.access(folder, os.R_OK | os.X_OK)
        for path in sorted(Path(folder).glob("llvm-config*"))
        if re.fullmatch(r"llvm-config(-?\d+)?", path.name)
    ]
    configs += sorted(Path("/usr/lib").glob("llvm*/bin/llvm-config"))
    found = map(_inspect, dict.fromkeys(path.resolve() for path in configs))
    return sorted(filter(None, found), key=lambda toolchain: -toolchain.major)


def choose(bitcode_major: int | None) -> Toolchain:
    """The complete toolchain that matches the bitcode, or else the newest."""
    toolchains = installed()
    if not toolchains:
        raise ToolError(f"no LLVM {OLDEST_MAJOR} or newer was found. {install_advice()}")
    able = [toolchain for toolchain in toolchains if toolchain.major >= (bitcode_major or 0)]
    if bitcode_major and not able:
        source = f" (from {CHOICE_VARIABLE})" if os.environ.get(CHOICE_VARIABLE) else ""
        raise InputError(
            f"the bitcode was made by LLVM {bitcode_major}, which is newer than the toolchain, "
            f"LLVM {toolchains[0].version}{source}. Compile the program with "
            f"clang-{toolchains[0].major}, or use LLVM {bitcode_major}. "
            f"{install_advice(bitcode_major)}"
        )
    able.sort(key=lambda toolchain: toolchain.major != bitcode_major)
    for toolchain in able:
        if not toolchain.missing:
            return toolchain
    raise ToolError(able[0].shortfall())
