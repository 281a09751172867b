"""A script for bitcode.py: prints a one-word verdict on a file, and a detail."""

import sys
from pathlib import Path

import llvmlite.binding as llvm

_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # the second is Apple's wrapper


def _examine(data: bytes) -> str:
    if data.startswith(_MAGICS):
        module = llvm.parse_bitcode(data)
    else:
        module = llvm.parse_assembly(data.decode("utf-8-sig", "replace"))
    module.verify()
    if module.triple and not (module.triple.startswith("x86_64") and "linux" in module.triple):
        return f"architecture {module.triple}"
    defined = {function.name for function in module.functions if not function.is_declaration}
    if any(name.startswith(f"{kind}san.module_ctor") for name in defined for kind in "amt"):
        return "sanitized"
    return "fine" if defined & {"main", "LLVMFuzzerTestOneInput"} else "no-main"


def verdict(data: bytes) -> str:
    try:
        return _examine(data)
    except UnicodeDecodeError:
        return "damaged a name in it is not text"
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[:2]  # llvmlite may put a heading first
        return "damaged " + ascii("".join(reason[-1:])[:200])[1:-1]


if __name__ == "__main__":
    print(verdict(Path(sys.argv[1]).read_bytes()))
