"""Explains from OUT's records, and puts what can be measured in their place.

Most jobs end with nothing to measure, so what that takes is imported when it is needed.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leofuzz._errors import InputError, LeoFuzzError
from leofuzz._explain.records import Explanation
from leofuzz._explain.stored import StoredCampaign, from_records, read_stored, with_arguments
from leofuzz._explain.workshop import find_bitcode, has_origin
from leofuzz._listener import Listener, Silence
from leofuzz._output.status import TargetStatus

_TIME_S = 20.0  # of the command, without its builds; a guess at a user's patience
_LARGEST_INPUT_MIB = 64
# Of a summary or a page. The builds' times are fitted to the hard suite's programs.
_SHARE_OF_CAMPAIGN = 0.1
_BUILDS_S, _BUILDS_S_PER_MB = 0.5, 3.0


def _read_input(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((_LARGEST_INPUT_MIB << 20) + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the input {path}: {error.strerror}. Check the path."
        ) from None
    if len(data) > _LARGEST_INPUT_MIB << 20:
        raise InputError(f"{path} is over the limit of {_LARGEST_INPUT_MIB} MiB. Cut it down.")
    return data


def _recorded(campaign: StoredCampaign, targets: Sequence[TargetStatus]) -> Explanation:
    found = (with_arguments(campaign, each, from_records(campaign, each)) for each in targets)
    return Explanation(targets=tuple(found))


def _measured(
    campaign: StoredCampaign,
    targets: Sequence[TargetStatus],
    given: tuple[str, bytes] | None,
    build: Path | None,
    time_s: float,
    listener: Listener,
) -> Explanation:
    from leofuzz._explain.groups import groupable
    from leofuzz._explain.kept_inputs import KeptInput
    from leofuzz._explain.measuring import Request, measure

    recorded = _recorded(campaign, targets)
    wanted = [t for t in targets if campaign.is_open(t) or (given and t.reason is None)]
    findings = [] if given else groupable(campaign)
    if not wanted and not findings:
        return recorded
    bitcode = find_bitcode(campaign, build)
    wanted = [each for each in wanted if each.target in campaign.planned]
    searched = campaign.searched_for(targets[0]) if len(targets) == 1 else None
    one = KeptInput(given[0], lambda: given[1], searched) if given else None
    found = measure(Request(campaign, wanted, findings, one, time_s), bitcode, listener)
    pairs, notes = zip(wanted, found.targets, strict=False), found.notes
    better = {status.target: with_arguments(campaign, status, each) for status, each in pairs}
    if found.runs and (left := len(wanted) - len(better)):
        notes += (f"The time ran out before {left:,} of the targets. Name one to measure it.",)
    merged = tuple(better.get(each.target, each) for each in recorded.targets)
    return replace(found, targets=merged, notes=notes)


def explain(
    out: Path, target: str | None, input_path: Path | None, build: Path | None, listener: Listener
) -> Explanation:
    campaign = read_stored(out)
    targets = campaign.choose(target)
    given = (str(input_path), _read_input(input_path)) if input_path else None
    if not targets:
        return Explanation(targets=(), notes=("The campaign has not got as far as its targets.",))
    try:
        return _measured(campaign, targets, given, build, _TIME_S, listener)
    except LeoFuzzError as error:
        if given or build:
            raise
        note = f"This is from the campaign's records alone: {error}"
        return replace(_recorded(campaign, targets), notes=(note,))


def _affordable(
    campaign: StoredCampaign, targets: Sequence[TargetStatus], least_s: float
) -> Explanation:
    time_s = max(least_s, _SHARE_OF_CAMPAIGN * campaign.status.elapsed_s) - _BUILDS_S
    # An OUT may have come from elsewhere, and only the user's own program is run unasked.
    if time_s > 0 and (plan := campaign.plan) and has_origin(plan, outside=campaign.out):
        time_s -= _BUILDS_S_PER_MB * Path(plan.origin).stat().st_size / 1e6
        if time_s > 0:
            return _measured(campaign, targets, None, None, min(time_s, _TIME_S), Silence())
    return _recorded(campaign, targets)


def in_passing(
    out: Path, names: Collection[str] | None = None, *, least_s: float = 0.0, runs: bool = True
) -> Explanation:
    """Of the open targets, for a summary or a page. It never fails.

    It measures if that fits in a tenth of the campaign's time, or in `least_s`.
    """
    found = Explanation(targets=())
    with suppress(Exception):
        campaign = read_stored(out)
        targets = [t for t in campaign.status.targets if names is None or t.target in names]
        targets = list(filter(campaign.is_open, targets))
        found = _recorded(campaign, targets)
        if runs:
            found = _affordable(campaign, targets, least_s)
    return found
