"""Bugs in a reader of binary formats, each of which needs one kind of repair or mutator."""

import gzip
import struct
import zlib

import pytest
from engine_support import HERE
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._search.compressed import LONGEST_CONTENT, compressed_streams

SOURCE = "containers.c"
END = b"++\0\0"
CONTENT = b"the quick brown fox, " * 4


def record(kind, content):
    return struct.pack("<HH", kind, len(content)) + content


def box(*parts):
    return record(1, b"".join(parts) + END)


def hashed(data, value):
    for byte in data:
        value = (((value << 5 | value >> 27) & 0xFFFFFFFF) * 0x9E3779B1 + byte) & 0xFFFFFFFF
    return value


def summed(data):
    data += struct.pack("<I", hashed(data, 9))
    return b"S" + data + struct.pack(">I", hashed(data, 7))


def chunk(data):
    body = b"IDAT" + data
    return (
        b"C" + struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body)) + b"IEND"
    )


# By the marker of its bug: the setting that it needs, its seed, and a budget.
PUZZLES = {
    "lengths": ("lengths", b"N" + box(box(box(record(3, b"name")))) + END, 40_000),
    "records": ("records", b"N" + box(record(4, b"\xf0" * 301)) + END, 40_000),
    "checksums": ("checksums", summed(bytes(range(200, 212))), 5000),
    "streams": ("streams", chunk(zlib.compress(CONTENT)), 5000),
    "gzip": ("streams", gzip.compress(CONTENT, mtime=0), 5000),
}


@pytest.fixture(scope="module")
def puzzles(module_work):
    code = (HERE.parent / "programs" / SOURCE).read_text()
    markers = (f"// {name}" for name in (*PUZZLES, "characters"))
    module_work.build(SOURCE, code, *markers, arguments=("--", "-l:libz.so.1"))
    for name, (_, seed, _) in PUZZLES.items():
        module_work.write(f"{name}/seed", seed)
    return module_work


def findings(puzzles, name, *settings):
    """Undirected, since pursuit would follow the differences between hashes."""
    options = "-i", name, "--strategy", "afl", "--no-minimise", "--no-tokens", *settings
    options += "--", chr(PUZZLES[name][1][0])
    status = puzzles.fuzz(*options, execs=PUZZLES[name][2], out="-".join(("out", name, *settings)))
    return [each["location"].rpartition("/")[2] for each in status["findings"]]


@pytest.mark.parametrize("name", PUZZLES)
def test_a_puzzle_is_solved_only_with_its_mechanism(puzzles, name):
    bug = puzzles.line(SOURCE, f"// {name}")
    assert bug in findings(puzzles, name)
    assert bug not in findings(puzzles, name, "--set", f"{PUZZLES[name][0]}=0")


def test_havoc_writes_a_character_that_random_bytes_hardly_form(puzzles):
    puzzles.write("characters/seed", b"U\0\1name")
    options = "-i", "characters", "--strategy", "afl", "--no-minimise", "--", "U"
    [finding] = puzzles.fuzz(*options, execs=3000, out="characters-out")["findings"]
    assert finding["location"].endswith(puzzles.line(SOURCE, "// characters"))


def test_a_seed_that_is_unpacked_in_place_is_saved_as_a_valid_file(puzzles):
    puzzles.fuzz("-i", "gzip", execs=500, out="saved")
    [seed] = puzzles.path.glob("saved/default/queue/*orig:seed*")
    assert CONTENT in seed.read_bytes()
    assert gzip.decompress(seed.read_bytes()) == CONTENT


def with_gzip_fields(content):
    packed = gzip.compress(content, mtime=0)
    header = packed[:3] + b"\x1e" + packed[4:10] + b"\2\0\0\1" + b"name\0comment\0"
    return header + struct.pack("<H", zlib.crc32(header) & 0xFFFF) + packed[10:]


@given(
    st.binary(max_size=20),
    st.binary(max_size=200).map(lambda part: part + bytes(50)),
    st.sampled_from([zlib.compress, gzip.compress, with_gzip_fields]),
    st.binary(max_size=20),
)
def test_a_stored_stream_has_the_same_content(before, content, pack, after):
    data = before + pack(content) + after
    stream = next(each for each in compressed_streams(data) if each.stored.endswith(content))
    twin = data[: stream.start] + stream.stored + data[stream.end :]
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    assert inflater.decompress(twin[len(before) :]) == content
    assert (inflater.eof, inflater.unused_data) == (True, after)
    assert not any(each.stored == stream.stored for each in compressed_streams(twin))


@pytest.mark.parametrize(
    "data",
    [
        zlib.compress(bytes(LONGEST_CONTENT + 1)),
        zlib.compress(bytes(1 << 27), 1),
        zlib.compress(CONTENT)[:-1],
        zlib.compress(CONTENT)[:-1] + b"?",
        b"\x78\x9c" * 500_000,
        b"\x1f\x8b\x08",
    ],
    ids=["long", "huge", "cut off", "wrong sum", "only headers", "only the magic"],
)
def test_other_data_is_left_as_it_is(data):
    assert list(compressed_streams(data)) == []
