"""Which core a campaign takes."""

import os
from contextlib import nullcontext

from leofuzz._workers import core_choice


def test_the_one_free_core_is_taken_and_given_back(monkeypatch):
    allowed = os.sched_getaffinity(0)
    monkeypatch.setattr(core_choice, "_pinned_cores", lambda: allowed - {min(allowed)})
    monkeypatch.setattr(core_choice, "locked", lambda *_, **__: nullcontext())
    with core_choice.on_a_free_core():
        assert os.sched_getaffinity(0) == {min(allowed)}
    assert os.sched_getaffinity(0) == allowed
