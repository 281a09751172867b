"""Which file of the program an analyser's path means, if any.

The analyser may have run in another folder, another checkout or another machine, so its paths are
seldom ours. But a project also has files of one name, such as src/util.c and tests/util.c.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._static.resolve import Resolver, Unresolved, likeness, path_parts
from leofuzz._user_text import read_user_text

# Nobody checks a project out under such a name.
_SIDE_FOLDER = re.compile(
    r"(unit.?)?test(s|ing|suite)?|examples?|samples?|demos?|bench(marks?)?|contrib|docs?|tools"
    r"|vendor|third.?party|external"
)


class NotInProgram(Unresolved):
    """The path means a file that has no code in the program."""


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (pathlib raises on a long name or a closed folder)


def _content(path: Path) -> list[str] | None:
    """Line by line, so that other line endings and indentation make no other file."""
    try:
        lines = read_user_text(path, "source").rstrip().split("\n")
    except InputError:
        return None
    return ["".join(line.split()) for line in lines]


def _is_rooted(parts: list[str]) -> bool:
    """Whether its first folders may be another machine's, or another build folder's."""
    return parts[0] in ("", "..") or parts[0].endswith(":")


class Namesakes:
    def __init__(self, resolver: Resolver, paths: Iterable[str]) -> None:
        """`paths` are all that the analysers name: each is evidence about the others."""
        self._resolver = resolver
        self._paths = [Path(path) for path in resolver.program.files]
        self._parts = [path_parts(path) for path in resolver.program.files]
        self._found = cache(self._find)
        self._roots: dict[tuple[str, ...], set[tuple[str, ...]]] = {}  # theirs, to ours
        for path in paths:
            self._learn_root(path)

    def file_of(self, path: str) -> int:
        if isinstance(found := self._found(path), Unresolved):
            raise found.with_traceback(None)
        return found

    def _learn_root(self, path: str) -> None:
        parts, files = path_parts(path), self._resolver.files_like(path)
        if len(files) == 1 and parts[0] != ".." and _is_rooted(parts):
            ours = self._parts[files[0]]
            shared = min(likeness(parts, ours), len(parts) - 1, len(ours) - 1)
            if shared > 1:
                self._roots.setdefault(tuple(parts[:-shared]), set()).add(tuple(ours[:-shared]))

    def _find(self, path: str) -> int | Unresolved:
        parts = path_parts(path)
        if not (named := self._resolver.files_named(path)):
            return NotInProgram(f"the program has no code from a file named {parts[-1]}")
        if (files := self._by_content(path, named)) is None:
            files = [file for file in named if self._may_mean(parts, self._parts[file])]
        if not files:
            ours = self._paths[self._resolver.files_like(path)[0]]
            return NotInProgram(f"{path} is not the program's {ours}")
        scores = {file: likeness(parts, self._parts[file]) for file in files}
        best = [file for file in files if scores[file] == max(scores.values())]
        if len(best) > 1:
            names = " and ".join(sorted(str(self._paths[file]) for file in best))
            return Unresolved(
                f"{path} matches {names} equally; have the analyser write whole paths"
            )
        return best[0]

    def _candidates(self, path: str, named: list[int]) -> Iterator[Path]:
        """Where it may be on this machine: as it is, or else its longest end in our checkout."""
        yield Path(path)
        parts = path_parts(path)
        folders = [*dict.fromkeys(at for file in named for at in self._paths[file].parents)]
        for start in range(len(parts) - 1):
            if not _is_rooted(parts[start:]):
                yield from (folder.joinpath(*parts[start:]) for folder in (*folders, Path()))
                if start == 0:  # it starts in the project, so no shorter end is it
                    return

    def _by_content(self, path: str, named: list[int]) -> list[int] | None:
        """None if this machine lacks the files that would tell."""
        local = next(filter(_is_file, self._candidates(path, named)), None)
        present = [file for file in named if _is_file(self._paths[file])]
        if local is None or not present:
            return None
        if same := [file for file in present if local.samefile(self._paths[file])]:
            return same[:1]
        content = _content(local)
        return [file for file in present if content and _content(self._paths[file]) == content]

    def _may_mean(self, theirs: list[str], ours: list[str]) -> bool:
        shared = likeness(theirs, ours)
        if shared >= min(len(theirs), len(ours)):
            return True
        if not _is_rooted(theirs) or _SIDE_FOLDER.fullmatch(theirs[-shared - 1].lower()):
            return False
        # Under a root that other paths have shown to be our checkout, it is spelt as ours is.
        for length in range(2, len(theirs)):
            roots = self._roots.get(tuple(theirs[:length]), ())
            if rests := [ours[len(root) :] for root in roots if tuple(ours[: len(root)]) == root]:
                return theirs[length:] in rests
        return True
