"""Sets up afl_core/view, in which the program sees the user's files and changes only copies."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from leofuzz._program.containment import needs_filter
from leofuzz._program.invocation import Invocation, is_file
from leofuzz._resources import native_folder

LIBRARY_NAME = "libleofuzz_view.so"
VARIABLE = "LEOFUZZ_VIEW"  # afl_core/view/settings.c has its lines
TABLE = ".view/table"  # in the scratch folder, once the library has loaded


def library() -> Path:
    return native_folder() / LIBRARY_NAME


@cache
def _preloadable() -> str:
    """LD_PRELOAD has no way to quote a space or a colon."""
    if not re.search(r"[\s:$]", str(library())):
        return str(library())
    link = Path(tempfile.mkdtemp(prefix="leofuzz-", dir="/tmp"), LIBRARY_NAME)
    atexit.register(shutil.rmtree, link.parent, ignore_errors=True)
    link.symlink_to(library())
    return str(link)


def view_variables(
    invocation: Invocation, executable: Path, scratch: Path, given: Mapping[str, str]
) -> dict[str, str]:
    seen_as = invocation.path if is_file(invocation.path) else executable
    paths = map(os.path.realpath, (scratch, executable, seen_as, *invocation.writable))
    return {
        "LD_PRELOAD": ":".join(filter(None, (given.get("LD_PRELOAD"), _preloadable()))),
        VARIABLE: "\n".join((f"{needs_filter():d}{invocation.is_confined:d}", *paths)),
    }
