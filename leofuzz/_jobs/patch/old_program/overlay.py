"""Old files laid over the user's tree, for clang alone. Their paths stay those of the new ones."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import mkstemp

from leofuzz._jobs.patch.placing import PlacedFile


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _spelling(path: Path) -> Path:
    """As clang looks a path up in an overlay: without following links."""
    return Path(os.path.normpath(path))


class Overlay:
    def __init__(self, files: dict[Path, PlacedFile], folder: Path) -> None:
        """`files` are by their real paths."""
        self._folder = folder
        self._copies: dict[Path, Path] = {}
        renamed = [(each.old_source, each.source) for each in files.values() if each.old_source]
        for path, placed in files.items():
            if placed.old_text is not None and placed.change.old_path:
                self._copy(path, placed.old_text)
        for old, new in renamed:
            self._copy(real(old), b'#include "%s"\n' % os.fsencode(str(new)))
        # A file that has moved still includes its old neighbours.
        self._old_folders = sorted({o.parent for o, n in renamed if n and n.parent != o.parent})

    def _copy(self, path: Path, text: bytes) -> None:
        copy = self._copies[path] = self._folder / f"{len(self._copies)}-{path.name[-200:]}"
        copy.write_bytes(text)
        if path.is_file():  # for __TIMESTAMP__
            os.utime(copy, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))

    def spellings(self, paths: Iterable[Path]) -> dict[Path, Path]:
        """The copy for each of these that leads to an old file."""
        return {_spelling(p): copy for p in paths if (copy := self._copies.get(real(p)))}

    def flags(self, spellings: dict[Path, Path], folder: Path) -> Sequence[str]:
        """For a compile in `folder`, which may be behind a link."""
        entries = self._copies | spellings
        for path, copy in self._copies.items():
            entries |= self.spellings([folder / os.path.relpath(path, real(folder))])
            entries[path] = copy
        roots = [
            {"type": "file", "name": str(path), "external-contents": str(copy)}
            for path, copy in entries.items()
        ]
        overlay = {"version": 0, "use-external-names": False, "roots": roots}
        handle, name = mkstemp(".json", "overlay-", self._folder)
        with os.fdopen(handle, "wb") as file:
            file.write(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
        return ["-ivfsoverlay", name, *(f"-idirafter{each}" for each in self._old_folders)]
