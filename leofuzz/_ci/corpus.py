"""One program's folders in --corpus, which carry its inputs from run to run.

A file is ours only if its name is made from its content. No other is ever changed or deleted.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from leofuzz._files import write_file
from leofuzz._jobs.results import Outcome, Result
from leofuzz._output.folder import queue_of

MOST_INPUTS, MOST_BYTES = 2000, 16 << 20  # of ours, in a folder
_PREFIX = "leofuzz-"
_FAILURES = (Outcome.NEW_CRASH, Outcome.UNDECIDED)


def _name_of(data: bytes) -> str:
    return _PREFIX + hashlib.sha1(data, usedforsecurity=False).hexdigest()


def keep(folder: Path, inputs: Iterable[bytes], *, replaces: bool) -> None:
    """Adds the inputs, in place of our earlier ones or beside them. The shortest are kept."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    ours = {
        path: data
        for path, data in files.items()
        if path == folder / _name_of(data) and not path.is_symlink()
    }
    wanted = {*inputs, *(() if replaces else ours.values())}
    wanted -= {data for path, data in files.items() if path not in ours}
    kept, room = set(), MOST_BYTES
    for data in sorted(wanted, key=lambda data: (len(data), data))[:MOST_INPUTS]:
        if (room := room - len(data)) >= 0:
            kept.add(path := folder / _name_of(data))
            folder.mkdir(parents=True, exist_ok=True)
            if path not in files:
                write_file(path, data)
    for path in ours.keys() - kept:
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Corpus:
    folder: Path

    @property
    def _failures(self) -> Path:
        """Apart, since libFuzzer stops at a corpus that crashes."""
        return self.folder.with_name(f"{self.folder.name}-failures")

    @property
    def failures(self) -> tuple[Path, ...]:
        return tuple(filter(Path.is_file, sorted(self._failures.glob("[!.]*"))))

    @property
    def seeds(self) -> tuple[Path, ...]:
        return tuple(filter(Path.is_dir, (self._failures, self.folder)))

    def update(self, result: Result, earlier_count: int) -> None:
        """The queue has all that is worth keeping of the corpus, once the search has begun.

        `earlier_count` is the queue's length before the job.
        """
        queue = queue_of(result.out)
        has_searched = any(",src:" in path.name for path in queue[earlier_count:])
        keep(self.folder, map(Path.read_bytes, queue), replaces=has_searched)
        failures = [v.input for v in result.verdicts if v.input and v.outcome in _FAILURES]
        has_passed = has_searched and not failures
        keep(self._failures, map(Path.read_bytes, failures), replaces=has_passed)
