"""Finds the crash reports in a text."""

from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets.pasted import plain_lines, read_tool_output
from leofuzz._targets.reports.advisories import advisories
from leofuzz._targets.reports.command_lines import command_lines
from leofuzz._targets.reports.crash_states import crash_states
from leofuzz._targets.reports.documents import unquoted
from leofuzz._targets.reports.other_formats import other_format
from leofuzz._targets.reports.report import CrashReport
from leofuzz._targets.reports.retellings import each_once
from leofuzz._targets.reports.transcripts import transcribed_reports

MOST_MIB = 16
MOST_REPORTS = 1000


def parse_reports(text: str) -> list[CrashReport]:
    """Those with a frame, each once. Prose counts only where no tool has spoken."""
    lines = plain_lines(unquoted(text))
    reports = each_once(transcribed_reports(lines))
    functions = "\n".join({place.function for report in reports for place in report.stack})
    states = dict.fromkeys(crash_states(lines))
    reports += [s for s in states if not functions or s.stack[0].function not in functions]
    return reports or ([] if other_format(text) else advisories(lines))


def read_command_lines(path: Path, program: str) -> list[tuple[str, ...]]:
    return command_lines(read_tool_output(path, "the report", MOST_MIB), program)


def read_reports(path: Path) -> list[CrashReport]:
    text = read_tool_output(path, "the report", MOST_MIB)
    if not (reports := parse_reports(text)):
        raise InputError(
            f"{path} "
            + (
                other_format(text)
                or "holds no stack frame, and names no fault with its function or line. Give a "
                "sanitizer's or Valgrind's report, a debugger's backtrace, a crash log, an "
                "assertion's message, a crash state or an advisory's text."
            )
        )
    if len(reports) > MOST_REPORTS:
        raise InputError(
            f"{path} holds {len(reports):,} reports, and the limit is {MOST_REPORTS:,}. Split it."
        )
    return reports
