"""Finds the user's bitcode or textual IR, and checks that it is a program that can be fuzzed."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._text import printable
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import products

MAGIC = b"BC\xc0\xde"
HOW_TO_MAKE = (
    "Build the program with CC=leofuzz-cc CXX=leofuzz-c++, which leaves P.bc beside each program "
    "P; or make it with `clang -g -c -emit-llvm`, and join several files with `llvm-link`."
)

_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_SANITIZER_CONSTRUCTORS = ("asan.module_ctor", "msan.module_ctor", "tsan.module_ctor")
_OTHER_KINDS = {
    b"\x7fELF": "a compiled program or object",
    b"!<arch>": "an archive",
    b"!<thin>": "an archive",
}


def _identification(head: bytes) -> str:
    """The writer's name, as in "LLVM19.1.7": the first record of the bitcode's first block."""
    bits = int.from_bytes(head[12:], "little") >> 27  # past the block's header and abbreviation

    def take(width: int) -> int:
        nonlocal bits
        value, bits = bits & ((1 << width) - 1), bits >> width
        return value

    def take_variable() -> int:
        chunk = take(6)
        return chunk & 31 | (take_variable() << 5 if chunk & 32 else 0)

    if take(5) == 4:  # abbreviated
        return "".join(_CHAR6[take(6)] for _ in range(min(take_variable(), 16)))
    take_variable()  # the record's code
    return "".join(chr(take_variable() % 128) for _ in range(min(take_variable(), 16)))


def _is_program(path: Path) -> bool:
    """An executable, or the script that libtool puts in its place."""
    with path.open("rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))


def locate(path: Path) -> Path:
    """The bitcode that leofuzz-cc left for a program, if `path` names the program instead."""
    if os.access(path, os.R_OK) and path.is_file() and _is_program(path):
        bitcode = products.bitcode_path(path.resolve() if path.is_symlink() else path)
    else:
        bitcode = path
    if bitcode.is_file():
        return bitcode
    for place in (bitcode, bitcode.parent / products.LIBTOOL_FOLDER / bitcode.name):
        if place.name and (failure := products.failure_path(place)).is_file():
            raise InputError(failure.read_text(errors="replace").strip())
    return path


def producer_major(path: Path) -> int | None:
    """The version of the LLVM that wrote the file, if it says."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. {HOW_TO_MAKE}") from None
    for magic, kind in _OTHER_KINDS.items():
        if data.startswith(magic):
            raise InputError(f"{path} is {kind}, not LLVM bitcode. {HOW_TO_MAKE}")
    if not data.strip():
        raise InputError(f"{path} is empty. {HOW_TO_MAKE}")
    if data.startswith(MAGIC):
        match = re.match(r"LLVM(\d+)\.", _identification(data[:64]))
        return int(match[1]) if match else None
    return max(map(int, re.findall(rb'"[^"\n]*clang version (\d+)\.', data)), default=None)


@dataclass(frozen=True)
class _Summary:
    triple: str
    functions: Collection[str]  # those that it defines


def _read_with_llvmlite(path: Path) -> _Summary | None:
    """In a process of its own: bitcode that is damaged, or too new for it, can crash LLVM."""
    probe = Path(__file__).with_name("bitcode_probe.py")
    done = subprocess.run([sys.executable, "-P", probe, path], capture_output=True, check=False)
    return _Summary(*json.loads(done.stdout)) if done.returncode == 0 else None


def _read_with_toolchain(path: Path, toolchain: Toolchain) -> _Summary:
    arguments: list[str | Path] = ["--strip-debug", "-S", path.absolute()]
    done = toolchain.run("opt", arguments, {"LLVM_DISABLE_SYMBOLIZATION": "1"})
    if done.returncode != 0:
        error = re.search(r"(?i)error: (?!.*error: )(.*)", done.stderr)
        detail = printable(error[1][:200]) if error else "LLVM crashed while reading it"
        raise InputError(
            f"{path} is damaged, or is not LLVM bitcode or IR ({detail}). {HOW_TO_MAKE}"
        )
    triple = re.search(r'(?m)^target triple = "(.*)"', done.stdout)
    functions = re.findall(r"(?m)^define [^@\n]*@([\w.$]+)\(", done.stdout)
    return _Summary(triple[1] if triple else "", functions)


def _problem(module: _Summary) -> str | None:
    if module.triple and not (module.triple.startswith("x86_64") and "linux" in module.triple):
        return f"was compiled for {module.triple}. Compile it for x86-64 Linux."
    if any(name.startswith(_SANITIZER_CONSTRUCTORS) for name in module.functions):
        return (
            "already has a sanitizer's instrumentation. Compile it without -fsanitize=address, "
            "memory or thread; LeoFuzz adds AddressSanitizer itself."
        )
    if {"main", "LLVMFuzzerTestOneInput"}.isdisjoint(module.functions):
        return (
            "has no entry point: it defines no `main`, and no `LLVMFuzzerTestOneInput`. Join the "
            "file that has one to it with `llvm-link`, or write a libFuzzer harness that calls "
            "the code."
        )
    return None


def check(path: Path, toolchain: Toolchain) -> None:
    """llvmlite can pass a file, but only the toolchain can refuse one: its LLVM may be newer."""
    module = _read_with_llvmlite(path)
    if module and not _problem(module):
        return
    if problem := _problem(_read_with_toolchain(path, toolchain)):
        raise InputError(f"{path} {problem}")
