"""What OUT/job.json keeps of a crash report."""

from dataclasses import dataclass

from leofuzz._triage.symbolizer import Frame


@dataclass(frozen=True)
class ReportedFrame:
    function: str
    place: str  # as the report has it; may be empty
    file: str  # in this build
    lines: tuple[int, ...]  # that count as it
    function_lines: tuple[int, ...]  # the first and the last

    def is_at(self, frame: Frame) -> bool:
        return frame.file == self.file and frame.line in self.lines

    def is_around(self, frame: Frame) -> bool:
        first, last = self.function_lines
        return frame.file == self.file and first <= frame.line <= last

    def __str__(self) -> str:
        return f"{self.function} {self.place}".strip()


@dataclass(frozen=True)
class Reported:
    """A report, as far as it is about this program."""

    heading: str  # its fault and its access
    kinds: tuple[str, ...]
    access: str
    stack: tuple[ReportedFrame, ...]
    freed: tuple[ReportedFrame, ...] = ()
    allocated: tuple[ReportedFrame, ...] = ()
    is_plain: bool = False  # no sanitizer has written it, so its crash may be a late symptom
    is_pinned: bool = True  # to one statement, so no second bug can fit it


@dataclass(frozen=True)
class Cause:
    """A finding that ends as a report does when it runs without the sanitizer."""

    finding: int
    input: str  # in OUT
