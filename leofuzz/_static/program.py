"""The program as the pass exports it; llvm_pass/export.cpp describes the file."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from leofuzz._errors import InputError
from leofuzz._static.bitcode import HOW_TO_MAKE
from leofuzz._toolchain.llvm import Toolchain


class Function(NamedTuple):
    symbol: str
    entry: int  # -1 for a function with no bitcode
    signature: str
    is_stored: bool  # its address is kept somewhere


class Block(NamedTuple):
    function: int
    successors: list[int]
    lines: list[list[int]]  # [file, line, subprogram]
    calls: list[list[int]]  # [callee, a bit for each argument that may lead to a function]
    indirect_signatures: list[str]
    callbacks: list[int]  # functions that it hands to outside code


class Subprogram(NamedTuple):
    """A function as the source has it. It may have been inlined anywhere."""

    name: str
    demangled: str  # empty in C


@dataclass(frozen=True)
class Program:
    is_optimised: bool
    files: list[str]
    subprograms: list[Subprogram]
    startup: list[int]
    functions: list[Function]
    blocks: list[Block]
    tokens: list[str]  # in hex

    @property
    def is_cxx(self) -> bool:
        prefixes = ("_Z", "__gxx_", "__cxa_")
        return any(function.symbol.startswith(prefixes) for function in self.functions)

    @property
    def is_harness(self) -> bool:
        return not any(f.symbol == "main" and f.entry >= 0 for f in self.functions)

    def function_name(self, block: int) -> str:
        if lines := self.blocks[block].lines:
            return self.subprograms[lines[0][2]].name
        return self.functions[self.blocks[block].function].symbol


def export(bitcode: Path, toolchain: Toolchain, plugin: Path) -> Program:
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        done = toolchain.run(
            "opt",
            [
                f"-load-pass-plugin={plugin}",
                "-passes=leofuzz",
                "-disable-output",
                bitcode.absolute(),
            ],
            {"LEOFUZZ_PASS_JOB": "export", "LEOFUZZ_PASS_FILE": output.name},
        )
        if done.returncode != 0:
            raise InputError(
                f"LLVM {toolchain.version} cannot read {bitcode}: {done.stderr.strip()[:300]}\n"
                f"It is damaged, or from a newer LLVM. {HOW_TO_MAKE}"
            )
        data = json.load(output)
    if "invalid debug info" in done.stderr:  # LLVM drops it all, with a warning
        raise InputError(f"{bitcode} has damaged debug information. {HOW_TO_MAKE}")
    if not data["files"]:
        raise InputError(
            f"{bitcode} has no debug information, so no line can be found in it. "
            "Compile it again with -g."
        )
    return Program(
        is_optimised=data["optimised"],
        files=data["files"],
        subprograms=list(map(Subprogram._make, data["subprograms"])),
        startup=data["startup"],
        functions=list(map(Function._make, data["functions"])),
        blocks=list(map(Block._make, data["blocks"])),
        tokens=data["tokens"],
    )
