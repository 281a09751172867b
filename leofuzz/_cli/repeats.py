"""Messages that come once for each target: after the first few, they are told together."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from leofuzz._report.target_rows import MOST_APART
from leofuzz._report.words import listed

_REPEATING = tuple(
    map(
        re.compile,
        (
            r"(?P<before>\[[0-9.]+ s\] reached )(?P<subject>.+)(?P<after>)",
            r"(?P<before>Report at )(?P<subject>.+?)(?P<after>: .+)",
            r"(?P<before>)(?P<subject>.+)(?P<after> looked unreachable, but .+)",
        ),
    )
)
_Tell = Callable[[str], None]


@dataclass(frozen=True)
class _Cause:
    pattern: re.Pattern[str]
    after: str
    tell: _Tell


class Repeats:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # long tasks tell of themselves from other threads
        self._counts: Counter[re.Pattern[str]] = Counter()
        self._held: dict[_Cause, list[re.Match[str]]] = defaultdict(list)

    def pass_on(self, message: str, tell: _Tell) -> None:
        """Any other message first releases those that are held, so that times stay in order."""
        match = next(filter(None, (pattern.fullmatch(message) for pattern in _REPEATING)), None)
        with self._lock:
            if match is None:
                self.release()
            else:
                self._counts[match.re] += 1
                if self._counts[match.re] > MOST_APART:
                    self._held[_Cause(match.re, match["after"], tell)].append(match)
                    return
            tell(message)

    def release(self) -> None:
        with self._lock:
            held, self._held = self._held, defaultdict(list)
            for cause, matches in held.items():
                subjects = listed([match["subject"] for match in matches])
                cause.tell(matches[-1]["before"] + subjects + cause.after)
