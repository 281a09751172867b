"""The engine's library and the C and C++ sources that the wheel carries."""

import hashlib
from functools import cache
from pathlib import Path

import leofuzz
from leofuzz._errors import ToolError


@cache
def native_folder() -> Path:
    # An editable install spreads the package over two folders.
    for root in leofuzz.__path__:
        if (folder := Path(root, "_native")).is_dir():
            return folder
    raise ToolError("LeoFuzz's C engine is not built. Install the package with `pip install .`")


@cache
def source_digest(*folders: str) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted((native_folder() / folder).iterdir()):
            digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()
