"""Campaigns on targets with conditions: when one is reached, and when it is triggered."""

import json
import struct

import pytest

from leofuzz import api
from leofuzz._build.build import StaticOptions, build
from leofuzz._listener import Silence
from tests.jobs.jobs_support import compiled

PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    struct order { unsigned price, count; unsigned char kind, slot; char name[10]; };
    static char slots[200];
    static unsigned takings;
    static void book(struct order *order, int is_first) {
      takings += order->price * order->count; // charge
      slots[is_first ? 0 : order->slot]++; // store
    }
    int main(void) {
      struct order *order = calloc(1, sizeof *order);
      for (int n = 0; n < 2 && fread(order, sizeof *order - 1, 1, stdin); n++)
        book(order, n == 0);
      unsigned char note[48] = {0};
      size_t length = fread(note, 1, sizeof note, stdin);
      double weight = 0;
      for (size_t at = 0; at < sizeof note; at++)
        weight += (note[at] ^ at * 37 % 256) / 4.0;
      return takings == length && slots[1] > weight; // end
    }
"""
ORDER = struct.Struct("<IIBB9s")


@pytest.fixture(scope="module")
def shop(module_work):
    module_work.write("p.c", PROGRAM)
    module_work.bitcode("p.c")
    module_work.write("seeds/plain", 2 * ORDER.pack(1, 1, 0, 0, b"name"))
    return module_work


def by_text(status):
    return {target["target"]: target for target in status["targets"]}


def orders(work, out, target):
    data = (work.path / out / target["input"]).read_bytes()[: 2 * ORDER.size]
    return list(ORDER.iter_unpack(data[: len(data) // ORDER.size * ORDER.size]))


def test_explain_names_the_part_of_a_condition_that_has_not_held(shop):
    line = shop.line("p.c", "// store")
    shop.static([f"{line} if is_first && order->kind % 50 > 64", f"{line} if order"], "-o", "part")
    shop.fuzz("part", "-i", "seeds", "--no-minimise", execs=2, out="explained")
    unmet, met = api.explain(shop.path / "explained").targets
    assert (unmet.source, unmet.wanted) == ("order->kind % 50 > 64", "more than 64")
    assert unmet.offsets == (8,)
    assert met.evidence and not any("leofuzz" in each.text for each in met.evidence)


def test_a_campaign_ends_with_inputs_that_satisfy_the_conditions(shop):
    """No branch of the program leads to these values, and no sanitizer minds them.

    Comparison feedback finds the first, the solver the second, and pursuit the third.
    """
    line = shop.line("p.c", "// charge")
    named, solved, pursued, wrong = targets = [
        f'{line} if order->price == 0xC0FFEE && $_streq(order->name, "<b> #1") && is_first',
        f"{line} if order->price * 7919 + 13 == 123456789",
        f"{shop.line('p.c', '// end')} if weight > 2600.5",
        f"{line} if ordr->price",
    ]
    printed = shop.static(targets, "-o", "values").stdout
    assert "did you mean order? In scope: order, is_first, " in printed
    status = shop.fuzz("values", "-i", "seeds", "--until", "reached", execs=2_000_000, solver=True)
    found = by_text(status)
    assert [found[each]["state"] for each in targets] == 3 * ["reached"] + ["unresolved"]
    assert status["execs"] < 2_000_000 and "order" in found[wrong]["reason"]
    note = (shop.path / "leofuzz-out" / found[pursued]["input"]).read_bytes()[2 * ORDER.size :]
    weights = (byte ^ at * 37 % 256 for at, byte in enumerate(note.ljust(48, b"\0")[:48]))
    assert sum(weights) / 4 > 2600.5
    price, *_, name = orders(shop, "leofuzz-out", found[named])[0]
    assert price == 0xC0FFEE and name.startswith(b"<b> #1\0")
    prices = [each[0] for each in orders(shop, "leofuzz-out", found[solved])]
    assert 123456789 in [(price * 7919 + 13) % 2**32 for price in prices]
    shop.leofuzz("report", "leofuzz-out")
    page = (shop.path / "leofuzz-out/report.html").read_text()
    assert "&lt;b&gt; #1" in page and "<b> #1" not in page


def test_a_crash_triggers_only_the_targets_whose_conditions_hold_at_it(shop):
    line = shop.line("p.c", "// store")
    plain, rare, earlier, never = targets = [
        line,
        f"{line} if order->count == 0xABCDEF && order->kind == 9",
        f"{line} if is_first",  # it holds in each run that crashes, but not at the crash
        f"{line} if order->kind == 3 && order->slot > 255",
    ]
    shop.static(targets, "-o", "crashes")
    status = shop.fuzz("crashes", "-i", "seeds", execs=20_000, out="out")
    found = by_text(status)
    states = [found[each]["state"] for each in targets]
    assert states == ["triggered", "triggered", "reached", "pending"]
    assert orders(shop, "out", found[rare])[1][1:3] == (0xABCDEF, 9)
    assert found[plain]["triggered_s"] <= found[rare]["triggered_s"]
    assert found[earlier]["findings"] == []
    plan = json.loads((shop.path / "crashes/plan.json").read_text())
    stuck = plan["targets"][3]["sequences"]["icfg"]["probes"][found[never]["steps_passed"] - 1]
    assert plan["steps"][stuck]["branch_source"] == "order->slot > 255"
    assert found[never]["stuck_at"] == line

    # With other conditions under the same numbers, the findings are judged anew.
    targets = [f"{line} if order->slot < 200", f"{line} if order->slot >= 200"]
    shop.static(targets, "-o", "crashes")
    resumed = shop.leofuzz("fuzz", "crashes", "-o", "out", "-E", 100, "--no-concolic")
    assert "has changed" not in resumed.stdout + resumed.stderr
    found = by_text(shop.status("out"))
    assert [found[each]["state"] for each in targets] == ["reached", "triggered"]


def test_a_program_in_units(work):
    compiled(work, "units.c")
    line = work.line("units.c", "// overflow")
    targets = work.write("targets.txt", f'{line} if at == 14 && $_streq(names[0], "first")\n')
    options = StaticOptions(work.path / "prog.bc", work.path / "leofuzz-build", in_units=True)
    build(options, targets, Silence(), lambda plan: None)
    [executable] = options.folder.glob("bin/fuzz-*")
    assert executable.read_bytes().count(b"leofuzz_edges.") > 8
    work.write("seeds/p", b"p\1")
    [target] = work.fuzz("-i", "seeds", execs=20_000)["targets"]
    assert target["state"] == "triggered"
    assert (work.path / "leofuzz-out" / target["input"]).read_bytes()[1] & 15 == 14
