"""The reports of UBSan's failed checks, of which a run that goes on may have several."""

import posixpath
import re
from collections.abc import Collection

MOST_SEEDS_CHECKED = 32

_REPORT = re.compile(
    r"(?m)^(?P<place>.*): runtime error: (?s:.*?)^SUMMARY: UndefinedBehaviorSanitizer: .*\n?"
)


def _place(report: re.Match[str]) -> str:
    return posixpath.basename(report["place"])


def failed_checks(report: str) -> dict[str, str]:
    """Each one's report by its place, which is name.c:LINE:COLUMN."""
    return {_place(each): each[0] for each in _REPORT.finditer(report)}


def without_checks(report: str, places: Collection[str]) -> str:
    if not places:
        return report
    return _REPORT.sub(lambda each: "" if _place(each) in places else each[0], report)
