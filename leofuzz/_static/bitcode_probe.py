"""A script for bitcode.py: prints a one-word verdict on a file, and a detail."""

import sys
from pathlib import Path

import llvmlite.binding as llvm


def verdict(data: bytes) -> str:
    try:
        if data.startswith(b"BC\xc0\xde"):
            module = llvm.parse_bitcode(data)
        else:
            module = llvm.parse_assembly(data.decode("utf-8-sig", "replace"))
        module.verify()
    except RuntimeError as error:
        reasons = str(error).strip().splitlines()
        return "damaged " + ascii(reasons[min(1, len(reasons) - 1)][:200])[1:-1]
    if module.triple and not (module.triple.startswith("x86_64") and "linux" in module.triple):
        return f"architecture {module.triple}"
    defined = {function.name for function in module.functions if not function.is_declaration}
    if any(name.startswith(f"{kind}san.module_ctor") for name in defined for kind in "amt"):
        return "sanitized"
    return "fine" if "main" in defined else "no-main"


if __name__ == "__main__":
    print(verdict(Path(sys.argv[1]).read_bytes()))
