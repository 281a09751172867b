"""Stores pursuit's seeds in OUT, and offers them again when the campaign is resumed.

The file is a zip with a folder for each pursuit. That is named by the step's line, which holds
across builds as its probe does not.
"""

import io
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from leofuzz._campaign.input_filter import InputFilter
from leofuzz._files import replacing
from leofuzz._output.folder import PURSUIT_NAME
from leofuzz._search.pursuit_seeds import PursuitSeed
from leofuzz._search.search import Search

# Guesses.
_INTERVAL_S = 5.0
_TIME_SHARE = 0.01  # the most that storing takes


def read_pursuit_seeds(path: Path, longest_bytes: int) -> dict[str, list[bytes]]:
    """By their step's line."""
    stored = defaultdict(list)
    with ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                stored[name.rpartition("/")[0]].append(file.read(longest_bytes))
    return stored


class PursuitStore:
    def __init__(self, search: Search, input_filter: InputFilter, folder: Path) -> None:
        self._search, self._input_filter = search, input_filter
        self._path = folder / PURSUIT_NAME
        self._is_wanted = bool(search.strategy.guided.pursuit_sync)
        self._due_s = time.monotonic() + _INTERVAL_S

    def restore(self) -> list[bytes]:
        """Returns one input of each pursuit, to run: only a crash may have got to its step."""
        if not self._is_wanted or not self._path.exists():
            return []
        try:
            stored = read_pursuit_seeds(self._path, self._search.options.longest_input_bytes)
        except Exception as error:  # a damaged zip has errors of many kinds
            self._search.listener.warn(
                f"going on without {self._path}, which is damaged ({error}). Pursuit starts anew."
            )
            return []
        for probe, step in enumerate(self._search.config.plan.steps):
            inputs = stored.get(step.location, ())
            self._search.pursuit_seeds.receive(PursuitSeed(probe, data, None) for data in inputs)
        return [inputs[-1] for inputs in stored.values()]

    def save(self, *, is_last: bool) -> None:
        if not self._is_wanted or not (is_last or time.monotonic() >= self._due_s):
            return
        started_s, steps, content = time.monotonic(), self._search.config.plan.steps, io.BytesIO()
        seeds = self._search.pursuit_seeds.all()
        distinct = dict.fromkeys((steps[seed.probe].location, seed.data) for seed in seeds)
        with ZipFile(content, "w") as archive:
            for number, (place, data) in enumerate(distinct):
                archive.writestr(f"{place}/{number}", self._input_filter.filtered(data))
        # It leaves the reserve to findings and the record, which will tell of a full disk.
        with suppress(OSError), replacing(self._path) as draft:
            draft.write_bytes(content.getvalue())
        took_s = time.monotonic() - started_s
        self._due_s = time.monotonic() + max(_INTERVAL_S, took_s / _TIME_SHARE)
