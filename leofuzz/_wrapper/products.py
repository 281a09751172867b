"""Where the wrapper puts a program's bitcode, or its reason for making none."""

from pathlib import Path

from leofuzz._wrapper.elf import Elf

LIBTOOL_FOLDER = ".libs"
COLLECTION_VARIABLE = "LEOFUZZ_BITCODE_FOLDER"  # which also gets each P.bc; `ci` sets it


def bitcode_path(program: Path) -> Path:
    return program.with_name(program.name + ".bc")


def failure_path(bitcode: Path) -> Path:
    return bitcode.with_name(bitcode.name + ".failed")


def collected_name(program: Elf) -> str:
    """It holds for a program that has been moved or stripped since its link."""
    import hashlib

    code = b"".join(map(program.section, (".text", ".rodata", ".data")))
    return f"{hashlib.sha256(code).hexdigest()}.bc"


def link_beside_libtool_script(bitcode: Path) -> None:
    """Libtool hides the program in a folder, and puts a script where the user looks."""
    if bitcode.parent.name == LIBTOOL_FOLDER:
        link = bitcode.parent.with_name(bitcode.name)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(LIBTOOL_FOLDER, bitcode.name))
