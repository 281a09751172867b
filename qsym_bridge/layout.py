"""runtime/trace_format.h, read for Python."""

import re
from pathlib import Path
from typing import Any

import cffi
import numpy as np

_ffi = cffi.FFI()
_text = (Path(__file__).parent / "runtime/trace_format.h").read_text()
_ffi.cdef(re.sub(r"(?m)^#.*", "", _text))


def _dtype(name: str) -> np.dtype[Any]:
    """Of a structure whose fields are all unsigned integers."""
    layout: Any = _ffi.typeof(f"struct {name}")
    return np.dtype(
        [(field, f"<u{_ffi.sizeof(about.type)}") for field, about in layout.fields], align=True
    )


def _members(name: str, prefix: str) -> dict[str, int]:
    layout: Any = _ffi.typeof(f"enum {name}")
    return {member.removeprefix(prefix): value for member, value in layout.relements.items()}


HEADER = _dtype("lf_trace_header")
RECORD = _dtype("lf_record")
LINE = _dtype("lf_line")
OPS = _members("lf_op", "LF_OP_")
HAZARDS = _members("lf_hazard", "LF_HAZARD_")
MOST_BITS = _members("lf_bound", "LF_")["MOST_BITS"]
