"""OUT/findings: a folder for each distinct bug, renamed into place whole."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._files import with_reserve, write_file
from leofuzz._program import view
from leofuzz._program.arguments import shown
from leofuzz._program.invocation import TestCase
from leofuzz._program.scratch import emptied
from leofuzz._records import read_record, to_json
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.crash import NO_CONTEXT, CrashContext
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.symbolizer import Frame

FORMAT = 1
FOLDER = "findings"
ORIGINAL_NAME = "original"  # the input as it was found, once a shorter one has taken its place
OWN_PROGRAM_NAME = "program"  # of a finding whose oracle has a build of its own
REPORT_NAME = "report.txt"
SCRIPT_NAME = "reproduce.sh"
RECORD_NAME = "finding.json"


def input_of(number: int) -> str:
    return f"{FOLDER}/{number:04}/input"


class Finding(msgspec.Struct, frozen=True):
    format: int
    number: int
    kind: str
    confirmed: bool
    found_s: float
    origin: str  # what made its input
    stack: tuple[Frame, ...]
    signature: int  # the engine's
    bitcode_digest: str  # of the program that `stack` has the lines of
    # These two are stored under the names that format 1 has for them.
    context: CrashContext = msgspec.field(default=NO_CONTEXT, name="scene")
    oracle: Oracle = msgspec.field(default=Oracle.CRASH, name="watch")
    arguments: tuple[str, ...] | None = None  # that it was confirmed with; None: the campaign's
    input_digests: tuple[str, ...] = ()  # as found, and as minimised; none from an old release
    decoys: tuple[tuple[str, str], ...] = ()  # that it needs, as its test case has them
    is_searched: bool = False  # likewise

    @property
    def folder(self) -> str:
        """In OUT."""
        return self.input.removesuffix("/input")

    @property
    def input(self) -> str:
        return input_of(self.number)

    def test_case(self, out: Path) -> TestCase:
        return self.case_with((out / self.input).read_bytes())

    def case_with(self, data: bytes) -> TestCase:
        return TestCase(data, self.arguments, self.decoys, self.is_searched)

    def describe(self, attribution: Attribution) -> str:
        needs = f"; with the arguments {shown(self.arguments or ())}" * self.is_searched
        return self._outline(attribution) + needs

    def _outline(self, attribution: Attribution) -> str:
        if not self.confirmed:
            return f"finding {self.number}: a crash that a fresh process does not repeat"
        if triggered := [link.target for link in attribution.links if link.depth == 0]:
            return f"triggered {', '.join(triggered)}: {self.kind}, finding {self.number}"
        text = f"finding {self.number}: {self.kind} at {attribution.location or 'an unknown line'}"
        return text + "".join(f"; called from {link.target}" for link in attribution.links[:1])


def numbers(out: Path) -> list[int]:
    """Of all that have a folder."""
    return sorted({int(path.name) for path in (out / FOLDER).glob("*") if path.name.isdecimal()})


def read_finding(out: Path, number: int) -> Finding | None:
    """None if its record is missing or damaged."""
    try:
        finding = read_record((out / input_of(number)).with_name(RECORD_NAME), Finding, FORMAT)
    except (InputError, OSError):
        return None
    return finding if finding.number == number else None


def read_findings(out: Path) -> Iterator[Finding]:
    return filter(None, (read_finding(out, number) for number in numbers(out)))


def write_finding(
    out: Path, finding: Finding, data: bytes, report: str, script: str, program: Path | None = None
) -> None:
    with_reserve(out / FOLDER, partial(_write_folder, out, finding, data, report, script, program))


def _write_folder(
    out: Path, finding: Finding, data: bytes, report: str, script: str, program: Path | None
) -> None:
    draft = emptied(out / FOLDER / ".draft")
    draft.chmod(draft.parent.stat().st_mode)
    (draft / "input").write_bytes(data)
    (draft / REPORT_NAME).write_bytes(os.fsencode(report))
    (draft / SCRIPT_NAME).write_bytes(os.fsencode(script))
    (draft / SCRIPT_NAME).chmod(0o755)
    (draft / view.LIBRARY_NAME).write_bytes(view.library().read_bytes())  # for the script
    if program:
        shutil.copy(program, draft / OWN_PROGRAM_NAME)
    (draft / RECORD_NAME).write_text(to_json(finding, indent=1))
    draft.rename(out / finding.folder)


def replace_input(out: Path, finding: Finding, data: bytes, report: str) -> None:
    """With one that has the same crash, so the folder is right after each of these steps."""
    path = out / finding.input
    original = path.read_bytes()
    record = msgspec.structs.replace(finding, input_digests=(digest_of(original), digest_of(data)))
    write_file(path.with_name(RECORD_NAME), to_json(record, indent=1))
    write_file(path.with_name(ORIGINAL_NAME), original)
    write_file(path, data)
    write_file(path.with_name(REPORT_NAME), report)
