"""Skeletons: taking them from bitcode, and reading them and manifests back."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._fedata.features import Features
from leofuzz._fedata.generation import generate
from leofuzz._fedata.manifest import read_manifest
from leofuzz._fedata.skeleton import parse, read_skeleton, shipped, spell

PROGRAM = """
    int puts(const char *);
    int n;
    void unused(void) { puts("never"); }
    void leaf(void) { n = 1; }
    void secret_name(int depth) {
      for (int i = 0; i < depth; i++) {
        if (n > 3) {
          secret_name(depth - 1);
          leaf();
        }
      }
    }
    int main(int argc, char **argv) {
      if (argc > 1) {
        if (argc > 2) {
          secret_name(argc);
        }
      }
      leaf();
      return 0;
    }
"""
BODIES = st.recursive(
    st.sampled_from(["", ";", "1;", "22;"]),
    lambda inner: st.builds("{}{{{}}}{}".format, st.sampled_from(["if", "while"]), inner, inner),
    max_leaves=8,
)


def test_a_skeleton_keeps_calls_and_nesting_and_nothing_else(work):
    work.write("p.c", PROGRAM)
    work.bitcode("p.c")
    work.leofuzz("fedata", "extract", "prog.bc", "-o", "s.json", "--credit", "Someone's")
    text = (work.path / "s.json").read_text()
    bare = [body.replace(";", "") for body in json.loads(text)["functions"]]
    assert bare == ["if{if{1}}2", "while{if{2}}", ""]
    assert "secret" not in text

    assert "exists" in work.leofuzz("fedata", "extract", "prog.bc", "-o", "p.c", status=2).stderr
    manifest = generate(Features(), str(work.path / "s.json"), work.path / "made")
    assert manifest.skeleton == "Someone's"


@pytest.mark.parametrize("body", ["", ";", "while{if{;}}"])
def test_a_skeleton_with_no_usable_if_still_carries_the_conditions(tmp_path, body):
    path = tmp_path / "s.json"
    path.write_text(json.dumps({"format": 1, "credit": "", "functions": [body]}))
    generate(Features(paths=5), str(path), tmp_path)
    assert (tmp_path / "program.c").read_text().count("if (input[") == 4


def test_shipped_skeletons_are_credited_and_leave_the_conditions_alone(tmp_path):
    assert len(shipped()) >= 3
    manifests = [generate(Features(), name, tmp_path / name) for name in shipped()]
    assert len({manifest.bugs[0].conditions for manifest in manifests}) == 1
    assert len({manifest.skeleton for manifest in manifests}) == len(manifests)


@given(BODIES)
def test_a_body_reads_back(text):
    assert spell(parse(text.replace("}", "} "), range(1, 23))) == text


@pytest.mark.parametrize(
    "body", ["if{", "}", "0;", "2;", "for{}", "if{" * 13 + "}" * 13, "1" * 5000 + ";", "\u0663;"]
)
def test_a_bad_body_is_refused(tmp_path, body):
    path = tmp_path / "s.json"
    path.write_text(json.dumps({"format": 1, "credit": "", "functions": [body, ""]}))
    with pytest.raises(InputError, match=r"is damaged .* Extract it again"):
        read_skeleton(str(path))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    return folder, generate(Features(paths=4, magic=1, checksums=1), None, folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_reads_as_editors_save_it(made, tmp_path, encoding):
    text = (made[0] / "manifest.json").read_text().replace("\n", "\r\n")
    (tmp_path / "manifest.json").write_bytes(text.encode(encoding))
    assert read_manifest(tmp_path) == made[1]


@given(data=st.data())
def test_a_damaged_manifest_is_refused_or_usable(made, tmp_path_factory, data):
    lines = (made[0] / "manifest.json").read_text().split("\n")
    at = data.draw(st.sampled_from([at for at, line in enumerate(lines) if '": ' in line]))
    value = data.draw(st.sampled_from(["null", "-1", "10" * 20, '"x"', '""', "[]", "1.5", "true"]))
    lines[at] = f"{lines[at].partition(':')[0]}: {value}{',' * lines[at].endswith(',')}"
    folder = tmp_path_factory.mktemp("damaged")
    (folder / "manifest.json").write_text("\n".join(lines))
    with suppress(InputError):
        manifest = read_manifest(folder)
        assert manifest.bug_of((made[0] / "witness/0").read_bytes()) in (None, *manifest.bugs)
