"""The live display's picture, and the lines that stand in for it."""

from dataclasses import replace

import pytest
from rich.cells import cell_len

from leofuzz._cli.plain import PlainDisplay
from leofuzz._cli.screen import picture
from leofuzz._cli.terminal import columns
from leofuzz._output.status import Status, TargetState, TargetStatus


def status(count, folder="long/" * 30):
    """Nine in ten are stuck. No two have one cause."""
    pending = TargetStatus("", TargetState.PENDING, None, 0.5, steps_passed=6, steps=12)
    done = TargetStatus("", TargetState.TRIGGERED, None, 1.0, 1.0, 4000.0, None, 12, 12)
    targets = (
        replace(done, target=f"{folder}x.c:{line}", input=f"findings/{line:04}/input")
        if line % 10 == 9
        else replace(pending, target=f"{folder}x.c:{line}", stuck_at=f"{'long_' * 5}.c:{line}")
        for line in range(count)
    )
    return Status(elapsed_s=4000, execs=10**9, targets=tuple(targets))


@pytest.mark.parametrize("folder", ["", "long/" * 30, "目录/" * 30, "\x1b[2J\n[red]"])
@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 50)])
def test_the_picture_fits_and_keeps_what_tells_rows_apart(folder, width, height):
    lines = picture(status(100, folder), width, height).plain.split("\n")
    assert len(lines) < height
    assert max(map(cell_len, lines)) <= width
    assert all(line.isprintable() for line in lines)
    for number in range(9, 100, 10):
        [row] = [line for line in lines if f"x.c:{number} " in line]
        assert "######## 12/12" in row
    [row] = [line for line in lines if "x.c:1 " in line]
    assert "####---- 6/12" in row
    assert row.endswith(".c:1")
    hidden = 100 - sum("x.c:" in line for line in lines)
    assert lines[-1].startswith(f"and {hidden} pending")


def test_targets_keep_their_order_below_the_triggered_ones():
    rows = picture(status(12, ""), 80, 24).plain.split("\n")[-12:]
    assert [row.split()[0] for row in rows] == [f"x.c:{n}" for n in (9, *range(9), 10, 11)]


def test_a_tiny_terminal_still_gets_a_row():
    assert "x.c:9" in picture(status(100), 10, 3).plain


def test_plain_lines_come_every_ten_seconds(capsys):
    display = PlainDisplay()
    for second in range(25):
        display.show(replace(status(10), elapsed_s=second, execs=1000 * second))
    assert capsys.readouterr().out.splitlines() == [
        f"{second}.0 s, {second},000 executions (1,000/s, in-process): "
        "1 of 10 targets reached, 1 triggered, 0 findings"
        for second in (10, 20)
    ]


def test_a_cell_cannot_forge_a_row():
    assert columns([["a\nb", "c"], ["d", "e"]]) == "a\\nb  c\nd     e"
