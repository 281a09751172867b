"""The link flags and the objects without IR that leofuzz-cc stored in P.bc."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build import link_flags
from leofuzz._digests import digest_of
from leofuzz._files import replacing, write_file
from leofuzz._listener import Listener
from leofuzz._static.plan import OBJECT_FOLDER
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import elf, ir_section, link_info, response_files

_MOST_NAMES = 5


@dataclass(frozen=True)
class LinkInputs:
    """Objects become files in BUILD. Their names hold a digest, so an earlier build stays whole."""

    stored: link_info.LinkInfo
    folder: Path

    def _contents(self, *, members: bool) -> list[bytes]:
        return [each.data for each in self.stored.objects if each.is_member == members]

    def _path(self, suffix: str, *contents: bytes) -> Path:
        return self.folder / f"{digest_of(*contents)}{suffix}"

    @property
    def files(self) -> list[Path]:
        members = self._contents(members=True)
        objects = [self._path(".o", data) for data in self._contents(members=False)]
        return [*objects, self._path(".a", *members)] if members else objects

    @property
    def flags(self) -> tuple[str, ...]:
        return link_flags.anchor(self.stored.flags)

    @property
    def link_line(self) -> tuple[str, ...]:
        """Joining the IR has undone the order of the libraries. In a group it does not matter."""
        words = (*(f"{OBJECT_FOLDER}/{path.name}" for path in self.files), *self.flags)
        return ("-Wl,--start-group", *words, "-Wl,--end-group") if words else ()

    def wanted_symbols(self) -> set[str]:
        files = filter(None, (elf.parse(each.data) for each in self.stored.objects))
        return {symbol for file in files for symbol in file.wanted()}

    def write_files(self, toolchain: Toolchain) -> None:
        if self.stored.objects:
            self.folder.mkdir(exist_ok=True)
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
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            listener.note(
                f"Without bitcode, so with no targets: {', '.join(names[:_MOST_NAMES])}{more}."
            )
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
