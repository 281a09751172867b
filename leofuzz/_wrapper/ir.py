"""A source's IR as LeoFuzz wants it: unoptimised, with debug information and lifetime markers."""

import re
from collections.abc import Sequence, Set
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper import compilation, dependencies, ir_section
from leofuzz._wrapper.command import Command, Input, Option
from leofuzz._wrapper.elf import Elf
from leofuzz._wrapper.tools import Tools

# At -O0, clang marks lifetimes only for this check. The flag instruments nothing by itself.
_LIFETIMES = ("-Xclang", "-fsanitize-address-use-after-scope")

# With these, the user's own run of clang also leaves its IR in the object.
EMBEDDING_FLAGS = ("-g", *_LIFETIMES, "-Xclang", "-fembed-bitcode=all")
EMBEDDED_SECTION, EMBEDDED_COMMAND_SECTION = ".llvmbc", ".llvmcmd"
AS_EMBEDDED = ("-g", *_LIFETIMES, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-w", "-c")

_FILE_FLAGS = re.compile(  # they say which files a run writes, or only matter to a link
    r"-([cvolL]|M.*|Wp,-M.*|-compile|-?save-temps.*|-?serialize-diagnostics|ftime-trace.*"
    r"|fstack-usage|f(save-)?optimization-record.*)"
)
_UNWANTED_FLAGS = re.compile(
    r"-(g(?!cc-|$|[23]$|gdb[23]?$|dwarf(-\d)?$).*|f(debug|file)-(prefix-map|compilation-dir).*"
    r"|flto.*|fwhole-program-vtables|fvirtual-function-elimination|fembed-bitcode.*"
    r"|fno-(pic|PIC|pie|PIE)|mcmodel=.*|fpass-plugin=.*|fsplit-stack"
    r"|-?coverage|f(cs-)?profile-.*|f(test-)?coverage.*|pg?|finstrument-function.*|fxray-.*"
    r"|fsanitize-(coverage.*|trap.*|minimal-runtime|undefined-trap-on-error|cfi.*|stats))"
)
_TRAPPING = r"-fsanitize-(trap.*|minimal-runtime|undefined-trap-on-error)"

# AddressSanitizer stays, for code that asks whether it is on. Its pass never runs here.
_OTHER_SANITIZERS = "fuzzer,fuzzer-no-link,memory,thread,hwaddress,dataflow,safe-stack,cfi"
_FRONT_END_ONLY = (
    *("-g", *_LIFETIMES, "-emit-llvm", "-Xclang", "-disable-llvm-passes"),
    *("-w", "-Qunused-arguments", "-fPIE", f"-fno-sanitize={_OTHER_SANITIZERS}"),
    "-Wp,-U_FORTIFY_SOURCE",  # the sanitizer does not look into __memcpy_chk and its kin
    *("-Xclang", "-fno-validate-pch"),  # a precompiled header remembers its -O
)
_AS_IF_UNOPTIMISED = ("-U__OPTIMIZE__", "-D__NO_INLINE__")


def can_embed(command: Command) -> bool:
    """Whether the IR that the user's own command passes through is already the right one."""
    special = command.last(r"-fsanitize=.*|-static|-?-save-temps.*|-fno-integrated-as")
    return not (
        command.is_optimised or special or any(map(_UNWANTED_FLAGS.fullmatch, command.flags))
    )


def _kept_options(command: Command) -> list[Option]:
    options = [
        option
        for option in command.options
        if not (_FILE_FLAGS.fullmatch(option[0]) or _UNWANTED_FLAGS.fullmatch(option[0]))
    ]
    if command.last("-O.*") == "-Ofast":
        options.append(("-ffast-math",))
    if command.last(_TRAPPING):  # those forms have no vptr check, which needs type information
        options.append(("-fno-sanitize=vptr",))
    return options


def _kept_flags(command: Command) -> list[str]:
    return [word for option in _kept_options(command) for word in option]


def object_of(source: Input, command: Command, tools: Tools) -> bytes:
    """For a source that has no IR, and whose object the user's command did not keep."""
    return tools.compile([*_kept_flags(command), "-w", "-Qunused-arguments", "-c", *source.words])


def _inlined_away(bitcode: bytes, known: Set[str], tools: Tools) -> set[str]:
    """What the IR calls, though neither the optimised code nor the C library knows of it."""
    import ctypes

    wanted = set(tools.run("llvm-nm", ["-u", "-j", "-"], bitcode).decode(errors="replace").split())
    wanted -= known
    c_library = ctypes.CDLL("libm.so.6")  # a look-up also searches libc
    return {name for name in wanted if not hasattr(c_library, name)}


# The next two edit the text that clang prints. None of LLVM's tools makes these changes, and a
# plugin would have to be compiled in the middle of an ordinary `-O2 -c`.


def _with_inline_bodies(text: bytes, names: set[str]) -> bytes:
    """A C99 `inline` function may have no other definition, so its body has to serve as one."""

    def define(match: re.Match[bytes]) -> bytes:
        return b"define linkonce_odr " + match[1] if match[2].decode() in names else match[0]

    return re.sub(rb"(?m)^define available_externally ([^@\n]*@([\w.$]+)\()", define, text)


def _assemble(text: bytes, tools: Tools) -> bytes:
    """The debug information says that the code is optimised, though no pass has run."""
    text = re.sub(rb"(?m)^(!\d+ = .*) \| DISPFlagOptimized", rb"\1", text)
    return tools.run("llvm-as", ["-o", "-"], text)


def front_end(
    source: Input, flags: Sequence[str], tools: Tools, known: Set[str], *, is_optimised: bool
) -> tuple[bytes, set[str]]:
    """The IR, and the functions outside `known` that their inline bodies had to define."""
    flags = [*flags, *_FRONT_END_ONLY, *source.words]
    optimising = [*flags, "-O1", "-fno-strict-aliasing", "-S"]
    text = b""
    try:
        bitcode = tools.compile([*flags, "-O0", "-c"])
    except ToolError:
        if not is_optimised:
            raise
        text = tools.compile(optimising)  # some code refuses to compile at -O0
        bitcode = _assemble(text, tools)
    is_c = source.language in ("c", "cpp-output")
    if is_optimised and is_c and (names := _inlined_away(bitcode, known, tools)):
        text = text or tools.compile([*optimising, *_AS_IF_UNOPTIMISED])
        if (completed := _with_inline_bodies(text, names)) != text:
            return _assemble(completed, tools), names
    return bitcode, set()


def without_main(bitcode: bytes, tools: Tools) -> bytes:
    """The module, with its `main` under another name."""
    from tempfile import NamedTemporaryFile

    with NamedTemporaryFile("w", prefix="leofuzz-cc-") as renames:
        for kind in ("function", "global alias"):
            print(f"{kind}: {{source: main, target: main.unused}}", file=renames, flush=True)
        flags = ["-passes=rewrite-symbols", f"-rewrite-map-file={renames.name}", "-o", "-"]
        return tools.run("opt", flags, bitcode)


def _compilation(
    source: Input, command: Command, tools: Tools, rule: Path | None
) -> compilation.Compilation | None:
    """`rule` is where clang may have listed the files that it read."""
    if source.is_stdin or not Path(source.name).is_file():
        return None
    listed = rule.read_bytes() if rule and rule.is_file() else b""
    if not listed and source.language in ("c", "c++"):
        try:
            listed = tools.compile([*_kept_flags(command), "-w", "-M", *source.words])
        except ToolError:
            return None
    return compilation.describe(source, command, _kept_options(command), dependencies.parse(listed))


def embedded_record(
    bitcode: bytes, source: Input, command: Command, tools: Tools, rule: Path | None
) -> bytes:
    made = _compilation(source, command, tools, rule)
    note = compilation.encode(made and made._replace(is_embedded=True))
    return ir_section.pack(ir_section.MODULE, bitcode, note)


def record_of(source: Input, command: Command, tools: Tools, native: Elf) -> bytes:
    """Runs the front end alone. `native` is what the user's command made of the source."""
    if not (source.is_stdin or Path(source.name).is_file()):
        raise ToolError("it is a pipe, which cannot be read again")
    is_optimised = command.is_optimised
    known = native.wanted() | native.contained() if is_optimised else set()
    with dependencies.scratch_rule() as rule:
        flags = [*_kept_flags(command), *dependencies.flags_for(rule)]
        bitcode, inlined = front_end(source, flags, tools, known, is_optimised=is_optimised)
        made = _compilation(source, command, tools, rule)
    note = compilation.encode(made and made._replace(inlined=tuple(sorted(inlined))))
    return ir_section.pack(ir_section.MODULE, bitcode, note)
