"""The settings that say where things are. The wrapper reads them, so this imports little."""

import os
from pathlib import Path

CHOICE_VARIABLE = "LEOFUZZ_LLVM_CONFIG"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "leofuzz").absolute()
