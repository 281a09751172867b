"""Whether a change may have shaped the program in a way that compiling again does not undo."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from leofuzz._jobs.patch.old_program.build_files import BUILD_FILE, FileLists, stem
from leofuzz._jobs.patch.old_program.overlay import real
from leofuzz._jobs.patch.placing import HEADER, SOURCE, PlacedFile, source_text
from leofuzz._targets.undoing import squeezed
from leofuzz._wrapper import elf
from leofuzz._wrapper.link_info import LinkInfo

_PROSE = re.compile(
    r"(readme|news|change(s|log)|history|authors|contribut\w+|maintainers|copying|copyright"
    r"|licen[cs]e|notice|todo|thanks|install|bugs|credits|faq|hacking|release[-_]?notes"
    r"|codeowners|doxyfile)([-_.][\w.-]*)?"
    r"|.*\.(md|markdown|rst|txt|a(scii)?doc|texi(nfo)?|info|tex|html?|css|pdf|rtf|man|pod|dox"
    r"|[1-9][a-z]?|png|jpe?g|gif|svg|ico|pot?|pc|spec|desktop|patch|diff|orig|rej|log|dict|supp"
    r"|options|vcx?proj(\.filters)?|sln|dsp|bat|ps1|rc)"
    r"|\.(git\w+|git-blame.*|mailmap|editorconfig|clang-(format|tidy)|dockerignore|codespell.*)"
    r"|\.?(travis|gitlab-ci|appveyor|cirrus|azure-pipelines|codecov|readthedocs|pre-commit.*)"
    r"\.ya?ml|jenkinsfile",
    re.IGNORECASE,
)
_SIDE_FOLDER = re.compile(
    r"docs?|documentation|man|po|(\w+[-_])?(unit)?test(s|ing|suite|[-_]?data|cases|files)?|t"
    r"|regress(ion)?s?|results?|examples?|samples?|bench(marks?)?|(\w+[-_])?corp(us|ora)|seeds"
    r"|fuzz(ing|ers?)?|inputs?|fixtures|debian|\.?ci|\.(github|gitlab|circleci|vscode|devcontainer|pc)",
    re.IGNORECASE,
)
_GRAMMAR = re.compile(r".*\.(y|yy|ypp|l|ll|lex|re|rl|gperf|proto)")
_SCRIPT_OR_SETTING = re.compile(r".*\.(py|pl|awk)|(version|defines|sources)\.txt", re.IGNORECASE)
_ASSEMBLY = re.compile(r"\.(s|sx|asm)$", re.IGNORECASE)
_PRODUCTS = (b"\x7fELF", b"BC\xc0\xde", b"!<arch>", b"!<thin>")


def _names(code: str, name: str) -> bool:
    """Whether the symbols or the debug information of machine code name a file."""
    return f"\0{name}\0" in code or f"/{name}\0" in code


class GapFinder:
    """Its methods return a gap, or None."""

    def __init__(
        self, files: Sequence[PlacedFile], read: Collection[Path], link_info: LinkInfo
    ) -> None:
        """`read` has the real paths of the files that the program was compiled from."""
        self._read, self._link_info = read, link_info
        self._changed = {real(each.source) for each in files if each.source}
        self._lists = FileLists([each.change for each in files])
        self._text = cache(lambda path: source_text(path) or "")

    def of_read(self, placed: PlacedFile) -> str | None:
        """For a file that a compile read."""
        name = placed.change.name
        if SOURCE.search(name) or not placed.change.old_path:
            return None
        for each in self._link_info.objects:
            if (file := elf.parse(each.data)) and file.section(".comment"):  # assembly has none
                return f"{each.name} may include {name}, and leofuzz-cc has no IR of it"
        return self._in_machine_code(name)

    def of_unread(self, placed: PlacedFile) -> str | None:
        change, name = placed.change, placed.change.name
        if SOURCE.search(name) or HEADER.search(name) or _ASSEMBLY.search(name):
            return self._in_machine_code(name) or self._in_generated_code(placed)
        if change.is_binary and self._is_product(placed):
            return self._in_machine_code(name)
        if (
            self._is_prose(Path(name))
            or self._is_in_side_folder(placed)
            or self._is_regenerated(name)
        ):
            return None
        if not BUILD_FILE.fullmatch(Path(name).name):
            # A new file is used only if something else changes too, to name it.
            is_new = change.old_path is None and not self._generated_from(Path(name).name)
            return None if is_new else f"the build may use {name}, and its change was not undone"
        if change.is_binary or not self._lists.is_all_that_changes(change.hunks + placed.lost):
            return f"the change to {name} may alter how the program is built, and was not undone"
        return None

    def _is_product(self, placed: PlacedFile) -> bool:
        """A diff of two built trees lists those."""
        head = self._text(placed.source)[:8] if placed.source else ""
        return os.fsencode(head).startswith(_PRODUCTS)

    def _in_machine_code(self, name: str) -> str | None:
        own = Path(name).name
        for each in self._link_info.objects:
            is_its_object = stem(each.name.rpartition("(")[2]) == stem(own)
            if (is_its_object and not HEADER.search(own)) or _names(os.fsdecode(each.data), own):
                return f"{each.name} may be made from {name}, and leofuzz-cc has no IR of it"
        for path in (Path(flag) for flag in self._link_info.flags if flag.startswith("/")):
            if path.name == own or _names(self._text(path), own):
                return f"{path.name} may be made from {name}, and leofuzz-cc did not compile it"
        return None

    def _in_generated_code(self, placed: PlacedFile) -> str | None:
        """As in an amalgamation, which names its parts, or in a header that the build edits."""
        name, own = placed.change.name, Path(placed.change.name).name
        if placed.is_compiled:  # by a #line
            return f"the program has {name} by way of a generated file, which was not made again"
        sides = [squeezed("".join(hunk.side("+"))) for hunk in placed.change.hunks]
        for path in sorted(set(self._read) - self._changed) if any(sides) else ():
            is_named = own in self._text(path) or (own == path.name and HEADER.search(own))
            if is_named and all(map(squeezed(self._text(path)).__contains__, sides)):
                return f"the program has {name} by way of {path}, which was not made again"
        return None

    def _is_prose(self, path: Path) -> bool:
        """Or anything else that is not for the compiler, unless the build turns it into code."""
        name = path.name.removesuffix(".in")
        is_used = any(kind.fullmatch(name) for kind in (BUILD_FILE, _GRAMMAR, _SCRIPT_OR_SETTING))
        if is_used or not _PROSE.fullmatch(name):
            return False
        names = (f"{name}.", f"{name.replace('.', '_')}.", f"{path.stem}.inc")
        return not any(each.name.startswith(names) for each in self._read)

    def _is_in_side_folder(self, placed: PlacedFile) -> bool:
        """In a folder of tests or the like. A harness that is there is built by what is there."""
        path = Path(placed.change.name)
        if not any(map(_SIDE_FOLDER.fullmatch, path.parts[:-1])) or self._generated_from(path.name):
            return False
        is_test = path.suffix == ".sh" and "build" not in path.name
        if is_test or not (BUILD_FILE.fullmatch(path.name) or _GRAMMAR.fullmatch(path.name)):
            return True
        folder = real(placed.source).parent if placed.source else None
        return not (folder and any(each.is_relative_to(folder) for each in self._read))

    def _generated_from(self, name: str) -> list[Path]:
        if _GRAMMAR.fullmatch(name):
            return [p for p in self._read if SOURCE.search(p.name) and stem(p.name) == stem(name)]
        return [path for path in self._read if name in (f"{path.name}.in", f"{path.name}.cmake")]

    def _is_regenerated(self, name: str) -> bool:
        """Whether the diff also has all that was generated from the file."""
        made = self._generated_from(Path(name).name)
        return bool(made) and self._changed.issuperset(made)
