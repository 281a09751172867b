"""The engine's library and the C and C++ sources that the wheel carries."""

import hashlib
from functools import cache
from pathlib import Path

import leofuzz
import qsym_bridge
from leofuzz._errors import ToolError

TRACER = "tracer"  # the folder of the tracing runtime, which is in the solver's package


@cache
def native_folder() -> Path:
    # An editable install spreads the package over two folders.
    for root in leofuzz.__path__:
        if (folder := Path(root, "_native")).is_dir():
            return folder
    raise ToolError("LeoFuzz's C engine is not built. Install the package with `pip install .`")


def source_folder(name: str) -> Path:
    if name == TRACER:
        return Path(qsym_bridge.__file__).parent / "runtime"
    return native_folder() / name


@cache
def source_digest(*folders: str) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(filter(Path.is_file, source_folder(folder).rglob("*"))):
            digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()
