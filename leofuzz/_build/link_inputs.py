"""The link flags and the objects without IR that leofuzz-cc stored in P.bc."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build import link_flags
from leofuzz._digests import digest_of
from leofuzz._files import replacing, write_file
from leofuzz._listener import Listener
from leofuzz._static.plan import OBJECT_FOLDER
from leofuzz._text import listed
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import elf, ir_section, link_info, response_files

_EXPORTS_ALL = re.compile(r"-rdynamic|(.*,)?(--?export-dynamic.*|--?dynamic-list.*|-E(,.*)?)")


@dataclass(frozen=True)
class LinkInputs:
    """Objects become files in BUILD. Their names hold a digest, so an earlier build stays whole."""

    stored: link_info.LinkInfo
    folder: Path
    is_dynamic: bool = False  # the program may load code, or look its own up by name

    def _contents(self, *, members: bool) -> list[bytes]:
        return [each.data for each in self.stored.objects if each.is_member == members]

    def _path(self, suffix: str, *contents: bytes) -> Path:
        return self.folder / f"{digest_of(*contents)}{suffix}"

    @property
    def _objects(self) -> list[Path]:
        members = self._contents(members=True)
        objects = [self._path(".o", data) for data in self._contents(members=False)]
        return [*objects, self._path(".a", *members)] if members else objects

    @property
    def _export_list(self) -> bytes:
        """The executable also stands for the project's libraries, and must export what they do."""
        if not (self.is_dynamic and self.stored.libraries and self.stored.exports):
            return b""
        return os.fsencode("{\n" + "".join(f'"{name}";\n' for name in self.stored.exports) + "};\n")

    @property
    def files(self) -> list[Path]:
        return self._objects + [self._path(".list", self._export_list)] * bool(self._export_list)

    def exports_all(self, flags: Sequence[str]) -> bool:
        """Or may do so. An earlier leofuzz-cc did not note what libraries export."""
        return any(map(_EXPORTS_ALL.fullmatch, flags)) or bool(
            self.stored.libraries and not self.stored.exports
        )

    def exported(self, flags: Sequence[str]) -> list[str]:
        """As the pass reads them."""
        names = ("*",) if self.exports_all(flags) else self.stored.exports
        return [f"export {name}" for name in names if self.is_dynamic]

    @property
    def _dynamic_flags(self) -> list[str]:
        flags = ["-rdynamic"] * self.exports_all(())
        if listing := self._export_list:
            name = f"{OBJECT_FOLDER}/{self._path('.list', listing).name}"
            flags += ["-Xlinker", "--dynamic-list", "-Xlinker", name]
        for folder in dict.fromkeys(self.stored.run_path):
            # The sanitizer makes the call of dlopen, and only the old kind of path holds for it.
            flags += ["-Wl,--disable-new-dtags", "-Xlinker", f"-rpath={folder}"]
        return flags if self.is_dynamic else []

    @property
    def flags(self) -> tuple[str, ...]:
        return link_flags.anchor(self.stored.flags)

    @property
    def link_line(self) -> tuple[str, ...]:
        """Joining the IR has undone the order of the libraries. In a group it does not matter."""
        words = (*(f"{OBJECT_FOLDER}/{path.name}" for path in self._objects), *self.flags)
        group = ("-Wl,--start-group", *words, "-Wl,--end-group") if words else ()
        return (*group, *self._dynamic_flags)

    def wanted_symbols(self) -> set[str]:
        files = filter(None, (elf.parse(each.data) for each in self.stored.objects))
        return {symbol for file in files for symbol in file.wanted()}

    def write_files(self, toolchain: Toolchain) -> None:
        if self.files:
            self.folder.mkdir(exist_ok=True)
        if listing := self._export_list:
            write_file(self._path(".list", listing), listing)
        for data in self._contents(members=False):
            write_file(self._path(".o", data), data)
        if members := self._contents(members=True):
            with TemporaryDirectory() as work, replacing(self._path(".a", *members)) as draft:
                paths = [Path(work, f"{number}.o") for number in range(len(members))]
                for path, data in zip(paths, members, strict=True):
                    path.write_bytes(data)
                Path(work, "list").write_text(response_files.join(map(str, paths)))
                toolchain.require("llvm-ar", ["rcs", draft, f"@{work}/list"])

    def tell(self, listener: Listener) -> None:
        if names := [each.name for each in self.stored.objects]:
            listener.note(f"Without bitcode, so with no targets: {listed(names)}.")
        for name, fingerprint in self.stored.libraries.items():
            library = elf.read(Path(name))
            if library and ir_section.fingerprint(library) != fingerprint:
                listener.warn(
                    f"{name} has changed since the program was linked, and the bitcode has its old "
                    "code. Delete the program and build it again."
                )


def read_link_inputs(bitcode: Path, build_folder: Path) -> LinkInputs:
    return LinkInputs(
        link_info.stored_in(bitcode.read_bytes()), build_folder.absolute() / OBJECT_FOLDER
    )
