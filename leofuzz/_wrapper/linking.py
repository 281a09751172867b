"""A link: the user's own, and then P.bc for a program, or more records for a library."""

import contextlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._errors import InputError, LeoFuzzError
from leofuzz._files import replacing, write_file
from leofuzz._wrapper import elf, ir_section, link_info, products
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.joining import join
from leofuzz._wrapper.libraries import Unit, with_libraries
from leofuzz._wrapper.link_contents import LinkContents
from leofuzz._wrapper.link_line import read_link_line
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.tools import Tools, warn


def _version(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        if path.is_file():
            return path.stat().st_ino, path.stat().st_ctime_ns
    return None


def _write_bitcode(program: Unit, folders: tuple[Path, ...], contents: LinkContents) -> None:
    lookup, startup = with_libraries(program, folders)
    if not any(unit.records for unit in lookup):
        raise InputError(
            "none of its objects has IR. They come from another compiler or an earlier build"
        )
    bitcode = products.bitcode_path(program.path)
    with replacing(bitcode) as draft:
        join(lookup, startup, contents.archives, contents.modules, draft)
    products.link_beside_libtool_script(bitcode)
    if folder := os.environ.get(products.COLLECTION_VARIABLE):
        with replacing(Path(folder, products.collected_name(program.file))) as draft:
            shutil.copyfile(bitcode, draft)


def _finish(command: Command, output: Path, modules: Modules) -> None:
    file = elf.read(output)
    if file is None:
        raise InputError("it is no 64-bit ELF file, and LeoFuzz is for x86-64 Linux")
    linked = ir_section.records(file, ir_section.MODULE)
    contents, line = LinkContents(modules, list(linked)), read_link_line(command)
    contents.add_sources(command, file)
    if not file.is_object:  # as after -r: the final link will see to the rest
        for each in line.files:
            contents.add_file(each)
        contents.complete(file)
    if file.is_object or line.is_shared:
        known = set(linked)
        added = [record for record in contents.records if record not in known]
        if line.is_shared and contents.records:
            added.append(
                ir_section.pack(ir_section.LINK_INFO, link_info.encode(contents.link_info(line)))
            )
        if added:
            file.add_section(output, ir_section.SECTION, b"".join(added))
    else:
        contents.drop_weak_main(command)
        program = Unit(output, file, contents.records, contents.link_info(line))
        _write_bitcode(program, line.folders, contents)


def _report(output: Path, error: Exception) -> None:
    """A warning is easily lost in a build's output, so `leofuzz static` gets the message too."""
    message = (
        f"no bitcode for {output}: {error}.\nMend that, then build from a clean tree with "
        "leofuzz-cc and leofuzz-c++ and one LLVM throughout."
    )
    warn(message)
    with contextlib.suppress(OSError):
        write_file(products.failure_path(products.bitcode_path(output)), message + "\n")


def link(command: Command) -> int:
    tools, output = Tools(command), Path(command.output or "a.out").absolute()
    earlier = _version(output)
    status = tools.run_as_asked()
    if status != 0 or _version(output) in (None, earlier):  # -Wl,--version links nothing
        return status
    bitcode = products.bitcode_path(output)
    if any(Path(each.name).resolve() == bitcode.resolve() for each in command.inputs):
        warn(f"{bitcode} is an input, so it stays as it is. For new bitcode, choose another -o.")
        return 0
    try:
        products.failure_path(bitcode).unlink(missing_ok=True)
        with TemporaryDirectory(prefix="leofuzz-cc-") as folder:
            _finish(command, output, Modules(tools, Path(folder)))
    except (LeoFuzzError, OSError) as error:
        with contextlib.suppress(OSError):
            bitcode.unlink()  # an earlier link's
        _report(output, error)
    return 0
