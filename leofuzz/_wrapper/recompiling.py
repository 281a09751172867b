"""Compiles a module again as it was compiled before.

A stored command may come from anywhere. So the compiler is ours, and a flag is passed on only if
it is known neither to run code nor to write a file.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper import dependencies, ir, ir_section
from leofuzz._wrapper.command import Command, Option
from leofuzz._wrapper.compilation import Compilation
from leofuzz._wrapper.tools import Tools

_WITH_A_VALUE = (
    r"-([DUI]|i(nclude|macros|dirafter|prefix|quote|sysroot|system|system-after)|cxx-isystem"
    r"|iwith(prefix|prefixbefore|sysroot)"
    r"|-(define-macro|undefine-macro|include|include-directory|std|stdlib|sysroot))"
)
_SAFE = re.compile(
    r"-([DUI].+|i(system|quote|dirafter|macros|sysroot).+|include(?!-pch).+|O\w*"
    r"|g(gdb)?[23]?|gdwarf(-\d)?|W[\w+=#-]*|-?target=\w[\w.-]*"
    r"|-?(std|stdlib|sysroot|gcc-toolchain|gcc-install-dir|(un)?define-macro|include(-directory)?)=.*"
    r"|ansi|pthread|trigraphs|undef|nostd(lib)?inc(\+\+)?|nobuiltininc|Wp(,-[DU][^,]+)+"
    r"|m(?!llvm|odule|lir)[\w.-]+(=[\w.,+-]+)?"
    r"|f(?!.*(module|plugin|trace|report|record|profile|coverage|crash|dump|stack-usage|save"
    r"|integrated|offload|sycl|lto|embed|driver|syntax-only|cuda|hip|emit|output))[\w+-]+"
    r"|f(no-)?(sanitize(-recover|-ignorelist|-blacklist|-address-[\w-]+)?|visibility[\w-]*"
    r"|(exec|input)-charset|(template|constexpr|bracket)-[\w-]+|pack-struct|fp-[\w-]+"
    r"|macro-prefix-map|openmp(-version)?|cf-protection|tls-model|trivial-auto-var-init"
    r"|strict-flex-arrays|(ms-compatibility|msc|gnuc)-version|clang-abi-compat|align-\w+"
    r"|zero-call-used-regs|denormal-fp-math|excess-precision|(max-type|new)-align\w*"
    r"|patchable-function-entry|lax-vector-conversions)=.*)",
    re.DOTALL,
)
_IDLE = re.compile(  # no code depends on them
    r"-(w|s|r|pipe|pie|no-pie|shared|rdynamic|static.*|shared-lib.*|no(stdlib\+*|startfiles"
    r"|defaultlibs)|-?pedantic.*|Q.*|R.*|B.*|-param.*|-?(rt|unwind)lib=.*|-ld-path=.*|mllvm"
    r"|-?no-canonical-prefixes|f(no-)?(use-ld|diagnostics|message-length|error-limit|max-errors"
    r"|(macro|template)-backtrace|random-seed|integrated|lto|crash|record|pch-|time-|color-).*)"
)
_PRECOMPILED = "-include-pch"


def _unwrapped(options: Sequence[Option]) -> Iterator[Option]:
    """CMake hands precompiled headers to the front end itself."""
    rest = iter(options)
    for option in rest:
        if option[0] == "-target":
            yield (f"--target={option[-1]}",)
        elif option[0] not in ("-Xclang", "-Xpreprocessor"):
            yield option
        elif option[1:] in (("-include",), (_PRECOMPILED,)):
            yield option[1], next(rest, ("",))[-1]
        else:
            yield option[1:] if _IDLE.fullmatch(option[-1]) and option[1:] else option


def _from_text(options: Sequence[Option], read: Iterable[str]) -> Iterator[Option]:
    """A precompiled header has the new code in it, so the header itself takes its place."""
    for option in options:
        if option[0] != _PRECOMPILED:
            yield option
        elif (header := ("-include", re.sub(r"\.[gp]ch$", "", option[-1]))) not in options:
            namesakes = (name for name in read if Path(name).name == Path(header[1]).name)
            yield "-include", next(namesakes, header[1])


def _is_safe(option: Option) -> bool:
    if len(option) == 2 and re.fullmatch(_WITH_A_VALUE, option[0]):
        return not option[1].startswith(("-", "@"))
    return len(option) == 1 and _SAFE.fullmatch(option[0]) is not None


def _words(option: Option) -> Option:
    """The driver would look for a precompiled header beside one that it is told to include."""
    if header := re.fullmatch(r"--?include=?(?!-directory)(.+)", "".join(option), re.DOTALL):
        name = f"./{header[1]}" if header[1].startswith(("-", "@")) else header[1]
        return "-Xclang", "-include", "-Xclang", name
    return option


class Recompiler:
    """Raises ToolError with clang's complaint."""

    def __init__(self, compilation: Compilation, bin_folder: Path) -> None:
        self._compilation = compilation
        options = _from_text(list(_unwrapped(compilation.options)), compilation.read)
        wanted = [option for option in options if not _IDLE.fullmatch(option[0])]
        self.refused = [" ".join(option) for option in wanted if not _is_safe(option)]
        self._flags = [word for option in filter(_is_safe, wanted) for word in _words(option)]
        driver = bin_folder / ("clang++" if compilation.is_cxx_driver else "clang")
        kept = {
            name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ
        }
        place = {**kept, "PWD": compilation.folder}
        self._command = Command(driver, self._source_words())
        self._tools = Tools(self._command, Path(compilation.folder), place)

    def _source_words(self) -> list[str]:
        language, name = self._compilation.language, self._compilation.source
        is_known = language in ("none", "c", "c++", "cpp-output", "c++-cpp-output")
        if not is_known or not re.fullmatch(r"(?!/dev/)[^-@].*", name):
            raise ToolError(f"{name} is no C or C++ file")
        return ["-x", language, name]

    def compile(self, extra: Sequence[str], known: frozenset[str]) -> tuple[bytes, list[Path]]:
        """The record, and the files that were read. `known` has the new program's symbols."""
        made, tools, [source] = self._compilation, self._tools, self._command.inputs
        if not source.has_ir:
            raise ToolError(f"{source.name} is no C or C++ file")
        with dependencies.scratch_rule() as rule:
            flags = [*self._flags, *extra, "-fno-crash-diagnostics", *dependencies.flags_for(rule)]
            if made.is_embedded:
                bitcode = tools.compile([*flags, *ir.AS_EMBEDDED, *source.words])
            else:
                known = known.difference(made.inlined)
                bitcode, _ = ir.front_end(
                    source, flags, tools, known, is_optimised=made.is_optimised
                )
            read = dependencies.parse(rule.read_bytes() if rule else b"")
        if made.has_unused_main:
            bitcode = ir.without_main(bitcode, tools)
        return ir_section.pack(ir_section.MODULE, bitcode), list(map(made.path, read))
