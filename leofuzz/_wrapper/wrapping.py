"""The linker's `--wrap=f`, done on the IR.

The linker redirects only references that cross objects, and P.bc is one object. The call graph
also needs to see where the calls really go.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.tools import Tools

_FLAG = "-Wl,--wrap="


def renamed(text: bytes, old: str, new: str) -> bytes:
    """A module's text, with another name for a symbol."""
    string_or_name = rb'("[^"\n]*")|@' + re.escape(os.fsencode(old)) + rb"(?![\w.$-])"
    return re.sub(string_or_name, lambda match: match[1] or b"@" + os.fsencode(new), text)


def without_main(bitcode: bytes, tools: Tools) -> bytes:
    text = renamed(tools.run("llvm-dis", ["-o", "-"], bitcode), "main", "main.unused")
    return tools.run("llvm-as", ["-o", "-"], text)


def _redirect(text: bytes, old: str, new: str) -> bytes:
    """Makes a module that only declares the function `old` use `new` in its place."""
    old_name, new_name = (b"@" + re.escape(os.fsencode(name)) for name in (old, new))
    declaration = re.search(rb"(?m)^declare [^@\n]*" + old_name + rb"\(.*\n", text)
    if declaration is None:
        return text
    if re.search(rb"(?m)^(declare|define) [^@\n]*" + new_name + rb"\(", text):
        text = text.replace(declaration[0], b"")
    return renamed(text, old, new)


def wrapped_paths(records: Sequence[bytes], flags: Sequence[str], modules: Modules) -> list[Path]:
    """The modules as files. Where `f` has no IR, `__real_f` is left for the linker."""
    paths = modules.paths(records)
    names = [flag.removeprefix(_FLAG) for flag in flags if flag.startswith(_FLAG)]
    defined = modules.symbols(records).defined if names else frozenset()
    for index, path in enumerate(paths):
        if any(os.fsencode(name) in path.read_bytes() for name in names):
            text = modules.tools.run("llvm-dis", [path, "-o", "-"])
            for name in names:
                text = _redirect(text, name, f"__wrap_{name}")
                if name in defined:
                    text = _redirect(text, f"__real_{name}", name)
            paths[index] = modules.write(modules.tools.run("llvm-as", ["-o", "-"], text))
    return paths
