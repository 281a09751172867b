"""Which LLVM the wrapper uses. The search starts several programs, so its answer is kept."""

import contextlib
import os
import zlib
from pathlib import Path

from leofuzz._toolchain.places import CHOICE_VARIABLE, cache_folder


def _changed_ns(folder: str) -> int:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return 0


def bin_folder() -> Path:
    choice, folders = os.environ.get(CHOICE_VARIABLE, ""), os.get_exec_path()
    question = ascii((choice, folders))
    # Installing or removing an LLVM changes one of these folders.
    watched = [*folders, "/usr/lib", choice]
    stamp = ascii((question, [_changed_ns(path) for path in watched if path.startswith("/")]))
    memo = cache_folder() / "compilers" / f"{zlib.crc32(question.encode()):08x}"
    with contextlib.suppress(OSError):
        kept_stamp, _, answer = os.fsdecode(memo.read_bytes()).partition("\n")
        if kept_stamp == stamp and Path(answer, "clang").exists():
            return Path(answer)

    from leofuzz._files import write_file
    from leofuzz._toolchain import llvm

    folder = llvm.choose(None).bin_folder
    with contextlib.suppress(OSError):  # without a cache, the wrapper is only slower
        memo.parent.mkdir(parents=True, exist_ok=True)
        write_file(memo, f"{stamp}\n{folder}")
    return folder
