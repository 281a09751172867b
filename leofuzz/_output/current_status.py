"""The stored status, with what has become of the campaign and its findings since."""

from dataclasses import replace
from pathlib import Path

from leofuzz._locks import is_locked
from leofuzz._output.folder import read_campaign
from leofuzz._output.status import Status
from leofuzz._triage.damage import damage_of


def current_status(out: Path) -> Status:
    status = read_campaign(out).status
    running = is_locked(out)
    if not running and status.stop_reason is None:
        status = read_campaign(out).status  # it may have just ended
    findings = tuple(replace(each, damage=damage_of(out, each.id)) for each in status.findings)
    return replace(status, running=running, findings=findings)
