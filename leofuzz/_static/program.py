"""The program as the pass exports it; llvm_pass/export.cpp describes the file."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from leofuzz._digests import file_digest
from leofuzz._errors import InputError
from leofuzz._static.bitcode import HOW_TO_MAKE
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import open_store


class Function(NamedTuple):
    symbol: str
    demangled: str
    entry: int  # -1 for a function with no bitcode
    is_probed: bool  # false where a run may pass it without a probe's noticing


class Block(NamedTuple):
    function: int
    successors: list[int]
    lines: list[list[int]]  # [file, line, subprogram]
    callees: list[int]  # those that it names


class CalleeGroup(NamedTuple):
    """Possible callees of calls through pointers, or functions that outside code was handed."""

    callers: list[int]  # blocks
    callees: list[int]  # functions with bitcode


class Call(NamedTuple):
    block: int
    file: int
    line: int
    callee: int  # -1 through a pointer


class Subprogram(NamedTuple):
    """A function as the source has it. It may have been inlined anywhere."""

    name: str
    demangled: str  # this and the next are empty in C
    mangled: str


@dataclass(frozen=True)
class Program:
    is_optimised: bool
    files: list[str]
    subprograms: list[Subprogram]
    functions: list[Function]
    blocks: list[Block]
    roots: list[int]  # entry points, constructors and the like
    groups: list[CalleeGroup]
    late_callbacks: list[int]  # outside code may call them at any time once it has them
    flow_steps: int  # the work that the pass did to find the groups
    tokens: list[str]  # in hex
    calls: Sequence[Call] = ()
    words: Sequence[list[tuple[str, list[int]]]] = ()  # in groups, with the blocks they lead to
    samples: Sequence[str] = ()

    @property
    def entry_symbol(self) -> str:
        return "LLVMFuzzerTestOneInput" if self.is_harness else "main"

    @property
    def checks_undefined_behaviour(self) -> bool:
        return any(function.symbol.startswith("__ubsan_handle_") for function in self.functions)

    @property
    def has_own_allocator(self) -> bool:
        """Which llvm_pass/allocator.cpp has set aside."""
        return any(function.symbol.startswith("leofuzz.unused.") for function in self.functions)

    @cached_property
    def blocks_by_function(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for node, block in enumerate(self.blocks):
            found.setdefault(block.function, []).append(node)
        return found

    @property
    def is_cxx(self) -> bool:
        prefixes = ("_Z", "__gxx_", "__cxa_")
        return any(function.symbol.startswith(prefixes) for function in self.functions)

    @property
    def is_harness(self) -> bool:
        return not any(f.symbol == "main" and f.entry >= 0 for f in self.functions)


def _run_export(bitcode: Path, toolchain: Toolchain, plugin: Path, wanted: str) -> bytes:
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        Path(output.name).write_text(wanted, encoding="utf-8")
        flags = [f"-load-pass-plugin={plugin}", "-passes=leofuzz", "-disable-output"]
        settings = {"LEOFUZZ_PASS_JOB": "export", "LEOFUZZ_PASS_FILE": output.name}
        done = toolchain.run("opt", [*flags, bitcode.absolute()], settings)
        if done.returncode != 0:
            raise InputError(
                f"LLVM {toolchain.version} cannot read {bitcode}: {done.stderr.strip()[:300]}\n"
                f"It is damaged, or from a newer LLVM. {HOW_TO_MAKE}"
            )
        if "invalid debug info" in done.stderr:  # LLVM drops it all, with a warning
            raise InputError(f"{bitcode} has damaged debug information. {HOW_TO_MAKE}")
        return output.read()


def export(
    bitcode: Path, toolchain: Toolchain, plugin: Path, wanted: Iterable[str] = ()
) -> Program:
    """`wanted` holds the symbols that the program's libraries refer to, and `export NAME`s."""
    symbols = "\n".join(wanted)
    inputs = ("export", file_digest(bitcode), toolchain.identity, plugin.name, symbols)
    with open_store() as store:
        text = store.fetch(inputs, lambda: _run_export(bitcode, toolchain, plugin, symbols))
    data = json.loads(text)
    if not data["files"]:
        raise InputError(
            f"{bitcode} has no debug information, so no line can be found in it. "
            "Compile it again with -g."
        )
    return Program(
        is_optimised=data["optimised"],
        files=data["files"],
        subprograms=list(map(Subprogram._make, data["subprograms"])),
        functions=list(map(Function._make, data["functions"])),
        blocks=list(map(Block._make, data["blocks"])),
        roots=data["roots"],
        groups=list(map(CalleeGroup._make, data["groups"])),
        late_callbacks=data["late"],
        flow_steps=data["flow_steps"],
        tokens=data["tokens"],
        calls=list(map(Call._make, data["calls"])),
        words=data["words"],
        samples=data["samples"],
    )
