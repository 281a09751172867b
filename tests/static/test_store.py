"""The store of builds."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from leofuzz._errors import InputError
from leofuzz._toolchain.store import open_store

THIRD_OF_A_MIB = (1 << 20) // 3 - 100


def fetched(inputs, content):
    with open_store() as store:
        return store.fetch(inputs, lambda: content)


def test_an_entry_is_made_once_and_is_private(empty_store):
    assert [fetched("a", b"1"), fetched("a", b"2"), fetched("b", b"3")] == [b"1", b"1", b"3"]
    for path in (empty_store, *empty_store.iterdir()):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage", [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"?"]
)
def test_a_damaged_entry_is_made_again(empty_store, damage):
    fetched("a", b"first")
    [path] = empty_store.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [fetched("a", b"second"), fetched("a", b"third")] == [b"second", b"second"]


def test_an_entry_under_anothers_name_is_not_believed(empty_store):
    fetched("a", b"of a")
    [a] = empty_store.iterdir()
    fetched("b", b"of b")
    [b] = set(empty_store.iterdir()) - {a}
    a.replace(b)
    assert fetched("b", b"again") == b"again"


def test_the_least_recently_used_goes_first(empty_store, monkeypatch):
    monkeypatch.setenv("LEOFUZZ_STORE_MB", "1")
    for name in "abc":
        fetched(name, bytes(THIRD_OF_A_MIB))
        for path in empty_store.iterdir():  # the clock's tick may be longer than this loop
            os.utime(path, (0, path.stat().st_mtime - 10))
    fetched("a", b"")
    fetched("d", bytes(THIRD_OF_A_MIB))
    fetched("too large", bytes(1 << 20))
    assert [name for name in "acdb" if fetched(name, b"")] == ["a", "c", "d"]


def test_a_limit_of_zero_neither_uses_nor_changes_it(empty_store, monkeypatch):
    fetched("a", b"stored")
    entries = list(empty_store.iterdir())
    monkeypatch.setenv("LEOFUZZ_STORE_MB", "0")
    assert (fetched("a", b"made"), fetched("b", b"other")) == (b"made", b"other")
    assert list(empty_store.iterdir()) == entries


@pytest.mark.parametrize("limit", ["2G", "-1", "1.5"])
def test_a_bad_limit_is_refused(empty_store, monkeypatch, limit):
    monkeypatch.setenv("LEOFUZZ_STORE_MB", limit)
    with pytest.raises(InputError, match=f"LEOFUZZ_STORE_MB is {limit}, which is no whole number"):
        fetched("a", b"")


def test_a_store_that_cannot_be_written_only_costs_time(empty_store):
    empty_store.write_text("a file in its place")
    assert [fetched("a", b"1"), fetched("a", b"2")] == [b"1", b"2"]


def test_it_leaves_the_last_room_on_a_disk_to_the_job(empty_store, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100 << 20))
    assert [fetched("a", b"1"), fetched("a", b"2")] == [b"1", b"2"]


def test_users_that_evict_each_others_entries_all_get_their_own(empty_store, monkeypatch):
    monkeypatch.setenv("LEOFUZZ_STORE_MB", "1")
    contents = [bytes([number % 5]) * THIRD_OF_A_MIB for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda each: fetched(each[0], each), contents)) == contents
    assert sum(path.stat().st_size for path in empty_store.iterdir()) <= 1 << 20
