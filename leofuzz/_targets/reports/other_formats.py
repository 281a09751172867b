"""Files that people take for a crash report, and that are not read."""

import re

_BACKTRACE = "Run the program under gdb, and give the text of `bt`"
_NOT_C = "LeoFuzz reads the reports of C and C++ programs"
_WARNINGS = "Give it to `leofuzz verify --warnings`"
_FORMATS = tuple(
    (re.compile(pattern, re.MULTILINE), name, advice)
    for pattern, name, advice in (
        (r"\A\x7fELF.{12}\x04", "a core dump", "Give the text of `gdb -batch -ex bt PROGRAM CORE`"),
        (r"\A\x7fELF", "an executable", _BACKTRACE),
        (r"\AMDMP", "a minidump", "Open it in lldb, and give the text of `bt`"),
        (r"\A%PDF-", "a PDF file", "Copy the report's text out of it"),
        (r"\A(PK\x03\x04|\x1f\udc8b|\udcfd7zXZ)", "an archive", "Unpack it"),
        (r"\A(\udc89PNG|\udcff\udcd8\udcff)", "a picture", "Give the report's text"),
        (r"\x00", "a binary file", "If it is the input that crashes, give it with -i"),
        (r'"\$schema"[^,]{0,200}sarif|"runs"\s*:\s*\[\s*\{', "SARIF", _WARNINGS),
        (r"<valgrindoutput>", "Valgrind's XML", "Run Valgrind without --xml"),
        (r"^\S+:\d+:\d+: warning: ", "a list of warnings", _WARNINGS),
        (r"\A(diff --git |--- \S.*\n\+\+\+ )", "a diff", "Give it to `leofuzz patch --diff`"),
        (r'"faultingThread"', "a macOS crash log that is cut short", "Give the whole .ips file"),
        (r"^Traceback \(most recent call last\)", "a Python traceback", _NOT_C),
        (r"^\s{1,9}at [\w.$]+\(\w+\.(java|kt):\d+\)", "a Java stack trace", _NOT_C),
        (r"^goroutine \d+ \[", "a Go panic", _NOT_C),
        (r"^thread '.{1,80}' panicked at", "a Rust panic", _NOT_C),
        (r"Call Trace:$|BUG: KASAN", "a report of the kernel", "LeoFuzz fuzzes programs only"),
        (r"Child-?(SP|EBP) +RetAddr", "WinDbg's output", _BACKTRACE),
        (r"#\d\d pc [0-9a-f]{8}", "an Android tombstone", _BACKTRACE),
        (r"\(\w{0,200}\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]", "the output of backtrace()", _BACKTRACE),
    )
)
_LOOKED_AT = 1 << 20  # characters


def other_format(text: str) -> str | None:
    """What it is, and what to do."""
    return next(
        (
            f"is {name}, which `repro` does not read. {advice}."
            for pattern, name, advice in _FORMATS
            if pattern.search(text, 0, _LOOKED_AT)
        ),
        None,
    )
