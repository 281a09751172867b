"""A program's code and data, in the form that llvm_pass/outline.cpp describes."""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from leofuzz._digests import file_digest
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import open_store

_LINKER_SUFFIX = re.compile(r"(\.\d+)+$")  # tells the static namesakes in a program apart


class Instruction(NamedTuple):
    shape: int
    offsets: int
    layouts: int
    is_glue: bool
    lines: list[list[int]]  # [file, line], and those of the calls that it was inlined into
    operands: list[int]
    variables: list[tuple[int, str]]
    symbols: list[str]
    numbers: list[int]


def plain_name(symbol: str) -> str:
    return _LINKER_SUFFIX.sub("", symbol)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or a variable."""

    text: bytes  # of its body
    symbol: str
    file_name: str
    is_function: bool
    digest: int
    shape_digest: int
    symbols: list[str]

    @cached_property
    def body(self) -> list[Instruction]:
        return list(map(Instruction._make, json.loads(self.text)))


def read_outline(bitcode: Path, toolchain: Toolchain, plugin: Path) -> list[Definition]:
    def make() -> bytes:
        with tempfile.NamedTemporaryFile(suffix=".json") as output:
            flags = [f"-load-pass-plugin={plugin}", "-passes=leofuzz", "-disable-output"]
            settings = {"LEOFUZZ_PASS_JOB": "outline", "LEOFUZZ_PASS_FILE": output.name}
            toolchain.require("opt", [*flags, bitcode.absolute()], settings)
            return output.read()

    inputs = ("outline", file_digest(bitcode), toolchain.identity, plugin.name)
    with open_store() as store:
        lines = store.fetch(inputs, make).splitlines()
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [Definition(body, *json.loads(head)) for head, body in pairs]
