"""`leofuzz replay`: runs a campaign's inputs again, each in a fresh process."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leofuzz._build.executables import CONFIRMING, Builder, Variant
from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._output.argument_sets import OWN
from leofuzz._output.folder import (
    JOB_BUILD_FOLDER,
    PROGRAM_NAME,
    CampaignRecord,
    keep_program,
    read_campaign,
)
from leofuzz._output.status import Status
from leofuzz._program.arguments import shown
from leofuzz._program.fresh import FreshRun, FreshRunner
from leofuzz._program.invocation import TestCase, is_file
from leofuzz._program.scratch import scratch_space
from leofuzz._static.plan import read_plan
from leofuzz._toolchain import llvm
from leofuzz._triage.crash import Crash, LookUp, read_crash
from leofuzz._triage.damage import damage_of
from leofuzz._triage.findings import OWN_PROGRAM_NAME, read_findings
from leofuzz._triage.oracles import ORACLES, Oracle, OracleSpec
from leofuzz._triage.symbolizer import Symbolizer


@dataclass(frozen=True)
class Replay:
    input: Path
    run: FreshRun
    crash: Crash | None
    damage: str | None  # to its finding


def _chosen(out: Path, status: Status, choice: str) -> Path:
    for target in status.targets:
        if target.target == choice:
            if target.input is None:
                raise InputError(f"{choice} is {target.state}, so it has no input to replay yet.")
            inputs = {finding.id: finding.input for finding in status.findings}
            linked = [inputs[link.finding] for link in target.findings if link.finding in inputs]
            return out / next(iter(linked), target.input)  # a crash says more than a visit
    for path in (Path(choice), out / choice, Path(choice, "input"), out / choice / "input"):
        if is_file(path):
            return path
    for finding in status.findings:
        if choice.lstrip("0") == str(finding.id):
            return out / finding.input
    raise InputError(
        f"{choice} is no target, finding number or file. `leofuzz status {out}` lists the targets."
    )


def _program(out: Path, record: CampaignRecord, listener: Listener) -> Path:
    """A job that found nothing may have ended before it had the confirming executable."""
    program, build = out / PROGRAM_NAME, out / JOB_BUILD_FOLDER
    if program.exists():
        return program
    if not build.is_dir():
        raise InputError(f"{program} is missing. Run the campaign or the job again to make it.")
    if (plan := read_plan(build)).bitcode_digest != record.bitcode_digest:
        raise InputError(f"{build} is of another program than the campaign. Run the job again.")
    keep_program(
        out, Builder(build, plan, llvm.choose(plan.llvm_major), listener).ensure(CONFIRMING)
    )
    return program


def _given(executable: Path, _variant: Variant) -> Path:
    return executable


def replay(out: Path, choice: str | None, listener: Listener) -> Iterator[Replay]:
    """One target's or file's input; without a choice, every finding's."""
    record = read_campaign(out)
    status = record.status
    findings = {(out / finding.input).resolve(): finding for finding in read_findings(out)}
    damages = {(out / f.input).resolve(): damage_of(out, f.id) for f in status.findings}
    paths = [_chosen(out, status, choice)] if choice else [out / f.input for f in status.findings]
    with (
        scratch_space() as space,
        closing(Symbolizer(Path(record.symbolizer))) as symbolizer,
    ):
        program = _program(out, record, listener).absolute()
        invocation = record.invocation.as_found_now(listener)
        for path in paths:
            damage = damages.get(path.resolve())
            if damage and not (is_file(path) and os.access(path, os.R_OK)):
                if choice:
                    raise InputError(f"{path.parent} is damaged: {damage}. Resume the campaign.")
                listener.warn(f"leaving out {path.parent}: {damage}.")
                continue
            finding = findings.get(path.resolve())
            case = finding.test_case(out) if finding else _case_of(path, out, record)
            if case.is_searched:
                listener.note(f"{path} runs with the arguments {shown(case.arguments or ())}")
            spec = ORACLES[finding.oracle if finding else Oracle.CRASH]
            mode = spec.mode(record.invocation)
            own = path.resolve().with_name(OWN_PROGRAM_NAME)
            executable = program if mode.build is CONFIRMING else own
            run = FreshRunner(partial(_given, executable), invocation, space).run(case, mode)
            yield Replay(path, run, _crash_in(run, spec, symbolizer.frames), damage)


def _case_of(path: Path, out: Path, record: CampaignRecord) -> TestCase:
    """A file in OUT has the arguments that it was found with."""
    data, place, out = path.read_bytes(), path.resolve(), out.resolve()
    for finding in read_findings(out):
        if place.parent == out / finding.folder:
            return finding.case_with(data)
    found = [r.arguments for r in record.reaches.values() if place == out / r.input]
    for each in (each for each in record.argument_sets if each.number != OWN):
        if place.is_relative_to(each.folder(out)) or each.tag in place.name.split(","):
            found.append(each.arguments)
    arguments = next(iter(found), None)
    return TestCase(data, arguments, is_searched=arguments is not None)


def _crash_in(run: FreshRun, spec: OracleSpec, look_up: LookUp) -> Crash | None:
    """With the whole report. A run that looks for leaks may crash instead."""
    if crash := read_crash(run, look_up):
        return crash
    faults = spec.read(run, look_up)
    return replace(faults[0], report="\n".join(each.report for each in faults)) if faults else None
