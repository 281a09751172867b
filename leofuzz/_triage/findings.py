"""OUT/findings: a folder for each distinct bug, renamed into place whole."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._files import read_record, to_json
from leofuzz._triage.attribution import Attribution, Attributor, Identity
from leofuzz._triage.crash import Crash, LookUp, read_crash
from leofuzz._triage.fresh import FreshRunner
from leofuzz._triage.scratch import emptied
from leofuzz._triage.symbolizer import Frame

FORMAT = 1
FOLDER = "findings"
MOST_UNCONFIRMED = 20
_RECORD_NAME = "finding.json"
_UNCONFIRMED_REPORT = (
    "This input crashed the fuzzing executable, but not a fresh process twice in the same place.\n"
    "The crash may depend on memory layout, uninitialised memory, time or chance.\n"
)


@dataclass(frozen=True)
class Suspect:
    """An input that crashed the fuzzing executable."""

    data: bytes
    signature: int
    found_s: float
    origin: str


@dataclass(frozen=True)
class Finding:
    format: int
    number: int
    kind: str
    confirmed: bool
    found_s: float
    origin: str  # what made its input
    stack: tuple[Frame, ...]
    signature: int  # the engine's
    bitcode_digest: str  # of the program that `stack` has the lines of

    @property
    def input(self) -> str:
        return f"{FOLDER}/{self.number:04}/input"

    def describe(self, attribution: Attribution) -> str:
        if not self.confirmed:
            return f"finding {self.number}: a crash that a fresh process does not repeat"
        if triggered := [link.target for link in attribution.links if link.depth == 0]:
            return f"triggered {', '.join(triggered)}: {self.kind}, finding {self.number}"
        text = f"finding {self.number}: {self.kind} at {attribution.location or 'an unknown line'}"
        return text + "".join(f"; called from {link.target}" for link in attribution.links[:1])


def read_findings(out: Path) -> Iterator[Finding]:
    for path in sorted((out / FOLDER).glob(f"[0-9]*/{_RECORD_NAME}")):
        yield read_record(path, Finding, FORMAT)


class Triage:
    """Confirms crashes, and keeps one finding for each bug."""

    def __init__(
        self,
        out: Path,
        runner: FreshRunner,
        look_up: LookUp,
        attributor: Attributor,
        script: str,
        bitcode_digest: str,
    ) -> None:
        self._out = out
        self._runner = runner
        self._look_up = look_up
        self._attributor = attributor
        self._script = script
        self._bitcode_digest = bitcode_digest
        self.findings: dict[Finding, Attribution] = {}
        self.stale: set[Finding] = set()  # those that the rebuilt program survives
        self._identities: set[Identity] = set()
        (out / FOLDER).mkdir(exist_ok=True)
        for finding in read_findings(out):
            self._adopt(finding)

    def _adopt(self, finding: Finding) -> None:
        """A finding from an earlier version of the program counts only if it still crashes."""
        kind, stack = finding.kind, finding.stack
        if finding.confirmed and finding.bitcode_digest != self._bitcode_digest:
            crash = self._crash((self._out / finding.input).read_bytes())
            if crash is None:
                self.stale.add(finding)
                self.findings[finding] = replace(self._attributor.attribute(kind, stack), links=())
                return
            kind, stack = crash.kind, crash.stack
        self.findings[finding] = self._attributor.attribute(kind, stack)
        if finding.confirmed:
            self._identities.add(self.findings[finding].identity)

    def _crash(self, data: bytes) -> Crash | None:
        return read_crash(self._runner.run(data), self._look_up)

    def _identity(self, crash: Crash | None) -> Identity | None:
        return self._attributor.attribute(crash.kind, crash.stack).identity if crash else None

    def examine(self, suspect: Suspect) -> tuple[bool, Finding | None]:
        """Whether the crash is confirmed, and its finding if that is new."""
        crash = self._crash(suspect.data)
        identity = self._identity(crash)
        if identity in self._identities:
            return True, None
        # A second run, so that what is called confirmed also replays for the user.
        if crash and self._identity(self._crash(suspect.data)) == identity:
            return True, self._store(suspect, crash)
        unconfirmed = [finding.signature for finding in self.findings if not finding.confirmed]
        if suspect.signature in unconfirmed or len(unconfirmed) >= MOST_UNCONFIRMED:
            return False, None
        return False, self._store(suspect, None)

    def _store(self, suspect: Suspect, crash: Crash | None) -> Finding:
        folder = self._out / FOLDER
        taken = (int(path.name) for path in folder.iterdir() if path.name.isdecimal())
        known = (finding.number for finding in self.findings)
        finding = Finding(
            format=FORMAT,
            number=1 + max((*taken, *known), default=0),
            kind=crash.kind if crash else "unconfirmed",
            confirmed=crash is not None,
            found_s=suspect.found_s,
            origin=suspect.origin,
            stack=self._attributor.own_frames(crash.stack) if crash else (),
            signature=suspect.signature,
            bitcode_digest=self._bitcode_digest,
        )
        draft = emptied(folder / ".draft")
        draft.chmod(folder.stat().st_mode)
        (draft / "input").write_bytes(suspect.data)
        report = crash.report if crash else _UNCONFIRMED_REPORT
        (draft / "report.txt").write_bytes(os.fsencode(report))
        (draft / "reproduce.sh").write_bytes(os.fsencode(self._script))
        (draft / "reproduce.sh").chmod(0o755)
        (draft / _RECORD_NAME).write_text(to_json(finding, indent=1))
        draft.rename((self._out / finding.input).parent)
        self._adopt(finding)
        return finding
