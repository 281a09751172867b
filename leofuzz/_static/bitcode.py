"""Opens the user's bitcode or textual IR with llvmlite, before any tool works on it."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from leofuzz._errors import InputError, ToolError
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import products

MAGIC = b"BC\xc0\xde"
HOW_TO_MAKE = (
    "Build the program with CC=leofuzz-cc CXX=leofuzz-c++, which leaves P.bc beside each program "
    "P; or make it with `clang -g -c -emit-llvm`, and join several files with `llvm-link`."
)

_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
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


def _open(path: Path) -> tuple[str, str]:
    """A verdict and its detail. In a process of its own: damaged bitcode can crash LLVM."""
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("bitcode_probe.py"), path],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if "Traceback" in done.stderr:
        raise ToolError(f"llvmlite does not work:\n{done.stderr.strip()}\nReinstall LeoFuzz.")
    verdict, _, detail = done.stdout.strip().partition(" ")
    return verdict or "damaged", detail or "LLVM crashed while reading it"


def check(path: Path, toolchain: Toolchain) -> None:
    verdict, detail = _open(path)
    if verdict == "damaged":
        # llvmlite's LLVM reads all older bitcode, but not all older text.
        with tempfile.NamedTemporaryFile(suffix=".bc") as copy:
            if toolchain.run("opt", [path.absolute(), "-o", copy.name]).returncode == 0:
                verdict, detail = _open(Path(copy.name))
    problems = {
        "damaged": f"{path} is damaged, or is not LLVM bitcode or IR ({detail}). {HOW_TO_MAKE}",
        "architecture": f"{path} was compiled for {detail}. Compile it for x86-64 Linux.",
        "no-main": f"{path} has no entry point: it defines no `main`, and no "
        "`LLVMFuzzerTestOneInput`. Join the file that has one to it with `llvm-link`, or write a "
        "libFuzzer harness that calls the code.",
        "sanitized": f"{path} already has a sanitizer's instrumentation. Compile it without "
        "-fsanitize=address, memory or thread; LeoFuzz adds AddressSanitizer itself.",
    }
    if verdict in problems:
        raise InputError(problems[verdict])
