"""Follows each file through a series of commits, by whatever names they give it."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from leofuzz._targets.diffs import ChangedFile


@dataclass(frozen=True)
class History:
    steps: tuple[ChangedFile, ...]  # oldest first
    name: str  # its last, without the folder that stands for one side of the diff
    old_name: str

    @property
    def outline(self) -> ChangedFile:
        """The net change, but for its hunks."""
        first, last = self.steps[0], self.steps[-1]
        is_renamed = bool(first.old_path and last.path) and self.name != self.old_name
        is_binary = any(step.is_binary for step in self.steps)
        return ChangedFile(first.old_path, last.path, (), is_renamed, is_binary)


def _sides(changes: Sequence[ChangedFile]) -> set[str]:
    """As in `old/a.c` and `new/a.c`, or in quilt's `pkg.orig/a.c` and `pkg/a.c`."""
    sides = set()
    for change in (each for each in changes if not each.is_renamed):
        old, new = (
            posixpath.normpath(p or "").partition("/") for p in (change.old_path, change.path)
        )
        if old[0] != new[0] and old[2] == new[2] != "":
            sides |= {old[0], new[0]}
    return sides


def histories(changes: Sequence[ChangedFile]) -> list[History]:
    """`changes` are oldest first."""
    sides = _sides(changes)

    def bare(path: str) -> str:
        side, _, rest = (path := posixpath.normpath(path)).partition("/")
        return rest if side in sides and rest else path

    found: list[list[ChangedFile]] = []
    by_name: dict[str, list[ChangedFile]] = {}
    for change in changes:
        name = bare(change.name)
        steps = by_name.pop(bare(change.old_path or "") if change.is_renamed else name, [])
        if not steps:
            found.append(steps)
        steps.append(change)
        by_name[name] = steps
    return [
        History(
            tuple(steps),
            bare(steps[-1].name),
            bare((steps[0].is_renamed and steps[0].old_path) or steps[0].name),
        )
        for steps in found
    ]


def contradictions(found: Sequence[History]) -> int:
    """How often a file is changed where it does not exist, or made where it does."""
    firsts = [history.old_name for history in found if history.steps[0].old_path]
    lasts = [history.name for history in found if history.steps[-1].path]
    count = sum(len(names) - len(set(names)) for names in (firsts, lasts))
    for history in found:
        pairs = zip(history.steps, history.steps[1:], strict=False)
        count += sum((step.path is None) != (later.old_path is None) for step, later in pairs)
    return count
