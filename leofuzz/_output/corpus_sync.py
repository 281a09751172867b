"""Other fuzzers: AFL++ instances in the same OUT, and libFuzzer's corpus folders."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import write_file
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._output.folder import is_worker_folder

_INTERVAL_S = 1.0
# Both fuzzers write a file in place, so one that has changed this lately is looked at again. So is
# a folder, since a file system's clock may be this coarse.
_SETTLING_NS = 2_000_000_000


def check_corpus(corpus: Path, out: Path) -> None:
    if corpus.exists() and not corpus.is_dir():
        raise InputError(f"the corpus {corpus} is a file. Name a folder with --corpus.")
    if out.resolve().is_relative_to(corpus.resolve()):
        raise InputError(f"the corpus {corpus} holds the output folder. Choose another --corpus.")


class _Folder:
    def __init__(self, path: Path, prefix: str) -> None:
        self._path, self._prefix = path, prefix
        self._settled_ns: int | None = None  # its own time, when all in it had settled
        self._settled: set[str] = set()
        self._sizes: dict[str, int] = {}  # of the other files, as they were read

    def new_files(self) -> Iterator[Path]:
        with suppress(OSError):
            changed_ns, now_ns = self._path.stat().st_mtime_ns, time.time_ns()
            if changed_ns == self._settled_ns:
                return
            for name in sorted(set(os.listdir(self._path)) - self._settled):  # noqa: PTH208
                if name.startswith(self._prefix) and not name.startswith("."):
                    yield from self._if_changed(name, now_ns)
            if not self._sizes and abs(now_ns - changed_ns) > _SETTLING_NS:
                self._settled_ns = changed_ns

    def _if_changed(self, name: str, now_ns: int) -> Iterator[Path]:
        path, known_size = self._path / name, self._sizes.pop(name, None)
        with suppress(OSError):
            status = path.stat()
            if abs(now_ns - status.st_mtime_ns) > _SETTLING_NS:
                self._settled.add(name)
            else:
                self._sizes[name] = status.st_size
            if status.st_size != known_size and path.is_file():
                yield path


class CorpusSync:
    def __init__(self, options: Options, listener: Listener) -> None:
        self._out, self._longest_bytes = options.out, options.longest_input_bytes
        self._listener, corpora = listener, options.corpora
        self._writable = list(corpora)
        self._folders = {path: _Folder(path, "") for path in corpora}
        self._due_s = 0.0
        for corpus in corpora:
            corpus.mkdir(parents=True, exist_ok=True)

    def inputs(self) -> Iterator[bytes]:
        """Those that are new since the last look, if one is due."""
        if time.monotonic() < self._due_s:
            return
        for queue in self._out.glob("[!.]*/queue"):
            if queue not in self._folders and not is_worker_folder(queue.parent.name):
                for path in (queue, queue.with_name("crashes")):
                    self._folders[path] = _Folder(path, "id:")
        for path in (path for folder in self._folders.values() for path in folder.new_files()):
            try:
                with path.open("rb") as file:
                    data = file.read(self._longest_bytes)
            except OSError:  # libFuzzer removes what it has outdone
                continue
            yield data
        self._due_s = time.monotonic() + _INTERVAL_S

    def export(self, data: bytes) -> None:
        """Under the name that libFuzzer would give it. AFL++ reads our queue itself."""
        for corpus in list(self._writable):
            path = corpus / hashlib.sha1(data, usedforsecurity=False).hexdigest()
            try:
                if not path.exists():
                    write_file(path, data)
            except OSError as error:
                self._writable.remove(corpus)
                self._listener.warn(f"only reading the corpus {corpus}: {error.strerror}.")
