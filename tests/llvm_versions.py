"""Typed pointers, which LLVM 14 has, give the pass quite different code to read."""

import shutil

import pytest

from leofuzz._toolchain import llvm


@pytest.fixture(params=["default", "llvm-14"])
def any_llvm(request, work, monkeypatch):
    if request.param == "llvm-14":
        if work.toolchain.major == 14 or not shutil.which("llvm-config-14"):
            pytest.skip("needs LLVM 14 beside a newer one")
        monkeypatch.setenv("LEOFUZZ_LLVM_CONFIG", "llvm-config-14")
        [work.toolchain] = llvm.installed()
        if work.toolchain.missing:
            pytest.skip(work.toolchain.shortfall())
    return work
