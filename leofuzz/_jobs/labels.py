"""Names for a job's targets."""

from collections import Counter


class Labels:
    """Hands out each once: two reports or warnings may be about one line."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def unique(self, label: str) -> str:
        self._counts[label] += 1
        return label if self._counts[label] == 1 else f"{label} ({self._counts[label]})"
