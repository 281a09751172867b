"""Semgrep's --json."""

from collections.abc import Iterator

from leofuzz._targets.analysers.fields import Fields, field, one_or_many, part, position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, cwes_in

_LINT_CATEGORIES = ("best-practice", "maintainability", "performance", "portability")


def read_semgrep(result: Fields) -> Iterator[Alarm]:
    start, extra = part(result, "start"), part(result, "extra")
    metadata = part(extra, "metadata")
    is_lint = metadata.get("category") in _LINT_CATEGORIES
    if not extra.get("is_ignored"):
        yield Alarm(
            place=Place("", field(result, "path", ""), position(start, "line")),
            message=field(extra, "message", "").strip(),
            rule=field(result, "check_id", ""),
            level="style" if is_lint else field(extra, "severity", "warning").lower(),
            column=position(start, "col"),
            cwes=cwes_in(*one_or_many(metadata, "cwe")),
        )
