"""Makes a copy of the program that evaluates its targets' conditions.

The copy is what is analysed and built, so a condition's tests are steps like any other branch, and
its target is the block that runs when it holds.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from leofuzz._digests import file_digest
from leofuzz._listener import Listener
from leofuzz._static.conditions.code import HOLDS, Code
from leofuzz._static.conditions.lowering import lower
from leofuzz._static.conditions.scopes import Answer, Globals, Scope, Site
from leofuzz._static.conditions.string_functions import FUNCTIONS
from leofuzz._static.conditions.tokens import ConditionError, tokenise
from leofuzz._static.conditions.unknown_names import UnknownName, explain
from leofuzz._static.resolve import Copy, Resolution, Resolver
from leofuzz._static.resolved_targets import Condition, ResolvedTarget, resolve_target
from leofuzz._targets.spec import TargetSpec
from leofuzz._text import listed
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.store import open_store

MOST_CONDITIONS = 1000  # as in afl_core/conditions/flags.c


@dataclass(frozen=True)
class ConditionedProgram:
    bitcode: bytes | None  # None if no condition has gone into it
    targets: Mapping[str, ResolvedTarget]  # those with a condition, by their text


@dataclass(frozen=True)
class _Pass:
    bitcode: Path
    toolchain: Toolchain
    plugin: Path

    def run(self, job: str, request: object) -> tuple[bytes, bytes]:
        """Its answer, and the bitcode that `conditions` makes."""
        text = json.dumps(request)

        def make() -> bytes:
            with TemporaryDirectory(prefix="leofuzz-") as work:
                file, made = Path(work, "request.json"), Path(work, "made.bc")
                file.write_text(text)
                made.touch()
                flags = [f"-load-pass-plugin={self.plugin}", "-passes=leofuzz"]
                flags += ["-o", str(made)] if job == "conditions" else ["-disable-output"]
                settings = {"LEOFUZZ_PASS_JOB": job, "LEOFUZZ_PASS_FILE": str(file)}
                self.toolchain.require("opt", [*flags, self.bitcode.absolute()], settings)
                return file.read_bytes() + b"\n" + made.read_bytes()

        inputs = (job, file_digest(self.bitcode), self.toolchain.identity, self.plugin.name, text)
        with open_store() as store:
            answer, _, made = store.fetch(inputs, make).partition(b"\n")
        return answer, made


def _read_scopes(
    tool: _Pass, resolver: Resolver, places: Mapping[TargetSpec, Resolution]
) -> Answer:
    names = {function.symbol for function in FUNCTIONS.values()}
    for spec in places:
        with suppress(ConditionError):  # it comes again, when the condition is parsed
            tokens = tokenise(spec.condition or "")
            names.update(each.text.rpartition(":")[2] for each in tokens if each.kind == "name")

    def described(copy: Copy) -> list[int]:
        lines = resolver.sources.statement(copy.file, copy.line)
        return [*copy, lines[0], lines[-1]]

    copies = [list(map(described, sorted(place.copies))) for place in places.values()]
    return msgspec.json.decode(tool.run("scopes", [sorted(names), copies])[0], type=Answer)


def _lower_at(
    spec: TargetSpec, scopes: Sequence[Scope], files: Sequence[str], listener: Listener
) -> list[tuple[Site, Code]] | str:
    """As in gdb, it need not make sense at every copy of its line. A string says why at none."""
    lowered, failures = [], []
    for scope in scopes:
        try:
            lowered.append((scope.site, lower(spec.condition or "", scope)))
        except ConditionError as error:
            failures.append((scope.site, error))

    def reason(errors: Sequence[ConditionError]) -> str:
        error = max(errors, key=lambda each: each.at)
        return explain(error, files) if isinstance(error, UnknownName) else str(error)

    if not scopes:
        return "a condition cannot be evaluated in a naked function; put the target in its caller"
    if not lowered:
        return f"in its condition, {reason([error for _, error in failures])}"
    covered = {site.owner for site, _ in lowered}
    if missed := [(site, error) for site, error in failures if site.owner not in covered]:
        functions = listed(list(dict.fromkeys(site.function for site, _ in missed)))
        listener.warn(
            f"{spec.text} leaves out its line's code in {functions}: "
            f"{reason([error for _, error in missed])}."
        )
    return lowered


def insert_conditions(
    specs: Sequence[TargetSpec],
    resolver: Resolver,
    bitcode: Path,
    toolchain: Toolchain,
    plugin: Path,
    listener: Listener,
) -> ConditionedProgram:
    """`specs` all have a condition, and `resolver` is that of `bitcode`."""
    targets = {spec.text: resolve_target(resolver, spec) for spec in specs}
    too_many = f"at most {MOST_CONDITIONS:,} targets may have a condition; split the targets file"
    targets |= {spec.text: ResolvedTarget(spec.text, too_many) for spec in specs[MOST_CONDITIONS:]}
    places = {s: place for s in specs if isinstance(place := targets[s.text].place, Resolution)}
    if not places:
        return ConditionedProgram(None, targets)
    tool = _Pass(bitcode, toolchain, plugin)
    answer = _read_scopes(tool, resolver, places)
    program, files = Globals(answer), resolver.program.files
    accepted: dict[TargetSpec, list[tuple[Site, Code]]] = {}
    for spec, sites in zip(places, answer.sites, strict=True):
        lowered = _lower_at(spec, [Scope(program, site) for site in sites], files, listener)
        if isinstance(lowered, str):
            targets[spec.text] = ResolvedTarget(spec.text, lowered)
        else:
            accepted[spec] = lowered
    if not accepted:
        return ConditionedProgram(None, targets)

    request = [
        [number, site.block, site.point, code.instructions]
        for number, lowered in enumerate(accepted.values(), start=1)
        for site, code in lowered
    ]
    numbering, made = tool.run("conditions", request)
    new_blocks = iter(msgspec.json.decode(numbering, type=list[dict[int, int]]))
    for number, (spec, lowered) in enumerate(accepted.items(), start=1):
        placed = [(site, code, next(new_blocks)) for site, code in lowered]
        copies = frozenset(Copy(blocks[HOLDS], site.file, site.line) for site, _, blocks in placed)
        tests = {blocks[at]: text for _, code, blocks in placed for at, text in code.tests.items()}
        place = replace(places[spec], copies=copies)
        targets[spec.text] = ResolvedTarget(spec.text, place, condition=Condition(number, tests))
    return ConditionedProgram(made, targets)
