"""The baselines' energies by hand, and every strategy in a real campaign."""

import csv
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from leofuzz._errors import InputError
from leofuzz._fedata.features import Features
from leofuzz._fedata.generation import generate
from leofuzz._options import Options
from leofuzz._schedule.strategies import STRATEGIES, find_strategy

COLD = 10**9  # executions, by which the temperature is 0
AS_AFL = ("--no-compare", "--no-tokens", "-i", "seeds")


def energy(strategy, **facts):
    return find_strategy(strategy).energy(SimpleNamespace(afl_energy=256, **facts))


@pytest.mark.parametrize(
    ("strategy", "turns", "path_runs", "runs"),
    [
        ("aflfast", 3, 16, 128),
        ("aflfast", 15, 2, 32 * 256),
        ("aflfast", 15, 2**15, 256),
        ("aflfast", 16, 2**15, 0),
        ("aflfast+", 16, 2**15, 16),
        ("aflfast+", 3, 16, 128),
        ("aflfast-linear", 3, 16, 48),
        ("aflfast-linear", 0, 1, 0),
        ("aflfast+-linear", 0, 1, 16),
        ("aflfast-quad", 3, 16, 144),
        ("aflfast+-quad", 3, 10**6, 16),
    ],
)
def test_aflfast(strategy, turns, path_runs, runs):
    assert energy(strategy, turns=turns, path_runs=path_runs) == runs


@pytest.mark.parametrize("strategy", ["aflgo", "windranger", "beacon"])
def test_distance_counts_as_the_temperature_falls(strategy):
    assert energy(strategy, distance=0, execs=0) == energy(strategy, distance=1, execs=0) == 256
    assert energy(strategy, distance=0, execs=COLD) == 256 * 32
    assert energy(strategy, distance=0.7, execs=COLD) == 256 / 4


def test_lolly_takes_the_mean_over_the_sequences():
    assert energy("lolly", sequence_coverage=(1, 0.2), execs=COLD) == 256 / 8 * 2**4


def test_each_ablation_changes_one_thing():
    paper, lolly = STRATEGIES["paper"], STRATEGIES["lolly"]
    no_mes, no_cee = (
        find_strategy("paper", Options(no_mes=True)),
        find_strategy("paper", Options(no_cee=True)),
    )
    assert vars(no_mes) == vars(paper) | {"energy": lolly.energy}
    assert vars(no_cee) == vars(paper) | {"cee": None}
    with pytest.raises(InputError, match="has no MES"):
        find_strategy("afl", Options(no_mes=True))


def built(work, features):
    generate(features, "stb_vorbis", work.path)
    work.bitcode("program.c")
    work.leofuzz("static", "prog.bc", "--targets", "targets.txt", "--no-sanitizer")
    work.write("seeds/hello", b"Hello World")
    return work


@pytest.fixture(scope="module")
def easy(module_work):
    return built(module_work, Features(paths=12, bugs=2, cwes=(761, 369)))


@pytest.mark.parametrize(
    "choice",
    [
        *(name for name in STRATEGIES if not name.endswith(("-linear", "-quad"))),
        "aflfast+-quad",
        "paper --no-mes --no-cee",
    ],
)
def test_every_strategy_triggers_easy_bugs(easy, choice):
    status = easy.fuzz("-i", "seeds", "--strategy", *choice.split(), execs=100_000, out=choice)
    assert status["stop_reason"] == "all targets triggered"
    assert all(finding["confirmed"] for finding in status["findings"])


def test_an_exploded_aflfast_ends_and_its_cure_goes_on(work):
    built(work, Features(paths=4, magic=1))
    ends = {}
    for name in ("aflfast", "aflfast+"):
        status = work.fuzz(*AS_AFL, "--strategy", name, execs=120_000, out=name)
        rows = list(csv.DictReader((work.path / name / "default/cycles.csv").open()))
        ends[name] = status["stop_reason"], int(rows[-1]["cycles"]) > int(rows[-1]["execs"]) / 16
    assert ends == {"aflfast": ("cycle explosion", True), "aflfast+": ("execution limit", False)}


STEPS = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int main(void) {
      unsigned char in[64] = {0};
      fread(in, 1, sizeof in, stdin);
      if (!memcmp(in, "\\xfc\\x03sdfghjk", 9))
        abort(); // two bits of one byte
      if (!memcmp(in, "\\xff\\x03sdfghjk", 9) && in[9] == 1)
        abort(); // two bytes far apart
      if (!memcmp(in, "\\x00\\x04sdfghjk", 9))
        abort(); // a sum that carries
      if (!memcmp(in, "\\xff\\x03s\\x7f\\xff\\xff\\xffjk", 9))
        abort(); // a big-endian boundary
      if (!memcmp(in, "\\xff\\x03sdfghjkWORD", 13))
        abort(); // a token at the end
    }
"""


def test_the_deterministic_stages_make_each_small_edit(work):
    work.build("p.c", STEPS, *re.findall(r"// .*", STEPS))
    work.write("seeds/a", b"\xff\x03sdfghjk")
    work.write("words", '"WORD"\n')
    work.write("idle.py", OWN.format("0"))
    status = work.fuzz(*AS_AFL, "-x", "words", "-D", "--strategy", "idle.py", execs=20_000)
    found = [target["state"] == "triggered" for target in status["targets"]]
    assert found == [True, False, True, True, True]
    assert {finding["origin"] for finding in status["findings"]} == {"sweep"}
    assert status["stop_reason"] == "cycle explosion"


def test_beacon_ends_a_run_that_can_reach_no_target(work):
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          if (getchar() == 'H')
            if (getchar() != 'e' || getchar() != 'l')
              return 1; // target
          if (getchar() == EOF)
            abort();
        }
    """
    work.build("p.c", code, "// target")
    work.write("seeds/hello", b"Hello World")
    for name, findings in (("aflgo", 1), ("beacon", 0)):
        status = work.fuzz("-i", "seeds", "--strategy", name, execs=3000, out=name)
        assert (status["targets"][0]["state"], len(status["findings"])) == ("reached", findings)


def test_beacon_lets_a_target_function_run_to_its_end(work):
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        static void parse(void) {
          if (getchar() == 'H')
            if (getchar() != 'e')
              abort();
        }
        int main(void) { parse(); }
    """
    work.write("p.c", code)
    work.write("targets.txt", "parse\n")
    work.leofuzz("static", work.bitcode("p.c"), "--targets", "targets.txt")
    work.write("seeds/hello", b"Hello World")
    status = work.fuzz("-i", "seeds", "--strategy", "beacon", execs=3000)
    assert status["targets"][0]["state"] == "triggered"


OWN = "from leofuzz.strategy import Strategy\nstrategy = Strategy(energy=lambda seed: {})\n"


def test_the_strategy_in_the_docs_works_and_is_named_again_to_resume(easy):
    page = (Path(__file__).parents[2] / "docs/strategies.md").read_text()
    easy.write("mine.py", re.findall(r"(?s)```python\n(.*?)```", page)[0])
    status = easy.fuzz("-i", "seeds", "--strategy", "mine.py", execs=100_000, out="mine")
    assert (status["strategy"], status["stop_reason"]) == ("mine.py", "all targets triggered")
    assert "Give --strategy again" in easy.leofuzz("fuzz", "-o", "mine", status=2).stderr


def test_a_users_energy_sees_true_facts(easy):
    facts = "seed.turns, seed.path_runs, seed.execs, seed.distance, len(seed.triggered)"
    source = OWN.format(f"print('facts', {facts}) or 50").replace("y(e", "y(like='aflgo', e")
    easy.write("spy.py", source)
    options = ("-o", "spy", "-s", 1, "-E", 4000, "--until", "never", "--strategy", "spy.py")
    said = easy.leofuzz("fuzz", *AS_AFL, *options).stdout
    rows = [list(map(float, line.split()[1:])) for line in re.findall("facts .*", said)]
    turns, path_runs, execs, distances, targets = zip(*rows, strict=True)
    assert (turns[0], path_runs[0], set(targets)) == (0, 1, {2})
    assert max(turns) > 3
    assert 100 < max(path_runs) < max(execs) < 4000
    assert (min(distances), max(distances)) == (0, 1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (", "own.py: SyntaxError"),
        ("\nimport nothing_of_the_kind", "own.py:2: ModuleNotFoundError"),
        ("strategy = 3", "must set `strategy`"),
        (OWN.format("seed.colour"), "own.py:2: AttributeError"),
        (OWN.format("float('nan')"), "energy gave nan"),
        (OWN.format("None"), "energy gave None"),
        (OWN.format("1").replace("y(e", "y(like='own.py', e"), "no strategy own.py"),
    ],
)
def test_a_faulty_strategy_is_blamed(tmp_path, source, message):
    (tmp_path / "own.py").write_text(source)
    with pytest.raises(InputError, match=re.escape(message)):
        energy(str(tmp_path / "own.py"))
