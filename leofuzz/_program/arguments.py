"""Command lines that differ from the user's own, and how to bring them closer to it."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from leofuzz._program.invocation import INPUT_MARK
from leofuzz._text import printable

Arguments = tuple[str, ...]

# Values for an option of which nothing is known.
SCRATCH_PATH = f"{INPUT_MARK}.out"  # beside the input
ANY_NUMBER = "1"
_MADE_UP = re.compile(rf"(-\w|-.*=)?({re.escape(SCRATCH_PATH)}|{ANY_NUMBER})")
_MOST_TRIES = 48  # a guess


def shown(arguments: Sequence[str]) -> str:
    return printable(shlex.join(arguments), keep="") or "(none)"


def added(own: Sequence[str], arguments: Sequence[str]) -> Arguments:
    changes = SequenceMatcher(None, own, arguments, autojunk=False).get_opcodes()
    return tuple(w for tag, _, _, at, end in changes if tag != "equal" for w in arguments[at:end])


def change_count(own: Arguments, arguments: Arguments) -> int:
    """In words that are added or removed."""
    ours, theirs = Counter(own), Counter(arguments)
    return (ours - theirs).total() + (theirs - ours).total()


def has_made_up_value(own: Arguments, arguments: Arguments) -> bool:
    return any(map(_MADE_UP.fullmatch, added(own, arguments)))


def _simpler(own: Arguments, arguments: Arguments) -> Iterator[Arguments]:
    yield own
    for tag, start, stop, at, end in SequenceMatcher(None, own, arguments, False).get_opcodes():
        if tag != "equal":
            yield (*arguments[:at], *own[start:stop], *arguments[end:])
            if start < stop:  # one of the new words may have replaced them, and the rest be added
                for word in range(at, end):
                    yield (*arguments[:word], *own[start:stop], *arguments[word + 1 :])
            for size in (2, 1):  # an option with its value, or without
                for first in range(at, end - size + 1):
                    yield (*arguments[:first], *arguments[first + size :])


def simplest(own: Arguments, arguments: Arguments, holds: Callable[[Arguments], bool]) -> Arguments:
    """Takes back each change that `holds` can do without."""
    tried = {arguments}
    while arguments != own:
        for other in _simpler(own, arguments):
            if other not in tried and len(tried) <= _MOST_TRIES:
                tried.add(other)
                if holds(other):
                    arguments = other
                    break
        else:
            break
    return arguments
