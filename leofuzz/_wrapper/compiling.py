"""`-c`: the objects that clang makes, each with its IR added."""

from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper import dependencies, elf, ir, ir_section
from leofuzz._wrapper.command import Command, Input
from leofuzz._wrapper.tools import Tools, warn

# An object for link-time optimisation is optimised bitcode, which has no sections.
_WITHOUT_LTO = (
    *("-fno-lto", "-fno-whole-program-vtables", "-fno-virtual-function-elimination"),
    *("-fno-sanitize=cfi", "-Qunused-arguments"),
)


def warn_of_no_ir(source: Input, error: ToolError) -> None:
    warn(
        f"cannot save the IR of {source.name}: {error}\n"
        "It will be linked as machine code, in which no target can be found. If you need targets "
        "there, make it compile from a file with `-O0 -g -emit-llvm`."
    )


def _add_ir(source: Input, command: Command, tools: Tools, rule: Path | None) -> None:
    path = Path(command.output or Path(source.name).stem + ".o")
    native = elf.read(path)
    if native is None:
        return  # for another kind of machine; a link will say so
    bitcode = native.section(ir.EMBEDDED_SECTION) if ir.can_embed(command) else b""
    if bitcode:
        native.exclude(ir.EMBEDDED_SECTION)
        native.exclude(ir.EMBEDDED_COMMAND_SECTION)
        rule = rule or dependencies.users_rule(command, path)
        record = ir.embedded_record(bitcode, source, command, tools, rule)
    else:
        record = ir.record_of(source, command, tools, native)
    native.add_section(path, ir_section.SECTION, record)


def _extra_flags(command: Command) -> tuple[str, ...]:
    if command.last(r"-flto(=.*)?|-fno-lto").startswith("-flto"):
        return _WITHOUT_LTO
    only_ir = all(source.has_ir and source.language != "ir" for source in command.inputs)
    return ir.EMBEDDING_FLAGS if only_ir and ir.can_embed(command) else ()


def compile_objects(command: Command) -> int:
    tools, extra = Tools(command), _extra_flags(command)
    lists_files = extra == ir.EMBEDDING_FLAGS and dependencies.can_add_rule(command)
    with dependencies.scratch_rule() as scratch:
        rule = scratch if lists_files else None
        status = tools.run_as_asked((*extra, *dependencies.flags_for(rule)))
        for source in command.sources if status == 0 else ():
            try:
                if source.has_ir:
                    _add_ir(source, command, tools, rule)
            except ToolError as error:
                warn_of_no_ir(source, error)
    return status
