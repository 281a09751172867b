"""Generated programs, held against their manifests by compiling and running them."""

import json
import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._fedata import tree
from leofuzz._fedata.bugs import KINDS
from leofuzz._fedata.conditions import Kind, checksum
from leofuzz._fedata.features import Features
from leofuzz._fedata.generation import generate

COUNTER = Path(__file__).parents[1] / "programs" / "path_counter.c"
WARNINGS = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
EVERY_KIND = Features(paths=30, bugs=len(KINDS), decoys=len(KINDS), magic=1, checksums=1)


@st.composite
def requests(draw, most_spare=6):
    bugs, decoys = draw(st.integers(1, 3)), draw(st.integers(0, 2))
    magic, checksums = draw(st.integers(0, 2)), draw(st.integers(0, 2))
    fewest = bugs + 2 * decoys + max(bugs, magic + checksums)
    return Features(
        paths=fewest + draw(st.integers(0, most_spare)),
        magic=magic,
        magic_bytes=draw(st.integers(1, 9)),
        checksums=checksums,
        checksum_bits=draw(st.sampled_from((2, 3, 16, 32))),
        bugs=bugs,
        decoys=decoys,
        dataflow=draw(st.none() | st.integers(3, 4 + most_spare // 2)),
        cwes=tuple(draw(st.permutations(list(KINDS)))),
        seed=draw(st.integers()),
    )


def grown(features):
    try:
        features.check()
        return tree.grow(features, random.Random(f"tree {features.seed}"))[0]
    except InputError:
        assume(features.dataflow is None)  # no other of these requests is impossible
        raise


def conditions_in(chain):
    for gate in chain.gates:
        yield gate.condition
        yield from conditions_in(gate.otherwise) if gate.otherwise else ()


@settings(max_examples=300)
@given(requests(most_spare=60))
def test_the_tree_has_the_features_that_were_asked_for(features):
    root = grown(features)
    conditions, routes = list(conditions_in(root)), dict(tree.routes(root))
    bug_paths = [routes[bug] for bug in range(features.bugs)]
    on_bug_paths = {condition for path in bug_paths for condition in path}
    magic = [each for each in on_bug_paths if each.kind is Kind.MAGIC]

    assert len(conditions) + 1 == features.paths
    assert sorted(routes) == list(range(features.targets))
    assert [each.end - each.offset for each in magic] == [features.magic_bytes] * features.magic
    assert sum(each.kind is Kind.CHECKSUM for each in on_bug_paths) == features.checksums
    assert features.dataflow in (None, max(map(len, bug_paths)))
    used = [at for each in conditions for at in range(each.offset, each.end)]
    assert len(used) == len(set(used))
    for harmless in (b"", b"Hello World"):
        assert not any(all(each.is_met(harmless) for each in path) for path in bug_paths)


def crash_line(work, *arguments, data=b""):
    env = {"ASAN_SYMBOLIZER_PATH": str(work.toolchain.tool("llvm-symbolizer"))}
    done = subprocess.run(
        ["./checked", *arguments], cwd=work.path, input=data, capture_output=True, env=env
    )
    assert b"runtime error" not in done.stderr or b"AddressSanitizer" in done.stderr
    return re.search(rb"program\.c:\d+", done.stderr)[0].decode() if done.returncode else None


def crashes(work, data):
    command, env = ["./checked"], {"ASAN_OPTIONS": "symbolize=0"}
    done = subprocess.run(command, cwd=work.path, input=data, capture_output=True, env=env)
    return done.returncode != 0


def near(data, chance):
    changed = bytearray(data + chance.randbytes(chance.choice((0, 0, 40))))
    at = chance.randrange(len(data))
    changed[at] = (changed[at] + chance.choice((1, -1, chance.randrange(256)))) % 256
    return bytes(changed[: chance.choice((None, None, None, at))])


@settings(max_examples=7)
@example(EVERY_KIND)
@given(features=requests())
def test_a_program_is_what_its_manifest_says(module_work, features):
    work = module_work
    grown(features)
    manifest = generate(features, None, work.path)
    targets = (*manifest.bugs, *manifest.decoys)

    assert (
        subprocess.run(["cc", *WARNINGS, "-O1", "-c", "program.c"], cwd=work.path).returncode == 0
    )
    sanitised = ("-g", "-fsanitize=address,undefined")
    work.tool("clang", *WARNINGS, *sanitised, "program.c", "-o", "checked")
    for target in targets:
        expected = target.target if target in manifest.bugs else None
        assert crash_line(work, target.witness) == expected

    tracing = ("-fsanitize-coverage=trace-pc,no-prune", "-Dmain=program")
    work.tool("clang", *tracing, "-c", "program.c")
    work.tool("clang", "-w", COUNTER, "program.o", "-o", "counter")
    counting = ["./counter", str(manifest.input_bytes), *(target.witness for target in targets)]
    assert int(subprocess.check_output(counting, cwd=work.path)) == manifest.paths == features.paths

    chance = random.Random(1)
    witnesses = [(work.path / target.witness).read_bytes() for target in targets]
    inputs = [b"", *witnesses, *(near(chance.choice(witnesses), chance) for _ in range(30))]
    assert [crashes(work, data) for data in inputs] == [bool(manifest.bug_of(d)) for d in inputs]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@settings(max_examples=10)
@given(features=requests())
def test_a_seed_repeats_the_output_also_over_an_earlier_program(tmp_path_factory, features):
    grown(features)
    first, second = (tmp_path_factory.mktemp("program") for _ in range(2))
    generate(features, None, first)
    generate(replace(EVERY_KIND, seed=features.seed + 1), None, second)
    assert contents(first) != contents(second)
    generate(features, None, second)
    assert contents(first) == contents(second)


def test_at_three_bits_the_checksum_is_the_sum_modulo_8():
    data = bytes(range(200, 208))
    assert checksum(data, 3) == sum(data) % 8
    assert checksum(b"\1\2\3", 32) == 33 * 33 + 2 * 33 + 3


def test_the_commands_from_generating_to_checking(work):
    options = ("--paths", 30, "--magic", 2, "--checksums", 1, "--bugs", 3, "--cwe", "CWE-761, 369")
    work.leofuzz("fedata", "generate", "-o", "a b", *options, "--seed", 5)
    work.leofuzz("fedata", "generate", "-o", "again", *options, "--seed", 5)
    assert contents(work.path / "a b") == contents(work.path / "again")
    manifest = json.loads((work.path / "a b/manifest.json").read_text())
    targets = [bug["target"] for bug in manifest["bugs"]]
    assert (manifest["paths"], [bug["cwe"] for bug in manifest["bugs"]]) == (30, [761, 369, 761])
    assert (work.path / "a b/targets.txt").read_text().split() == targets

    work.write("hello\x1b", b"Hello World")
    said = work.leofuzz("fedata", "check", "a b", "a b/witness", "hello\x1b").stdout.splitlines()
    assert said[1] == f"a b/witness/1: {targets[1]} (CWE-369)"
    assert said[3:] == ["hello\\x1b: no bug"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--paths", 5, "--magic", 3, "--checksums", 2), "Give --paths 6 or more"),
        (("--paths", 19, "--bugs", 10), "Give --paths 20 or more"),
        (("--paths", 20, "--dataflow", 20), "has 1 to 19 conditions"),
        (("--paths", 20, "--dataflow", 2, "--magic", 3), "room for 2 magic values"),
        (("--paths", 10**9), "2<=x<=2000"),
        (("--bugs", 200, "--decoys", 1, "--paths", 2000), "limit is 200"),
        (("--checksums", 1, "--checksum-bits", 1), "2<=x<=32"),
        (("--cwe", 20), "no CWE-20. Choose from"),
        (("--skeleton", "nothing"), "no skeleton nothing. Choose from"),
    ],
)
def test_an_impossible_request_says_why_and_writes_nothing(work, options, reason):
    assert reason in work.leofuzz("fedata", "generate", "-o", "p", *options, status=2).stderr
    assert not (work.path / "p").exists()


def test_a_users_own_program_is_not_overwritten(tmp_path):
    (tmp_path / "program.c").write_text("mine")
    with pytest.raises(InputError, match="is not FEData's"):
        generate(Features(), None, tmp_path)
    assert contents(tmp_path) == {Path("program.c"): b"mine"}


def test_the_largest_request_is_met(tmp_path):
    manifest = generate(Features(paths=2000, bugs=199, decoys=1, magic=500), None, tmp_path)
    assert len(manifest.bugs) == 199
    assert len(generate(Features(paths=2000), None, tmp_path).bugs[0].conditions) == 1999
