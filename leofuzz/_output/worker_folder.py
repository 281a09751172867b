"""A worker's folder: the queue, crashes, hangs and statistics, laid out as AFL++ has them."""

import os
import re
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from leofuzz._engine.events import Event
from leofuzz._files import append_row, make_folder, remove_drafts, write_file
from leofuzz._output import progress_log
from leofuzz._output.argument_sets import ArgumentSet
from leofuzz._output.folder import worker_name
from leofuzz._output.progress_log import Sample
from leofuzz._output.status import Status
from leofuzz._program.invocation import Invocation
from leofuzz._program.secret_values import starred
from leofuzz._schedule.cee import CeeState

_PLOT_HEADER = (
    "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
    "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n"
)
_PLOT_KEYS = (  # what fuzzer_stats calls those columns
    *("run_time", "cycles_done", "cur_item", "corpus_count", "pending_total", "pending_favs"),
    *("bitmap_cvg", "saved_crashes", "saved_hangs", "max_depth", "execs_per_sec", "execs_done"),
    "edges_found",
)
_STAGES_HEADER = "time_s,execs,stage,reason,epoch,rate,directed_seeds,coverage_seeds\n"
_PLOT_INTERVAL_S = 5
_SAMPLE_GROWTH = 1.005  # so that a week has some 2,000 rows


@dataclass(frozen=True)
class QueueFacts:
    cycles: int
    cycles_without_finds: int
    current: int
    favoured: int
    pending: int
    pending_favoured: int
    max_depth: int


def _plain(text: str) -> str:
    """Safe in a file name, and in a file that afl-whatsup runs as shell."""
    return re.sub(r"[^\w.+-]", "_", text, flags=re.ASCII)[:64]


def last_find(folder: Path) -> tuple[float, int]:
    """The time and executions at which a worker last saved an input, going by the files' names."""
    found = (re.search(r",time:(\d+),execs:(\d+),", path.name) for path in folder.glob("*/id:*"))
    stamps = [(0, 0), *((int(stamp[1]), int(stamp[2])) for stamp in found if stamp)]
    return max(ms for ms, _ in stamps) / 1000, max(execs for _, execs in stamps)


def parent_of(path: Path) -> int | None:
    match = re.match(r"id:\d+,src:(\d{1,9}),", path.name)
    return int(match[1]) if match else None


class InputDir:
    """A folder of inputs whose ids run from 0 without gaps."""

    def __init__(self, folder: Path, tag: str = "") -> None:
        make_folder(folder)
        remove_drafts(folder)
        self._folder, self._tag = folder, tag
        numbered = {
            path: int(match[1])
            for path in folder.iterdir()
            if (match := re.match(r"id:(\d+)", path.name))
        }
        self.paths = sorted(numbered, key=lambda path: (numbered[path], path.name))
        for number, path in enumerate(self.paths):  # the user may have removed some
            if numbered[path] != number:
                name = re.sub(r"^id:\d+", f"id:{number:06}", path.name)
                self.paths[number] = path.rename(folder / name)
        self.last_added_at = int(max((path.stat().st_mtime for path in self.paths[-1:]), default=0))

    def holds(self, data: bytes) -> bool:
        alike = (path for path in self.paths if path.is_file() and path.stat().st_size == len(data))
        return any(path.read_bytes() == data for path in alike)

    def add(self, event: Event, time_s: float, execs: int, seed_name: str | None = None) -> None:
        parts = [f"id:{len(self.paths):06}"]
        parts += [] if event.parent is None else [f"src:{event.parent:06}"]
        parts += [f"time:{int(time_s * 1000)}", f"execs:{execs}"]
        parts += [f"orig:{_plain(seed_name)}" if seed_name else f"op:{event.origin}"]
        parts += [self._tag] if self._tag else []
        write_file(path := self._folder / ",".join(parts), event.data)
        self.paths.append(path)
        self.last_added_at = int(time.time())


class WorkerFolder:
    def __init__(self, folder: Path, invocation: Invocation, of_queue: Path, tag: str) -> None:
        """`of_queue` is that folder too, but for a turn with searched arguments."""
        self._folder, self._of_queue = folder, of_queue
        self._invocation = invocation
        self._next_plot_s = self._next_sample_s = 0.0
        self.queue = InputDir(of_queue / "queue")
        self.crashes = InputDir(folder / "crashes", tag)
        self.hangs = InputDir(folder / "hangs", tag)
        remove_drafts(folder)
        command = shlex.join(map(starred, sys.argv))
        write_file(folder / "fuzzer_setup", f"# command line:\n{command}\n")

    def _append(self, name: str, header: str, row: str) -> None:
        append_row(self._folder / name, header, row)

    def log_stage(
        self, time_s: float, state: CeeState, reason: str, directed: int, coverage: int
    ) -> None:
        row = f"{time_s:.3f},{state.began_at},{state.stage},{reason},{state.epoch},{state.rate:.4f}"
        append_row(self._of_queue / "stages.csv", _STAGES_HEADER, f"{row},{directed},{coverage}")

    def log_cycles(self, time_s: float, execs: int, cycles: int) -> None:
        row = f"{time_s:.3f},{execs},{cycles}"
        append_row(self._of_queue / "cycles.csv", "time_s,execs,cycles\n", row)

    def log_progress(self, sample: Sample) -> None:
        if sample.time_s >= self._next_sample_s:
            self._next_sample_s = sample.time_s * _SAMPLE_GROWTH
            self._append(
                progress_log.NAME, ",".join(Sample._fields) + "\n", ",".join(map(str, sample))
            )

    def write_statistics(self, status: Status, queue: QueueFacts) -> None:
        now = int(time.time())
        rate = f"{status.execs / max(status.elapsed_s, 0.001):.2f}"
        covered = f"{100 * status.edges_found / max(status.edges, 1):.2f}%"
        values = {
            # Not `start_time` first: an afl-fuzz that is pointed here then stops, where it would
            # take the folder for its own and empty it.
            "afl_version": "leofuzz",
            "start_time": now - int(status.elapsed_s),
            "last_update": now,
            "run_time": int(status.elapsed_s),
            "fuzzer_pid": os.getpid(),
            "cycles_done": queue.cycles,
            "cycles_wo_finds": queue.cycles_without_finds,
            "execs_done": max(status.execs, 1),  # afl-whatsup divides by this and the corpus
            "execs_per_sec": rate,
            "corpus_count": max(len(self.queue.paths), 1),
            "corpus_favored": queue.favoured,
            "max_depth": queue.max_depth,
            "cur_item": queue.current,
            "pending_favs": queue.pending_favoured,
            "pending_total": queue.pending,
            "stability": f"{100 - 100 * status.edges_unstable / max(status.edges_found, 1):.2f}%",
            "bitmap_cvg": covered,
            "saved_crashes": len(self.crashes.paths),
            "saved_hangs": len(self.hangs.paths),
            "last_find": self.queue.last_added_at,
            "last_crash": self.crashes.last_added_at,
            "last_hang": self.hangs.last_added_at,
            "exec_timeout": self._invocation.time_limit_ms,
            "edges_found": status.edges_found,
            "total_edges": status.edges,
            "afl_banner": _plain(self._invocation.name),
        }
        lines = (f"{key:<18}: {value}\n" for key, value in values.items())
        write_file(self._folder / "fuzzer_stats", "".join(lines))
        if status.elapsed_s >= self._next_plot_s or status.stop_reason:
            self._next_plot_s = status.elapsed_s + _PLOT_INTERVAL_S
            self._append("plot_data", _PLOT_HEADER, ", ".join(str(values[k]) for k in _PLOT_KEYS))


class WorkerFolders:
    """Each is made when it is first asked for."""

    def __init__(self, out: Path, invocation: Invocation, turn: ArgumentSet) -> None:
        self._out, self._invocation, self._turn = out, invocation, turn
        self._folders: dict[int, WorkerFolder] = {}

    def of(self, worker: int) -> WorkerFolder:
        if worker not in self._folders:
            name, turn = worker_name(worker), self._turn
            self._folders[worker] = WorkerFolder(
                self._out / name, self._invocation, turn.folder(self._out) / name, turn.tag
            )
        return self._folders[worker]
