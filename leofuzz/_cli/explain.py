"""The command `explain`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leofuzz._cli.terminal import say
from leofuzz._listener import Silence
from leofuzz._options import Options
from leofuzz._records import to_json
from leofuzz._text import printable
from leofuzz._threads import load_numpy_without_threads

if TYPE_CHECKING:
    from leofuzz._explain.records import Explanation, TargetExplanation

_PATH = click.Path(path_type=Path)
_MOST_SHOWN = 30


def _paragraph(targets: Sequence["TargetExplanation"]) -> Iterator[str]:
    from leofuzz._report.words import listed

    first, place = targets[0], None
    yield f"{listed([each.target for each in targets])}: {first.state}"
    yield f"  {first.summary}"
    for each in first.evidence:
        if each.at != place and (place or each.at != first.stuck_at):
            yield f"  {each.at}  {each.source}".rstrip()
        place = each.at
        yield f"    {each.text}"
    yield from (f"  {remark}" for remark in first.remarks)
    if first.input and first.evidence and first.input_reaches is None:
        yield f"  Nearest input: {first.input}"
    yield f"  Next: {first.advice}"


def _lines(explanation: "Explanation") -> Iterator[str]:
    from leofuzz._report.explanations import alike, group_line

    groups = sorted(alike(explanation), key=lambda group: not group[0].is_measured)
    for group in groups[:_MOST_SHOWN]:
        yield from (*_paragraph(group), "")
    if rest := sum(map(len, groups[_MOST_SHOWN:])):
        yield f"And {rest:,} more. Name a target, or give --json."
    yield from map(group_line, explanation.groups)
    if explanation.kept_inputs > 1:
        yield f"Measured on {explanation.runs:,} of {explanation.kept_inputs:,} kept inputs."
    yield from explanation.notes


@click.command()
@click.argument("out", required=False)
@click.argument("target", required=False)
@click.option("--input", "input_path", type=_PATH, help="Explain this one input's run.")
@click.option("--build", type=_PATH, help="The build folder, if it is not found.")
@click.option("--json", "as_json", is_flag=True, help="For scripts.")
def explain(
    out: str | None, target: str | None, input_path: Path | None, build: Path | None, as_json: bool
) -> None:
    """Say why a target was missed and what to try next, of a running campaign too."""
    load_numpy_without_threads()
    from leofuzz._cli.display import build_listener
    from leofuzz._explain.explaining import explain as explanation_of
    from leofuzz._output.folder import RECORD_NAME

    default = Options().out
    if out and target is None and not os.path.isdir(out) and (default / RECORD_NAME).is_file():  # noqa: PTH112
        out, target = None, out
    listener = Silence() if as_json else build_listener()
    found = explanation_of(Path(out or default), target, input_path, build, listener)
    if as_json:
        say(to_json(found, indent=1).rstrip())
    else:
        say("\n".join(printable(line, keep="") for line in _lines(found)).rstrip())
