"""Sorts all that went into one link into IR, objects without IR, and outside libraries."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper import archives, compilation, elf, ir, ir_section
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.compiling import warn_of_no_ir
from leofuzz._wrapper.elf import Elf
from leofuzz._wrapper.link_info import LinkInfo, NativeObject
from leofuzz._wrapper.link_line import LinkedFile, LinkLine
from leofuzz._wrapper.modules import Modules

_HARNESS = "LLVMFuzzerTestOneInput"
_BITCODE_MAGIC = b"BC\xc0\xde"


def _is_fuzzing_engine(file: Elf) -> bool:
    """Whether it is a `main` for harnesses, as $LIB_FUZZING_ENGINE has. LeoFuzz brings its own."""
    return _HARNESS.encode() in file.data and _HARNESS in file.wanted() and "main" in file.defined()


@dataclass
class LinkContents:
    modules: Modules
    records: list[bytes]  # of IR; at first, those that the linker put in its output
    archives: list[Path] = field(default_factory=list)  # those with IR
    _flags: list[str] = field(default_factory=list)
    _objects: list[NativeObject] = field(default_factory=list)
    _libraries: dict[str, int] = field(default_factory=dict)
    _with_ir: list[tuple[str, Elf]] = field(default_factory=list)  # objects with IR, taken or not
    _has_engine: bool = False

    def add_sources(self, command: Command, output: Elf) -> None:
        """Sources on a link's command line leave no object behind."""
        tools, made = self.modules.tools, []
        for source in command.sources:
            try:
                if source.has_ir:
                    made.append(ir.record_of(source, command, tools, output))
                    continue
            except ToolError as error:
                warn_of_no_ir(source, error)
            data = ir.object_of(source, command, tools)
            self._objects.append(NativeObject(source.name, data, is_member=False))
        position = 0 if made and command.inputs[0].is_source else len(self.records)
        self.records[position:position] = made

    def add_file(self, file: LinkedFile) -> None:
        path, data = file.path or Path(), file.path.read_bytes() if file.path else b""
        binary = elf.parse(data)
        if archives.is_archive(data):
            self._add_archive(file, path, data)
        elif data.startswith(_BITCODE_MAGIC):  # from plain `clang -flto`
            self.records.append(ir_section.pack(ir_section.MODULE, data))
        elif binary and binary.is_object:
            engine = os.environ.get("LIB_FUZZING_ENGINE")
            is_users = binary.section(ir_section.SECTION) and not (
                engine and Path(engine).absolute() == path
            )
            if is_users or not self._drop_engine(binary):
                self._add_object(path.name, binary, is_member=False)
        elif binary and binary.section(ir_section.SECTION):
            self._libraries[str(path)] = ir_section.fingerprint(binary)
        else:
            self._flags.append(file.flag)

    def _drop_engine(self, file: Elf) -> bool:
        if not _is_fuzzing_engine(file):
            return False
        self._has_engine = True
        unwanted = ir_section.records(file, ir_section.MODULE)
        self.records[:] = [record for record in self.records if record not in unwanted]
        return True

    def drop_weak_main(self, command: Command) -> None:
        """A harness may bring one for builds without an engine. With an engine, it gives way."""
        if not (self._has_engine or command.links_libfuzzer):
            return
        modules, tools = self.modules, self.modules.tools
        symbols = modules.symbols(self.records)
        if "main" not in symbols.defined - symbols.strong:
            return
        for index, record in enumerate(self.records):
            bitcode = ir_section.unpack(record)
            if b"main" in bitcode and "main" in modules.symbols([record]).defined:
                made = compilation.decode(ir_section.note(record))
                note = compilation.encode(made and made._replace(has_unused_main=True))
                self.records[index] = ir_section.pack(
                    ir_section.MODULE, ir.without_main(bitcode, tools), note
                )

    def _add_object(self, name: str, file: Elf, *, is_member: bool) -> None:
        if file.section(ir_section.SECTION):
            self._with_ir.append((name, file))
        else:
            self._objects.append(NativeObject(name, file.data, is_member))

    def _add_archive(self, file: LinkedFile, path: Path, data: bytes) -> None:
        parsed = ((name, elf.parse(content)) for name, content in archives.members(path, data))
        members = [(f"{path.name}({name})", member) for name, member in parsed if member]
        kept = [(name, member) for name, member in members if not self._drop_engine(member)]
        if any(member.section(ir_section.SECTION) for _, member in members):
            self.archives.append(path)
            for name, member in kept:
                self._add_object(name, member, is_member=not file.is_whole)
        elif len(kept) == len(members):
            whole = ["-Wl,--whole-archive", file.flag, "-Wl,--no-whole-archive"]
            self._flags += whole if file.is_whole else [file.flag]

    def _machine_code_only(self, file: Elf) -> bytes:
        """The object with weak symbols and no constructors, so that its IR takes precedence."""
        removed = (ir_section.SECTION, "*.init_array*", "*.fini_array*")
        flags = ["--weaken", "--wildcard", *(f"--remove-section={name}" for name in removed)]
        return self.modules.tools.run("llvm-objcopy", [*flags, "-", "-"], file.data)

    def complete(self, output: Elf) -> None:
        """Looks among the objects for what the IR uses and does not define.

        Unoptimised code may call a member that the optimised code had no need of. And `ld -r` may
        have merged an object that has IR with one that has none.
        """
        providers = {s: each for each in reversed(self._with_ir) for s in each[1].defined()}
        imported, resolved = output.wanted(), output.contained()
        for each in filter(None, (elf.parse(native.data) for native in self._objects)):
            resolved |= each.defined()
        merged: dict[Elf, str] = {}
        taken: set[bytes] = set()
        while providers and not taken.issuperset(self.records):
            taken = set(self.records)
            missing = self.modules.symbols(self.records).wanted - imported
            for symbol in sorted(missing & providers.keys()):
                name, file = providers[symbol]
                records = ir_section.records(file, ir_section.MODULE)
                if taken.issuperset(records):
                    merged[file] = name
                elif symbol not in resolved:
                    self.records += [record for record in records if record not in self.records]
        for file, name in merged.items():
            self._objects.append(NativeObject(name, self._machine_code_only(file), is_member=False))

    def link_info(self, line: LinkLine) -> LinkInfo:
        return LinkInfo((*self._flags, *line.flags), tuple(self._objects), self._libraries)
