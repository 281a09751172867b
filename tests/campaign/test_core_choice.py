"""Which core a campaign takes, on a made-up machine with four."""

import os
import time
from contextlib import ExitStack

import pytest
from campaign_support import wait_for

from leofuzz._workers import core_choice

ALL = {0, 1, 2, 3}


@pytest.fixture
def allowed(monkeypatch, tmp_path):
    """Another program has core 3. The list's last item is this process's cores."""
    history = [ALL]
    for core in ALL:
        (tmp_path / f"cpu{core}").mkdir()
    monkeypatch.setattr(core_choice, "_CORE_FOLDERS", tmp_path)
    monkeypatch.setattr(core_choice, "_pinned_cores", lambda: {3})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: history[-1])
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, cores: history.append(cores))
    return history


def test_a_free_core_is_taken_and_given_back(allowed):
    with core_choice.on_a_free_core():
        assert allowed[-1] == {2}
    assert allowed[-1] == ALL


def test_campaigns_that_start_together_take_different_cores_while_there_are_some(allowed):
    taken = []
    with ExitStack() as stack:
        for _ in range(4):
            allowed.append(ALL)
            stack.enter_context(core_choice.on_a_free_core())
            taken.append(allowed[-1])
    assert taken == [{2}, {1}, {0}, ALL]


def test_a_core_that_a_hidden_process_uses_is_left_for_an_idle_one(allowed, monkeypatch):
    def busy_s():
        return {0: 0, **dict.fromkeys((1, 2, 3), time.monotonic())}

    monkeypatch.setattr(core_choice, "_busy_s", busy_s)
    monkeypatch.setattr(core_choice, "_INTERVAL_S", (0.05, 0.05))
    with core_choice.on_a_free_core():
        wait_for(lambda: allowed[-1] == {0})
    assert allowed == [ALL, {2}, {0}, ALL]
