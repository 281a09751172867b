"""Records as JSON."""

import json
from dataclasses import dataclass

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._records import read_record, to_json
from leofuzz._static.expected_crash import ExpectedCrash, Slack


class Renamed(msgspec.Struct, frozen=True):
    path: str
    expected: ExpectedCrash | None = msgspec.field(default=None, name="wanted")


@dataclass(frozen=True)
class Stored:
    format: int
    by_path: dict[str, tuple[Renamed, ...]]
    time_s: float = 0.0


def read(folder, text):
    (folder / "record.json").write_text(text)
    return read_record(folder / "record.json", Stored, 1)


@given(st.binary().map(lambda data: data.decode(errors="surrogateescape")))
def test_a_path_of_any_bytes_reads_back(tmp_path, path):
    crash = ExpectedCrash((path,), alternatives=(ExpectedCrash((), slack=Slack.ANY),))
    record = Stored(1, {path: (Renamed(path, crash),)}, 0.25)
    assert read(tmp_path, to_json(record)) == record


def test_a_field_keeps_its_stored_name():
    record = Stored(1, {"a": (Renamed("\udce9"),)})
    entry = r'{"path": "\udce9", "wanted": null}'
    assert to_json(record) == f'{{"format": 1, "by_path": {{"a": [{entry}]}}, "time_s": 0.0}}\n'


def test_unknown_fields_are_passed_over_and_new_ones_have_defaults(tmp_path):
    assert read(tmp_path, '{"format": 1, "by_path": {}, "later": [1]}') == Stored(1, {})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "Expected `object`"),
        ({"by_path": {}}, "missing required field `format`"),
        ({"format": 1}, "missing required field `by_path`"),
        ({"format": 1, "by_path": {}, "time_s": "1"}, r"got `str` - at `\$.time_s`"),
        ({"format": 1, "by_path": {"a": [{"path": "", "wanted": {"kinds": "ab"}}]}}, "kinds"),
    ],
)
def test_damage_is_named(tmp_path, data, cause):
    with pytest.raises(InputError, match=rf"record.json is damaged \(.*{cause}.*Restore it"):
        read(tmp_path, json.dumps(data))
