"""Linking gives a suffix to the second of two static functions with one name."""

import pytest
from jobs_support import REPEATABLE

from leofuzz._targets.frames import frame_in

FIRST = """
    #include <stdio.h>
    int other(int at);
    static int pick(int at) { return at; }
    int main(void) { return other(pick(getchar())); }
"""
SECOND = """
    static char table[200];
    static int pick(int at) {
      return table[at < 0 ? 0 : at]; // fault
    }
    int other(int at) { return pick(at); }
"""


@pytest.mark.parametrize(
    ("symbol", "name"),
    [("pick.1081", "pick"), ("pick.2.cold", "pick"), ("ns::pick(int) (.17)", "ns::pick(int)")],
)
def test_a_frame_has_its_name_in_the_source(symbol, name):
    place = frame_in(f"    #1 0x55a9 in {symbol} /src/v1.2/read.c:694:2").place
    assert (place.function, place.path, place.line) == (name, "/src/v1.2/read.c", 694)


def test_repro_reads_a_findings_own_report(work):
    work.write("first.c", FIRST)
    work.write("second.c", SECOND)
    work.bitcode("first.c", "second.c")
    work.static([work.line("second.c", "// fault")])
    [finding] = work.fuzz(execs=5000)["findings"]
    assert finding["function"] == "pick"
    text = (work.path / "leofuzz-out/findings/0001/report.txt").read_text()
    assert " in pick " in text
    report = work.write("as-the-sanitizer-has-it.txt", text.replace(" in pick ", " in pick.1 "))
    arguments = "prog.bc", "--report", report, "-o", "again", "-E", 5000, *REPEATABLE
    assert "same crash" in work.leofuzz("repro", *arguments).stdout
