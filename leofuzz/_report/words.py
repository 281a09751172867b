"""Much in few words, for a table's cell: `parse.c:10-14, 20, util.c:7 and 60 more`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

# A job numbers the second subject on a line, as in `parse.c:10 (2)`.
_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?(?: \([0-9]+\))?")
_FURTHER_CHARACTERS = 36


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _ranges(spans: Iterable[tuple[int, int]]) -> Iterator[tuple[str, int]]:
    """Joins neighbours, and no others: every line of a range is a subject's."""
    joined: list[tuple[int, int, int]] = []
    for first, last in sorted(spans):
        count = 0
        if joined and first <= joined[-1][1] + 1:
            first, earlier_last, count = joined.pop()
            last = max(last, earlier_last)
        joined.append((first, last, count + 1))
    for first, last, count in joined:
        yield f"{first}-{last}" if last > first else str(first), count


def _pieces(subjects: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each with the number of subjects that it names."""
    files: dict[tuple[str, bool], set[tuple[int, int]]] = defaultdict(set)
    for subject in subjects:
        if match := _LINES.fullmatch(subject):
            files[match[1], True].add((int(match[2]), int(match[3] or match[2])))
        else:
            files[subject, False] = set()
    for (name, has_lines), spans in files.items():
        if not has_lines:
            yield name, 1
        for at, (lines, count) in enumerate(_ranges(spans)):
            yield lines if at else f"{name}:{lines}", count


def listed(subjects: Sequence[str], width: int | None = None, rest: str = " and {:,} more") -> str:
    """The first name or range and the count of the rest are there even if they exceed `width`."""
    if len(subjects) == 1:
        return subjects[0]
    names, left, text = "", len(subjects), ""
    for piece, count in _pieces(subjects):
        width = len(piece) + _FURTHER_CHARACTERS if width is None else width
        names, left = f"{names}, {piece}" if names else piece, left - count
        longer = names + rest.format(left) if left else names
        if len(longer) <= width or not text:
            text = longer
        elif len(names) > width:
            break
    return text
