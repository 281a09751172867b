"""A script for bitcode.py: prints a module's triple and its functions' names, or fails."""

import json
import sys
from pathlib import Path

import llvmlite.binding as llvm

_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # the second is Apple's wrapper


def main(path: Path) -> None:
    data = path.read_bytes()
    if data.startswith(_MAGICS):
        module = llvm.parse_bitcode(data)
    else:
        module = llvm.parse_assembly(data.decode("utf-8-sig", "replace"))
    module.verify()
    defined = [function.name for function in module.functions if not function.is_declaration]
    print(json.dumps([module.triple, defined]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
