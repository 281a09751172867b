"""afl_core/observer/observation.h, read for Python."""

import re
from enum import IntEnum
from typing import Any

import cffi
import numpy as np

from leofuzz._resources import source_folder
from leofuzz._toolchain.cache import OBSERVER

_ffi = cffi.FFI()
_ffi.cdef(re.sub(r"(?m)^#.*", "", (source_folder(OBSERVER) / "observation.h").read_text()))
_LF: Any = _ffi.dlopen(None)


def _dtype(layout: Any) -> np.dtype[Any]:
    if layout.kind == "array":
        return np.dtype((_dtype(layout.item), layout.length))
    if layout.kind == "struct":
        return np.dtype([(name, _dtype(field.type)) for name, field in layout.fields], align=True)
    return np.dtype(str(layout.cname).removesuffix("_t"))


MARK = _dtype(_ffi.typeof("struct lf_mark"))
SITE = _dtype(_ffi.typeof("struct lf_observed_site"))
OBSERVATION = _dtype(_ffi.typeof("struct lf_observation"))
HEADER = _dtype(_ffi.typeof("struct lf_observer_header"))

PAGE_BYTES: int = _LF.LF_OBSERVER_PAGE_BYTES
ORIGIN_SHIFT: int = _LF.LF_ORIGIN_SHIFT
ORIGIN_MASK: int = _LF.LF_ORIGIN_MASK
SEEN_TRUE: int = _LF.LF_SEEN_TRUE
SEEN_BOTH: int = _LF.LF_SEEN_TRUE | _LF.LF_SEEN_FALSE


class Source(IntEnum):
    NUMBERED = (1 << _LF.LF_NUMBERED_ARGUMENTS) - 1
    ARGUMENTS = _LF.LF_SOURCE_ARGUMENTS
    ENVIRONMENT = _LF.LF_SOURCE_ENVIRONMENT
    ALTERED = _LF.LF_SOURCE_ALTERED


class Kind(IntEnum):
    STORE = _LF.LF_KIND_STORE
    CALL = _LF.LF_KIND_CALL
    FUNCTION = _LF.LF_KIND_FUNCTION
    COMPARISON = _LF.LF_KIND_COMPARISON
    BYTES = _LF.LF_KIND_BYTES
    SWITCH = _LF.LF_KIND_SWITCH
    CASE = _LF.LF_KIND_CASE
    DIVISION = _LF.LF_KIND_DIVISION
    POINTER = _LF.LF_KIND_POINTER
    INDEX = _LF.LF_KIND_INDEX
    LENGTH = _LF.LF_KIND_LENGTH
    STRING = _LF.LF_KIND_STRING
    PRINTED = _LF.LF_KIND_PRINTED
    ELEMENT = _LF.LF_KIND_ELEMENT


class Relation(IntEnum):
    EQ = _LF.LF_IS_EQ
    NE = _LF.LF_IS_NE
    LT = _LF.LF_IS_LT
    LE = _LF.LF_IS_LE
    GT = _LF.LF_IS_GT
    GE = _LF.LF_IS_GE


class Trait(IntEnum):
    SIGNED = _LF.LF_TRAIT_SIGNED
    POINTERS = _LF.LF_TRAIT_POINTERS
    CHARACTER = _LF.LF_TRAIT_CHARACTER
    CONSTANT = _LF.LF_TRAIT_CONSTANT
    DECIDES = _LF.LF_TRAIT_DECIDES
    STEP = _LF.LF_TRAIT_STEP
    LOCAL = _LF.LF_TRAIT_LOCAL
    ESCAPES = _LF.LF_TRAIT_ESCAPES
    ALTERED = _LF.LF_TRAIT_ALTERED
