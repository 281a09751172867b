"""Where the wrapper puts a program's bitcode, or its reason for making none."""

from pathlib import Path

LIBTOOL_FOLDER = ".libs"


def bitcode_path(program: Path) -> Path:
    return program.with_name(program.name + ".bc")


def failure_path(bitcode: Path) -> Path:
    return bitcode.with_name(bitcode.name + ".failed")


def link_beside_libtool_script(bitcode: Path) -> None:
    """Libtool hides the program in a folder, and puts a script where the user looks."""
    if bitcode.parent.name == LIBTOOL_FOLDER:
        link = bitcode.parent.with_name(bitcode.name)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(LIBTOOL_FOLDER, bitcode.name))
