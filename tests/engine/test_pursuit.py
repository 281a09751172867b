"""Bugs that coverage cannot lead to, and how the pursuits share their time."""

from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from leofuzz._engine.events import Event, EventKind, SeedFacts
from leofuzz._options import Options
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._schedule.seed_stats import SeedStats
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._schedule.strategies import find_strategy
from leofuzz._schedule.target_sequences import OpenTargets
from leofuzz._search.pursuit_seeds import PursuitSeeds
from leofuzz._search.seed_ids import SeedIds
from leofuzz._search.stages.pursuit import PursuitStage
from leofuzz._search.uncompared import Uncompared
from leofuzz._search.work_share import WorkShare
from leofuzz._static.plan import TargetSequence

# The sum is high only if each of 24 bytes is near a value of its own, and no branch says so.
SCORING = """
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  unsigned char in[24] = {0};
  fread(in, 1, sizeof in, stdin);
  int sum = 0;
  for (int at = 0; at < 24; at++) sum += in[at] ^ (at * 37 + 11) %% 256;
  volatile char *table = malloc(5700);
  %s
}
"""
BUGS = {
    "an index": "table[sum] = 1; // bug",
    "a divisor": "return 9 / (sum / 400); // bug",
    "a guard": "if (sum > 5700)\n    abort(); // bug",
}


@pytest.mark.parametrize("bug", BUGS)
def test_watched_values_lead_where_coverage_does_not(work, bug):
    work.build("p.c", SCORING % BUGS[bug], "// bug")
    work.write("seeds/a", b"x" * 24)
    [finding] = work.fuzz("-i", "seeds", execs=30_000)["findings"]
    assert (finding["origin"], finding["confirmed"]) == ("pursuit", True)
    without = work.fuzz("-i", "seeds", "--set", "pursuit_share=0", execs=30_000, out="without")
    assert without["findings"] == []


class Chase:
    """Pursuits along two sequences of three steps, in a search whose engine only keeps accounts."""

    def __init__(self, share=0.5):
        self.fuel, self.spent, self.offers, self.dropped = 0, Counter(), [], []
        self.open_targets = OpenTargets(np.ones(2, bool), np.zeros(2, bool))
        sequences = [TargetSequence((0, 1, 2), 0), TargetSequence((3, 4, 5), 0)]
        self.stats = SeedStats(SequenceCoverage(sequences), self.open_targets.is_open, self, None)
        self.engine, self.observers = self, []
        self.target_words = Mock()
        self.strategy = find_strategy("leofuzz", Options(settings=(("pursuit_share", share),)))
        self.steps, self.execs, self.uncompared = (), 0, Uncompared()
        self.scheduler = Scheduler(self.strategy, self.stats, 1)
        self.share = WorkShare(None, self.scheduler)
        self.pursuit_seeds = PursuitSeeds(self, SeedIds(), is_shared=False)
        self.stage = PursuitStage(self)

    def facts(self, seed):
        return SeedFacts(cost=100, edge_count=10, depth=0)

    def is_favoured(self, seed):
        return True

    def content(self, seed):
        return b"%d" % seed

    def offer_pursuit_seed(self, probe, data, seed):
        self.offers.append((probe, data))

    def pursue(self, probe, fuel):
        self.fuel += fuel
        self.spent[probe] += fuel

    def pursued_inputs(self, probe):
        return []

    def drop_pursuit(self, probe):
        self.dropped.append(probe)

    def find(self, *depths, kind=EventKind.SEED):
        probes, seed = b"".join((b"\1" * n).ljust(3, b"\0") for n in depths), len(self.stats.depths)
        if kind is EventKind.SEED:
            self.stats.add(seed, probes)
        blank = Event(**dict.fromkeys(Event.__annotations__, 0))
        self.observers[0](replace(blank, kind=kind, seed=seed, probes=probes, data=b"!"))

    def go_on(self, fuel=10**10):
        self.spent.clear()
        self.fuel += fuel
        while self.stage.wants_time():
            self.stage.step()
        return self.spent


def test_pursuits_take_their_share_and_split_it_evenly():
    chase = Chase(share=0.2)
    chase.find(3, 1)
    spent = chase.go_on()
    assert spent.total() == pytest.approx(0.2 * chase.fuel, rel=0.02)
    assert spent[2] == pytest.approx(spent[3], rel=0.05)


def test_a_new_pursuit_leads_but_starves_no_other():
    chase = Chase()
    chase.find(3, 1)
    chase.go_on()
    chase.find(0, 2)
    spent = chase.go_on()
    # Of 500 slices, with 250 had before: (250 + 167)² - 250² = 333².
    assert spent[4] == pytest.approx(2 * spent[2], rel=0.02)
    assert (chase.dropped, spent[3]) == ([3], 0)


def test_a_target_that_has_crashed_gets_less_and_then_nothing():
    chase = Chase()
    chase.find(3, 3)
    chase.open_targets.has_crashed[0] = True
    spent = chase.go_on()
    assert spent[5] > 10 * spent[2] > 0
    chase.open_targets.is_open[0] = False
    assert (set(chase.go_on()), chase.dropped) == ({5}, [2])


def test_an_input_that_crashes_elsewhere_is_pursued_too():
    chase = Chase()
    chase.find(1, 0)
    chase.find(3, 0, kind=EventKind.CRASH)
    assert set(chase.go_on()) == {2}
    assert chase.offers == [(2, b"!")]


def test_another_worker_learns_which_targets_are_open():
    main = OpenTargets(np.array([True, False, True]), np.array([False, True, True]))
    other = OpenTargets(is_open := np.ones(3, bool), has_crashed := np.zeros(3, bool))
    other.unpack(main.packed())
    assert (is_open.tolist(), has_crashed.tolist()) == ([True, False, True], [False, True, True])
