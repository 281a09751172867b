"""The live display's picture of a status, made to fit the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from leofuzz._cli import tables
from leofuzz._output.status import Status, TargetState
from leofuzz._report.rows import shortened
from leofuzz._report.target_rows import STUCK, TargetRow, target_rows
from leofuzz._report.words import listed
from leofuzz._text import printable

_BAR_CELLS = 8
_GAP = "  "
_ELLIPSIS = "..."
_LEAST_NAME_CELLS = 16
_LEAST_DETAIL_CELLS = 22
_SPARE_ROWS = 3  # for the latest notes above, and the cursor below
_STYLES = {
    TargetState.PENDING: "",
    TargetState.REACHED: "yellow",
    TargetState.TRIGGERED: "bold red",
    TargetState.UNREACHABLE: "dim",
    TargetState.UNRESOLVED: "dim",
}


def _ending(text: str, cells: int) -> str:
    """Cuts a place at its start, since its end tells it from the others."""
    if cell_len(text) <= cells:
        return text
    while text and cell_len(text) > cells - len(_ELLIPSIS):
        text = text[max(1, len(text) - cells) :]
    return _ELLIPSIS + text


def _beginning(text: str, cells: int) -> str:
    if cell_len(text) <= cells:
        return text
    return set_cell_size(text, max(cells - len(_ELLIPSIS), 0)) + _ELLIPSIS


def _cells(row: TargetRow) -> list[str]:
    name, state, steps, time, detail = (printable(cell, "") for cell in tables.target_cells(row))
    bar = ("#" * int(_BAR_CELLS * row.example.sequence_coverage)).ljust(_BAR_CELLS, "-")
    return [name, state, f"{bar} {steps}" if steps else "", time, detail]


def _fitted_detail(detail: str, cells: int) -> str:
    place = detail.removeprefix(STUCK)
    if place == detail:
        return _beginning(detail, cells)
    return STUCK + _ending(place, cells - len(STUCK))


def _table(targets: Sequence[TargetRow], width: int) -> list[Text]:
    rows = [tables.TARGET_HEADINGS, *map(_cells, targets)]
    names, *middle, details = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    free = width - sum(middle) - len(_GAP) * (len(middle) + 1)
    kept_for_details = min(details, max(_LEAST_DETAIL_CELLS, free // 2))
    names = min(names, max(_LEAST_NAME_CELLS, free - kept_for_details))
    styles = ["", *(_STYLES[row.example.state] for row in targets)]
    for cells, row in zip(rows[1:], targets, strict=True):
        if cell_len(cells[0]) > names:  # fewer names, before any is cut
            cells[0] = printable(listed(row.subjects, names, " +{:,}"), "")
    lines = []
    for (name, *cells, detail), style in zip(rows, styles, strict=True):
        state, *rest = map(str.ljust, cells, middle)
        before = set_cell_size(_ending(name, names), names) + _GAP
        after = _GAP.join(["", *rest, _fitted_detail(detail, free - names)])
        lines.append(Text.assemble(before, (state, style), after))
    lines[0].stylize("bold")
    return lines


def picture(status: Status, width: int, height: int) -> Text:
    summary = ["", tables.pace(status), tables.tally(status), tables.search_line(status)]
    summary += [*tables.solver_lines(status), ""]
    room = max(height - len(summary) - 1 - _SPARE_ROWS, 2)
    rows = target_rows(status.targets)
    shown, rest = shortened(rows, room - (len(rows) > room))
    footer = [Text(f"{rest}; see `leofuzz status`", "dim")] if rest else []
    lines = [*map(Text, summary), *_table(shown, width), *footer]
    return Text("\n", no_wrap=True, overflow="crop").join(lines)
