"""`leofuzz static`, step by step."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from leofuzz._build import executables, link_flags
from leofuzz._build.background import BackgroundBuilds
from leofuzz._build.link_inputs import LinkInputs, read_link_inputs
from leofuzz._build.plugins import Plugins
from leofuzz._build.whole_program import WholeProgram
from leofuzz._digests import file_digest
from leofuzz._errors import InputError
from leofuzz._files import replacing, write_file
from leofuzz._listener import Listener, Silence
from leofuzz._locks import locked
from leofuzz._records import to_json
from leofuzz._static import bitcode
from leofuzz._static.analysis import analyse
from leofuzz._static.conditions.insertion import insert_conditions
from leofuzz._static.dormant import dormant_entries
from leofuzz._static.drawing import draw
from leofuzz._static.graph import Graph, build_graph
from leofuzz._static.helpers import small_functions
from leofuzz._static.plan import FORMAT, OBJECT_FOLDER, PLAN_NAME, Form, Plan, Target, read_plan
from leofuzz._static.program import export
from leofuzz._static.resolve import Resolver
from leofuzz._static.resolved_targets import ResolvedTarget, as_counted, resolve_target
from leofuzz._static.words import word_groups
from leofuzz._targets.spec import TargetSpec, read_targets
from leofuzz._toolchain import cache, llvm
from leofuzz._toolchain.store import open_store

_BITCODE_PATTERN = "program-" + "[0-9a-f]" * 16 + ".bc"
_OBJECT_PATTERN = "[0-9a-f]" * 16 + ".[aol]*"
_EXECUTABLE_PATTERN = "*-" + "[0-9a-f]" * 16


@dataclass(frozen=True)
class StaticOptions:
    bitcode: Path
    folder: Path
    form: Form | None = None
    sanitizer: bool = True
    link_flags: tuple[str, ...] = ()
    in_units: bool = False
    named: tuple[str, ...] = ()  # words of the user's that may be paths, and lead to plugins
    plugins: Plugins | None = None  # if they are not to be looked for
    is_old: bool = False  # a patch's old program, whose libraries have been built anew since


def _check_folder(folder: Path) -> None:
    if (folder / PLAN_NAME).exists():
        read_plan(folder)  # refuses a newer format, and a file that is not ours
    elif folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with -o.")


def _drawable(plan: Plan, text: str) -> Target:
    for target in plan.targets:
        if target.text == text and target.sequences:
            return target
    raise InputError(f"cannot draw {text}: give a resolved target, as the targets file spells it.")


def _files(folder: Path) -> set[Path]:
    return {
        *folder.glob(_BITCODE_PATTERN),
        *(folder / executables.FOLDER).glob(_EXECUTABLE_PATTERN),
        *(folder / OBJECT_FOLDER).glob(_OBJECT_PATTERN),
    }


@dataclass(frozen=True)
class LoadedProgram:
    """A program that has been read, and has no targets yet. Nothing has been written."""

    options: StaticOptions
    plan: Plan
    graph: Graph
    resolver: Resolver
    link_inputs: LinkInputs
    toolchain: llvm.Toolchain
    whole: WholeProgram

    def planned(self, resolved: Sequence[ResolvedTarget], listener: Listener) -> Plan:
        with listener.busy("Finding the target sequences"):
            steps, targets = analyse(
                self.resolver.program, self.graph, self.resolver.sources, resolved
            )
        return replace(self.plan, steps=steps, targets=targets)

    def _copy_inputs(self) -> None:
        with replacing(self.options.folder / self.plan.bitcode_name) as draft:
            shutil.copyfile(self.whole.path, draft)
        self.link_inputs.write_files(self.toolchain)

    def write(self, plan: Plan, listener: Listener, *, fuzzing_only: bool = False) -> None:
        """The plan is written last, so a failure leaves the folder's earlier build whole."""
        folder = self.options.folder
        folder.mkdir(parents=True, exist_ok=True)
        refusal = f"{folder} is in use. Stop that campaign, or choose another -o."
        with locked(folder, refusal=refusal):
            earlier = _files(folder)
            try:
                self._copy_inputs()
                with closing(BackgroundBuilds(folder, plan, self.toolchain, listener)) as builds:
                    if fuzzing_only:
                        builds.wait(builds.fuzzing)
                    else:
                        builds.wait_for_all()
            except BaseException:
                for path in _files(folder) - earlier:
                    path.unlink()
                raise
            write_file(folder / PLAN_NAME, to_json(plan))
            self._keep_only([path for path in astuple(builds.executables) if path])

    def builder(self, listener: Listener) -> executables.Builder:
        return executables.Builder(self.options.folder, self.plan, self.toolchain, listener)

    def build(self, variant: executables.Variant, listener: Listener) -> Path:
        """An executable that needs no targets."""
        builder = self.builder(listener)
        if not builder.path(variant).exists():
            self.options.folder.mkdir(parents=True, exist_ok=True)
            self._copy_inputs()
        return builder.ensure(variant)

    def remove_other_builds(self) -> None:
        """For a program that is only replayed."""
        self._keep_only([self.builder(Silence()).path(executables.CONFIRMING)])

    def _keep_only(self, built: Sequence[Path]) -> None:
        current = {
            self.plan.bitcode_name,
            *(path.name for path in (*built, *self.link_inputs.files)),
        }
        for path in _files(self.options.folder):
            if path.name not in current:
                path.unlink()


def _check_bitcode(path: Path, toolchain: llvm.Toolchain) -> None:
    """The store remembers that it passed."""

    def check() -> bytes:
        bitcode.check(path, toolchain)
        return b""

    checkers = [
        file_digest(each) for each in sorted(Path(bitcode.__file__).parent.glob("bitcode*.py"))
    ]
    with open_store() as store:
        store.fetch(("check", file_digest(path), toolchain.identity, checkers), check)


def _with_plugins(
    options: StaticOptions, flags: Sequence[str], toolchain: llvm.Toolchain, listener: Listener
) -> tuple[WholeProgram, LinkInputs, set[str]]:
    """With what its link needs, and the symbols that code without bitcode may use."""
    link_inputs = read_link_inputs(options.bitcode, options.folder)
    whole = WholeProgram(options.bitcode, link_inputs, (*flags, *link_inputs.flags), toolchain)
    whole.add_plugins(options.plugins, options.named, listener)
    wanted = set(whole.wanted)
    if whole.plugins.joined:
        link_inputs = read_link_inputs(whole.path, options.folder)
        wanted |= link_flags.wanted_symbols(link_inputs.flags, toolchain)
        wanted |= link_inputs.wanted_symbols()
    if whole.plugins.load_more:
        wanted.add(link_flags.LOADS_CODE)
    link_inputs = replace(link_inputs, is_dynamic=whole.uses_exports)
    return whole, link_inputs, wanted.union(link_inputs.exported((*flags, *link_inputs.flags)))


def open_program(options: StaticOptions, listener: Listener) -> LoadedProgram:
    options = replace(options, bitcode=bitcode.locate(options.bitcode))
    major = bitcode.producer_major(options.bitcode)
    flags = link_flags.anchor(options.link_flags)
    _check_folder(options.folder)
    toolchain = llvm.choose(major)
    with listener.busy("Checking the bitcode"):
        _check_bitcode(options.bitcode, toolchain)
    whole, link_inputs, wanted = _with_plugins(options, flags, toolchain, listener)
    if not options.is_old:
        link_inputs.tell(listener)
    named = (*flags, *link_inputs.flags)
    plugin = cache.pass_plugin(toolchain, listener)
    with listener.busy("Reading the program's graphs"):
        program = export(whole.path, toolchain, plugin, sorted(wanted))
    if program.is_optimised:
        listener.warn(
            f"{options.bitcode} is optimised, so lines and bugs may be gone from it. "
            "Compile with -O0; LeoFuzz optimises after it has marked the targets."
        )
    if program.has_own_allocator:
        listener.note(
            f"{options.bitcode} has its own malloc. LeoFuzz runs it with the sanitizer's instead, "
            "which can see heap bugs, so the lines of that allocator are not reached."
        )
    graph = build_graph(program)
    parts = (options.bitcode.absolute(), *(each.path for each in whole.plugins.joined))
    plan = Plan(
        format=FORMAT,
        name=options.bitcode.stem,
        origin=str(options.bitcode.absolute()),
        bitcode_digest=file_digest(whole.path),
        llvm_major=major,
        is_cxx=program.is_cxx,
        is_harness=program.is_harness,
        sanitizer=options.sanitizer,
        link_flags=(*link_inputs.link_line, *flags),
        link_digest=link_flags.link_digest(named),
        form=options.form,
        files=tuple(program.files),
        tokens=tuple(program.tokens),
        words=word_groups(program),
        samples=tuple(program.samples),
        dormant=dormant_entries(program, graph),
        steps=(),
        targets=(),
        wanted_symbols=tuple(sorted(wanted)),
        helpers=small_functions(program),
        in_units=options.in_units,
        joined_from={str(path): file_digest(path) for path in parts}
        if whole.plugins.joined
        else {},
    )
    return LoadedProgram(options, plan, graph, Resolver(program), link_inputs, toolchain, whole)


def _with_conditions(
    opened: LoadedProgram, specs: Sequence[TargetSpec], listener: Listener
) -> tuple[LoadedProgram, Mapping[str, ResolvedTarget]]:
    """The program with their conditions in it, and the targets that have one, by their text."""
    if not (conditional := [spec for spec in specs if spec.condition is not None]):
        return opened, {}
    whole, toolchain, plan = opened.whole, opened.toolchain, opened.plan
    plugin = cache.pass_plugin(toolchain, listener)
    with listener.busy("Inserting the conditions"):
        made = insert_conditions(
            conditional, opened.resolver, whole.path, toolchain, plugin, listener
        )
        if made.bitcode is None:
            return opened, made.targets
        whole.change_to(made.bitcode)
        program = export(whole.path, toolchain, plugin, plan.wanted_symbols)
    graph = build_graph(program)
    plan = replace(
        plan,
        bitcode_digest=file_digest(whole.path),
        joined_from=plan.joined_from or {plan.origin: plan.bitcode_digest},
        tokens=tuple(program.tokens),
        words=word_groups(program),
        dormant=dormant_entries(program, graph),
    )
    return replace(opened, plan=plan, graph=graph, resolver=Resolver(program)), made.targets


def build(
    options: StaticOptions,
    targets: Path,
    listener: Listener,
    show: Callable[[Plan], None],
    drawn: Sequence[str] = (),
) -> Plan:
    """`show` gets the plan before the slow part, compiling, begins."""
    bitcode.producer_major(bitcode.locate(options.bitcode))  # of two mistakes, this is told first
    specs = read_targets(targets)
    paths = tuple(dict.fromkeys(spec.path for spec in specs if spec.path))
    opened = open_program(replace(options, named=paths), listener)
    specs = [as_counted(opened.resolver, spec, listener) for spec in specs]
    opened, conditional = _with_conditions(opened, specs, listener)
    resolved = [conditional.get(s.text) or resolve_target(opened.resolver, s) for s in specs]
    plan = opened.planned(resolved, listener)
    show(plan)
    if not any(target.is_usable for target in plan.targets):
        raise InputError(f"no usable target in {targets}. Mend those above and run again.")
    if plan.has_conditions:
        listener.note(
            "A target with a condition is reached when that holds, and a campaign then goes on for "
            "a crash there. If the condition is itself the bug, fuzz with `--until reached`."
        )
    to_draw = [_drawable(plan, text) for text in drawn]
    opened.write(plan, listener)
    for target in to_draw:
        path = options.folder / f"sequence-{plan.targets.index(target) + 1}.dot"
        write_file(path, draw(opened.resolver.program, opened.graph, plan, target))
        listener.note(f"Drew {target.text} in {path}")
    return plan
