"""Groups findings by the store that has made their bad pointer or index.

A store is blamed only if its value was out of bounds as it was stored, and came to the crash
through copies and constant steps alone. afl_core/observer/accesses.c decides that.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leofuzz._explain.layout import Kind
from leofuzz._explain.observer import Blame, Observer
from leofuzz._explain.quotes import Quotes
from leofuzz._explain.records import FindingGroup
from leofuzz._explain.stored import StoredCampaign
from leofuzz._triage.findings import Finding, read_findings
from leofuzz._triage.oracles import Oracle


def _is_bad_address(finding: Finding) -> bool:
    """A stale pointer was sound when it was stored."""
    if "-use-after-" in finding.kind:
        return finding.context.is_wild
    kinds = ("buffer-overflow", "buffer-underflow", "SEGV", "BUS", "unknown-crash")
    return finding.kind.endswith(kinds)


def groupable(campaign: StoredCampaign) -> list[Finding]:
    """None if there are too few for a group."""
    digest = campaign.plan.bitcode_digest if campaign.plan else None
    found = [
        each
        for each in read_findings(campaign.out)
        if each.confirmed and each.oracle is Oracle.CRASH and each.bitcode_digest == digest
        if _is_bad_address(each)
    ]
    return found if len(found) > 1 else []


def _blame(
    observer: Observer, campaign: StoredCampaign, finding: Finding, decoys: dict[str, str]
) -> Blame | None:
    assert campaign.plan
    files = campaign.plan.files
    frame = next((each for each in finding.stack if each.file in files), None)
    try:
        case = finding.test_case(campaign.out)
    except OSError:
        return None
    if not frame:
        return None
    observer.watch(observer.sites.measured_on(files.index(frame.file), [frame.line]))
    case = replace(case, decoys=tuple({**decoys, **dict(case.decoys)}.items()))
    run = observer.run(finding.input, case, blames=True)
    blame = observer.blame() if run.ending.report else None
    return blame if blame and blame.store.kind is Kind.STORE and blame.store.line else None


def groups_of(
    findings: Sequence[Finding],
    observer: Observer,
    campaign: StoredCampaign,
    quotes: Quotes,
    deadline_s: float,
) -> Iterator[FindingGroup]:
    members: dict[Blame, list[int]] = defaultdict(list)
    for finding in findings:
        if time.monotonic() > deadline_s:
            break
        if blame := _blame(observer, campaign, finding, campaign.decoys()):
            members[blame].append(finding.number)
    for blame, numbers in members.items():
        if len(numbers) > 1:
            place = blame.store.file, blame.store.line
            value = "index" if blame.is_index else "pointer"
            yield FindingGroup(quotes.place(*place), quotes.source(*place), value, tuple(numbers))
