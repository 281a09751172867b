"""Tells what is wrong with a finding's folder, after a bad copy, a power cut or an edit."""

from pathlib import Path

from leofuzz._digests import digest_of
from leofuzz._triage.findings import RECORD_NAME, Finding, read_finding

CHANGED_INPUT = "its input is not the one that was stored"


def input_damage(out: Path, finding: Finding) -> str | None:
    try:
        data = finding.test_case(out).data
    except OSError as error:
        return f"its input cannot be read ({error.strerror})"
    is_whole = not finding.input_digests or digest_of(data) in finding.input_digests
    return None if is_whole else CHANGED_INPUT


def damage_of(out: Path, number: int) -> str | None:
    finding = read_finding(out, number)
    return input_damage(out, finding) if finding else f"its {RECORD_NAME} cannot be read"
