"""Whether a changed file that no compile read may still have shaped the program."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from leofuzz._jobs.overlay import real
from leofuzz._jobs.placing import HEADER, SOURCE, PlacedFile, source_text
from leofuzz._targets.diffs import Hunk
from leofuzz._targets.undoing import squeezed
from leofuzz._wrapper import elf
from leofuzz._wrapper.recipe import Recipe

_PROSE = re.compile(
    r"(readme|news|change(s|log)|history|authors|contribut\w+|maintainers|copying|copyright"
    r"|licen[cs]e|notice|todo|thanks|install|bugs|credits|faq|hacking|release[-_]?notes"
    r"|codeowners|doxyfile)([-_.][\w.-]*)?(?<!\.sh)(?<!\.py)(?<!\.mk)(?<!\.cmake)"
    r"|.*\.(md|markdown|rst|txt|a(scii)?doc|texi(nfo)?|info|tex|html?|css|pdf|rtf|man|pod|dox"
    r"|[1-9][a-z]?|png|jpe?g|gif|svg|ico|pot?|pc|spec|desktop|patch|diff|orig|rej|log|dict"
    r"|options|vcx?proj(\.filters)?|sln|dsp|bat|ps1|rc)"
    r"|\.(git\w+|git-blame.*|mailmap|editorconfig|clang-(format|tidy)|dockerignore|codespell.*)"
    r"|\.?(travis|gitlab-ci|appveyor|cirrus|azure-pipelines|codecov|readthedocs|pre-commit.*)"
    r"\.ya?ml|jenkinsfile",
    re.IGNORECASE,
)
_SIDE_FOLDER = re.compile(
    r"docs?|documentation|man|po|(\w+[-_])?(unit)?test(s|ing|suite|[-_]?data|cases|files)?|t"
    r"|regress(ion)?s?|results?|examples?|samples?|bench(marks?)?|(\w+[-_])?corp(us|ora)|seeds"
    r"|debian|\.?ci|\.(github|gitlab|circleci|vscode|devcontainer|pc)",
    re.IGNORECASE,
)
_BUILD_FILE = re.compile(
    r"(GNU)?[Mm]akefile.*|CMakeLists\.txt|meson(\.build|\.options|_options\.txt)|configure(\.\w+)?"
    r"|BUILD(\.\w+)?|Kbuild|SCons\w+|.*\.(mk|mak|am|ac|m4|cmake|bzl|gni?|gypi?|pr[io]|sh)"
)
_GENERATORS_INPUT = re.compile(r".*\.(y|yy|ypp|l|ll|lex|re|rl|gperf|in|cmakein|proto)|.*flags.*")
_ASSEMBLY = re.compile(r"\.(s|sx|asm)$", re.IGNORECASE)
_PRODUCTS = (b"\x7fELF", b"BC\xc0\xde", b"!<arch>", b"!<thin>")
_DIRECTIVE = r"\s*(?:define|undef|include|if|ifn?def|elif|else|endif|cmakedefine\w*)\b"
_COMMENT = re.compile(rf"(?:^|\s)(?:#(?!{_DIRECTIVE}|\[=*\[|\]=*\])|dnl\b).*")
_FILE_NAME = re.compile(r"[^-].*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|l?o|obj|\$\(OBJEXT\))")
_LIST_OF_FILES = re.compile(r"\s*(\w+\s*\+=|target_sources\(\w+ \w+|list\(APPEND \w+|\S+\.l?o\s*:)")


def _stem(name: str) -> str:
    return Path(name).name.partition(".")[0]


def _head(path: Path | None) -> bytes:
    try:
        with (path or Path()).open("rb") as file:
            return file.read(8)
    except OSError:
        return b""


class Bearing:
    def __init__(self, files: Sequence[PlacedFile], read: Collection[Path], recipe: Recipe) -> None:
        """`read` has the real paths of the files that the program was compiled from."""
        self._read, self._recipe = read, recipe
        self._changed = {real(each.source) for each in files if each.source}
        changes = [each.change for each in files]
        self._new_names = {Path(c.name).name for c in changes if c.is_renamed or not c.old_path}
        self._old_names = {
            Path(c.old_path).name for c in changes if c.old_path and (c.is_renamed or not c.path)
        }

    def gap(self, placed: PlacedFile) -> str | None:
        name = placed.change.name
        if SOURCE.search(name) or HEADER.search(name) or _ASSEMBLY.search(name):
            return self._in_machine_code(name) or self._in_generated_code(placed)
        if placed.change.is_binary and (
            not placed.change.path or _head(placed.source).startswith(_PRODUCTS)
        ):
            return self._in_machine_code(name)
        if self._is_aside(placed) or self._is_regenerated(name):
            return None
        if not _BUILD_FILE.fullmatch(Path(name).name):
            return (
                f"the program may be made from {name}, whose change cannot be undone by compiling"
            )
        if placed.change.is_binary or not self._only_lists_files(placed.change.hunks + placed.lost):
            return f"the change to {name} may alter how the program is built, and was not undone"
        return None

    def _in_machine_code(self, name: str) -> str | None:
        own = Path(name).name
        for each in self._recipe.objects:
            is_from_c = (file := elf.parse(each.data)) and file.section(".comment")
            is_source = _stem(each.name.rpartition("(")[2]) == _stem(own) and not HEADER.search(own)
            if is_source or _names(each.data, own) or (is_from_c and HEADER.search(own)):
                return f"{each.name} may be made from {name}, and leofuzz-cc has no IR of it"
        for path in (Path(flag) for flag in self._recipe.flags if flag.startswith("/")):
            if path.name == own or _names(
                (source_text(path) or "").encode(errors="surrogateescape"), own
            ):
                return f"{path.name} may be made from {name}, and leofuzz-cc did not compile it"
        return None

    def _in_generated_code(self, placed: PlacedFile) -> str | None:
        """As in an amalgamation, which names its parts."""
        name = placed.change.name
        sides = [squeezed("".join(hunk.side("+"))) for hunk in placed.change.hunks]
        for path in sorted(set(self._read) - self._changed) if any(sides) else ():
            text = source_text(path) or ""
            if Path(name).name in text and all(map(squeezed(text).__contains__, sides)):
                return f"the program has {name} by way of {path}, which was not generated again"
        return None

    def _is_aside(self, placed: PlacedFile) -> bool:
        path = Path(placed.change.name)
        made = path.name.removesuffix(".in")
        if made != path.name and any(each.name == made for each in self._read):
            return False
        if _PROSE.fullmatch(made) and not _BUILD_FILE.fullmatch(made):
            is_data = path.suffix in (".txt", ".png", ".svg", ".html", ".css")
            generated = re.compile(
                rf"{re.escape(path.stem)}([._]{path.suffix[1:]}\.\w+|\.(inc|def))"
            )
            return not (is_data and any(generated.fullmatch(each.name) for each in self._read))
        if not any(map(_SIDE_FOLDER.fullmatch, path.parts[:-1])):
            return False
        if not (_BUILD_FILE.fullmatch(made) or _GENERATORS_INPUT.fullmatch(path.name)):
            return True
        home = real(placed.source).parent if placed.source else None
        is_home = home and any(each.is_relative_to(home) for each in self._read)
        is_test = path.suffix == ".sh" and "build" not in path.name  # or a test's input
        is_test |= path.suffix == ".in" and not _BUILD_FILE.fullmatch(made)
        return is_test or not is_home

    def _is_regenerated(self, name: str) -> bool:
        """Whether the diff also has all that was generated from the file."""
        own = Path(name).name
        made = [path for path in self._read if path.name == own.removesuffix(".in")]
        if not own.endswith(".in"):
            made = [p for p in self._read if SOURCE.search(p.name) and _stem(p.name) == _stem(own)]
        return bool(_GENERATORS_INPUT.fullmatch(own) and made and self._changed.issuperset(made))

    def _only_lists_files(self, hunks: Sequence[Hunk]) -> bool:
        """Or only changes comments and layout. A file that leaves the build must leave the tree."""
        old, new = (
            [word for hunk in hunks for line in hunk.side(mark) for word in self._words(line)]
            for mark in "-+"
        )
        left = {_stem(word) for word in set(old) - set(new) if _FILE_NAME.fullmatch(word)}
        others = ([word for word in side if not self._is_file(word)] for side in (old, new))
        return next(others) == next(others) and left <= set(map(_stem, self._old_names))

    def _is_file(self, word: str) -> bool:
        is_listed = Path(word).name in self._new_names | self._old_names
        return bool(
            _FILE_NAME.fullmatch(word)
            or (is_listed and "." in word and not _BUILD_FILE.fullmatch(Path(word).name))
        )

    def _words(self, line: str) -> list[str]:
        def split(text: str) -> list[str]:
            return re.findall(r"(?:\$\([^()]*\)|[^\s,'\"\\()])+", text)

        line = _COMMENT.sub("", line)
        if start := _LIST_OF_FILES.match(line):
            names = split(line[start.end() :])
            if names and all(map(self._is_file, names)):
                return names
        return split(line)


def _names(data: bytes, name: str) -> bool:
    """Whether machine code's symbols or debug information name the file."""
    spelled = name.encode(errors="surrogateescape") + b"\0"
    return b"\0" + spelled in data or b"/" + spelled in data
