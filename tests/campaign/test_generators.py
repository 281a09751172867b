"""--generator: its draws are steered, its outputs are mutated, and its faults harm nothing."""

import random
from contextlib import closing

import pytest
from campaign_support import Warnings, checksum, loaded, states
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._campaign.campaign import Budget
from leofuzz._errors import InputError
from leofuzz._generator import generator as handle
from leofuzz._generator.draws import MOST_DRAWS, Parent, SteeredRandom
from leofuzz._generator.generator import Generator, first_outputs
from leofuzz._generator.messages import Order
from leofuzz._generator.mutators import mutated

# A hash guards all but the last byte, so only a generator can change the others.
PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    volatile int sink;
    int main(void) {
      unsigned char in[16];
      unsigned hash = 5381;
      if (fread(in, 1, sizeof in, stdin) != sizeof in)
        return 0;
      for (int at = 0; at < 13; at++)
        hash = hash * 33 ^ in[at];
      if (hash % 65521 != (in[13] << 8 | in[14]))
        return 1;
      if (in[0] == 3)
        if (in[1] == 14)
          if (in[2] == 15)
            if (in[3] == 9)
              if (in[4] == 2)
                if (in[5] == 6)
                  abort(); // six draws
      sink = 100 / ((in[6] << 16 | in[7] << 8 | in[8]) * 3 - 9876543); // one wide draw
      if (in[15] > 200)
        abort(); // past the generator
    }
"""
GENERATOR = """
    def generate(random):
        body = bytes(random.randrange(16) for _ in range(6))
        body += random.getrandbits(24).to_bytes(3, "big") + bytes(4)
        hash = 5381
        for byte in body:
            hash = (hash * 33 ^ byte) % 2**32
        return body + (hash % 65521).to_bytes(2, "big") + b"."
"""
PLAIN = ("--no-compare", "--no-tokens", "--no-minimise", "--set", "binary=0")


@pytest.fixture(scope="module")
def work(module_work):
    module_work.build("p.c", PROGRAM, "// six draws", "// one wide", "// past the generator")
    module_work.write("gen.py", GENERATOR)
    return module_work


def test_a_generator_that_is_added_on_a_resume_is_steered_and_its_outputs_are_mutated(work):
    assert states(work.fuzz(*PLAIN, execs=2000)) == ["pending"] * 3
    status = work.fuzz(*PLAIN, "--generator", "gen.py", execs=100_000)
    assert states(status) == ["triggered"] * 3
    origins = {finding["targets"][0]: finding["origin"] for finding in status["findings"]}
    six, wide, past = (origins[target["target"]] for target in status["targets"])
    assert (six, wide) == ("generator", "generator")
    assert past != "generator"


def test_its_first_outputs_run_beside_the_users_seeds_and_may_crash(work):
    work.write("sure.py", GENERATOR.replace('b"."', "bytes([250])"))
    words = ("-o", "first", "-i", work.write("seed", "a"), "--generator", "sure.py", "-E", 17)
    done = work.leofuzz("fuzz", *words, *PLAIN, "--no-concolic")
    assert [each["origin"] for each in work.status("first")["findings"]] == ["generator"]
    assert "crashes the program" not in done.stderr


def test_a_broken_generator_is_refused_before_the_campaign_is_touched(work):
    work.fuzz(execs=100, out="kept")
    before = checksum(work.path / "kept")
    work.write("bad.py", "def generate(random):\n    return {}['key']\n")
    done = work.leofuzz("fuzz", "-o", "kept", "--generator", "bad.py", status=2)
    assert "bad.py:2: KeyError: 'key'. Mend the generator" in " ".join(done.stderr.split())
    assert checksum(work.path / "kept") == before


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("raise ValueError(calls)", "other outputs"),
        ("import os; os._exit(0)", "without the generator"),
    ],
)
def test_a_campaign_outlasts_a_generator_that_fails_later(work, tmp_path, fault, expected):
    code = "calls = 0\ndef generate(random):\n    global calls\n    calls += 1\n"
    (path := tmp_path / "late.py").write_text(f"{code}    if calls > 20: {fault}\n    return b'a'")
    told = Warnings()
    with loaded(work.path / "leofuzz-build", told, out=tmp_path / "o", generator=path) as campaign:
        assert campaign.finish(campaign.run(Budget(execs=8000))).execs == 8000
    assert len(told.told) <= 2
    assert expected in told.told[-1]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = 1\n    return 'text'", r":3: generate returned str, not bytes \(use .encode"),
        ("return (", ":2: SyntaxError"),
        ("raise SystemExit(3)", ":2: SystemExit: 3"),
        ("return input()", ":2: EOFError"),
        ("return random.choice([])", ":2: IndexError"),
        ("import ctypes\n    ctypes.string_at(0)", ":3: Fatal Python error: Segmentation fault"),
        ("pass\ndel generate", ": it does not define generate"),
    ],
)
def test_a_fault_is_laid_to_its_line(tmp_path, body, expected):
    (path := tmp_path / "gén.py").write_text(f"def generate(random):\n    {body}\n")
    with pytest.raises(InputError, match=f"gén.py{expected}"):
        first_outputs(path, 100)


def test_a_hang_is_laid_to_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(handle, "CALL_LIMIT_S", 0.5)
    (path := tmp_path / "g.py").write_text("def generate(random):\n    while True: pass\n")
    with pytest.raises(InputError, match=r"g\.py:2: it hangs here"):
        first_outputs(path, 100)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_generator_is_read_as_saved_and_may_print_and_import_its_neighbours(tmp_path, encoding):
    (tmp_path / "words.py").write_text("WORD = 'é' * 9")
    code = "import sys, words\r\ndef generate(r):\r\n  print('é', file=sys.stderr)\r\n"
    code += "  return bytearray(words.WORD.encode())\r\nif __name__ == '__main__': 1 / 0\r\n"
    (path := tmp_path / "g.py").write_bytes(code.encode(encoding))
    assert first_outputs(path, 4) == ["éé".encode()]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["g.py", "words.py"]


def test_one_order_gives_the_same_outputs(work):
    with closing(Generator(work.path / "gen.py", 100)) as generator:
        [parent] = generator.fill(Order(1, 1)).outputs
        first, second = (generator.fill(Order(1, 2, Parent(parent.draws))) for _ in range(2))
    assert first == second


def draw_all(steered):
    items = list(range(5))
    steered.shuffle(items)
    return (
        [steered.randint(-3, 3) for _ in range(steered.randrange(5))],
        steered.randbytes(steered.randrange(20)),
        steered.uniform(1, 2),
        steered.choices("abc", k=2),
        steered.sample(range(100), 3),
        steered.gauss(0, 1),
        items,
    )


@given(st.integers(0, 2**32), st.lists(st.binary(max_size=12), max_size=3))
def test_mutated_draws_stay_in_range_and_can_be_replayed(seed, tokens):
    chance = random.Random(seed)
    draw_all(parent := SteeredRandom([], chance))
    draw_all(other := SteeredRandom([], chance))
    wanted = mutated(Parent(parent.draws, other.draws), other.draws, tokens, chance)
    child = SteeredRandom(wanted, chance)
    made = draw_all(child)
    assert all(-3 <= each <= 3 for each in made[0])
    assert 1 <= made[2] <= 2
    assert sorted(made[-1]) == list(range(5))
    assert draw_all(SteeredRandom(child.draws, random.Random(0))) == made


def test_a_longer_list_leaves_the_later_draws_alone():
    made = draw_all(first := SteeredRandom([], random.Random(1)))
    count, *rest = first.draws[4:]  # after the shuffle
    longer = [*first.draws[:4], count._replace(value=(count.value + 2) % 5), *rest]
    again = draw_all(SteeredRandom(longer, random.Random(2)))
    assert len(again[0]) != len(made[0])
    assert again[1:] == made[1:]


def test_draws_past_the_limit_are_not_kept():
    steered = SteeredRandom([], random.Random(1))
    assert len({steered.random() for _ in range(MOST_DRAWS + 9)}) == MOST_DRAWS + 9
    assert len(steered.draws) == MOST_DRAWS
