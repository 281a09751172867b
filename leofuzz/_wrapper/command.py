"""A compiler's command line, understood as far as the wrapper needs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from leofuzz._wrapper import response_files

Option = tuple[str, ...]  # a flag, and its value where that is a word of its own

_TAKES_A_VALUE = re.compile(
    r"-([ABDFGILTUelouxz]|M[FJQT]|X(?!$|compiler$)[\w-]+|arch|dumpdir|mllvm|rpath|target"
    r"|i(nclude|nclude-pch|macros|dirafter|prefix|quote|sysroot|system|system-after|vfsoverlay)"
    r"|iwith(prefix|prefixbefore|sysroot)|cxx-isystem|resource-dir|working-directory"
    r"|dependency-(file|dot)|-?serialize-diagnostics|fdebug-compilation-dir|gcc-toolchain"
    r"|-(config|define-macro|include|include-directory|language|library-directory|output|param"
    r"|prefix|std|stdlib|sysroot|undefine-macro))"
)
_SHORT_NAMES = {"--output": "-o", "--language": "-x", "--library-directory": "-L"}
_JOINED = re.compile(r"(-[lLx]|-o(?!bj))(.+)|(--(?:output|language|library-directory))=(.*)", re.S)
_OTHER_WORK = re.compile(
    r"-(E|S|M|MM|###|cc1.*|fsyntax-only|fdriver-only|emit-(llvm|ast)|dump(machine|version)"
    r"|-?(help.*|print-.*)|-(analyze|assemble|precompile|preprocess|version|emit-static-lib))"
)
_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "c": ".c .i",
        "c++": ".C .cc .CC .cp .cpp .CPP .cxx .CXX .c++ .C++ .ii .cppm",
        "ir": ".ll .bc",
        "assembler": ".s .S .sx .asm",
        "c-header": ".h .H .hh .hpp .hxx",
    }.items()
    for suffix in suffixes.split()
}

# The files and folders in which Autoconf, CMake and Meson try the compiler out.
_PROBE = re.compile(r"(^|/)(conftest(\.\w+)?$|(CMakeTmp|CMakeScratch|meson-private)/)|/CompilerId")


class Input:
    def __init__(self, name: str, stated_language: str) -> None:
        self.name = name
        self.words = ("-x", stated_language, name)
        by_suffix = _LANGUAGES.get(Path(name).suffix, "")
        self.language = by_suffix if stated_language == "none" else stated_language

    @property
    def is_source(self) -> bool:
        """Whether it is compiled to an object; if not, it is a header or goes to the linker."""
        return bool(self.language) and not self.language.endswith("header")

    @property
    def has_ir(self) -> bool:
        return self.is_source and not self.language.startswith("assembler")

    @property
    def is_stdin(self) -> bool:
        return self.name in ("-", "/dev/stdin", "/dev/fd/0")


def _option(word: str, rest: Iterator[str]) -> Option:
    if _TAKES_A_VALUE.fullmatch(word):
        return _SHORT_NAMES.get(word, word), next(rest, "")
    if match := _JOINED.fullmatch(word):
        return (match[1], match[2]) if match[1] else (_SHORT_NAMES[match[3]], match[4])
    return (word,)


def _parse(words: Iterable[str]) -> Iterator[Option | Input]:
    language, rest = "none", iter(words)
    for word in rest:
        if word == "--":
            yield from (Input(name, language) for name in rest)
        elif word == "-" or not word.startswith("-"):
            yield Input(word, language)
        elif (option := _option(word, rest))[0] == "-x":
            language = option[1]
        else:
            yield option


class Command:
    def __init__(self, compiler: Path, words: Sequence[str]) -> None:
        self.compiler = compiler
        self.words = words  # as given
        self.arguments = list(_parse(filter(None, response_files.expand(words))))
        self.inputs = [each for each in self.arguments if isinstance(each, Input)]
        self.options = [each for each in self.arguments if not isinstance(each, Input)]
        self.flags = [option[0] for option in self.options]
        self.output = next((each[1] for each in reversed(self.options) if each[0] == "-o"), None)

    def has(self, *flags: str) -> bool:
        return any(flag in self.flags for flag in flags)

    def last(self, pattern: str) -> str:
        """The last flag that matches, which is the one that counts."""
        return next((flag for flag in reversed(self.flags) if re.fullmatch(pattern, flag)), "")

    def extended(self, extra: Sequence[str]) -> list[str]:
        end = self.words.index("--") if "--" in self.words else len(self.words)
        return [*self.words[:end], *extra, *self.words[end:]]

    @property
    def sources(self) -> list[Input]:
        return [each for each in self.inputs if each.is_source]

    @property
    def is_optimised(self) -> bool:
        return self.last(r"-O.*|--optimize.*") not in ("", "-O0")

    @property
    def links_libfuzzer(self) -> bool:
        return self.last(r"-f(no-)?sanitize=(.*,)?(fuzzer|all)(,.*)?").startswith("-fsanitize")

    @property
    def makes_machine_code(self) -> bool:
        if any(map(_OTHER_WORK.fullmatch, self.flags)) or self.output in ("-", "/dev/null"):
            return False
        if self.has("-c", "--compile"):
            return any(source.has_ir for source in self.inputs)
        if self.inputs:
            return not all(each.language.endswith("header") for each in self.inputs)
        return bool(self.last(r"-l|-Wl,.*|-Xlinker"))

    @property
    def is_probe(self) -> bool:
        """Whether a build system is testing the compiler. It then gets clang and nothing else."""
        names = [self.output] if self.output else [each.name for each in self.inputs]
        names += [source.name for source in self.sources]
        return any(_PROBE.search(str(Path(name).absolute())) for name in names)
