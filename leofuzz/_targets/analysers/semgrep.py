"""Semgrep's --json."""

from collections.abc import Iterator

from msgspec import Struct, convert, field

from leofuzz._targets.analysers.schema import Unchecked, one_or_many, position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, cwes_in

_LINT_CATEGORIES = ("best-practice", "maintainability", "performance", "portability")


class _Point(Struct, frozen=True):
    line: int = 0
    col: int = 0


class _Extra(Struct, frozen=True):
    message: str = ""
    severity: str = "warning"
    metadata: Unchecked = field(default_factory=dict)  # whatever the rule's author wrote
    is_ignored: object = None


class _Result(Struct, frozen=True):
    check_id: str = ""
    path: str = ""
    start: _Point = _Point()
    extra: _Extra = _Extra()


class _Report(Struct, frozen=True):
    results: tuple[_Result, ...]


def read_semgrep(document: object) -> Iterator[Alarm]:
    for result in convert(document, _Report).results:
        extra = result.extra
        is_lint = extra.metadata.get("category") in _LINT_CATEGORIES
        if not extra.is_ignored:
            yield Alarm(
                place=Place("", result.path, position(result.start.line)),
                message=extra.message.strip(),
                rule=result.check_id,
                level="style" if is_lint else extra.severity.lower(),
                column=position(result.start.col),
                cwes=cwes_in(*one_or_many(extra.metadata.get("cwe"))),
            )
