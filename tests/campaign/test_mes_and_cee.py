"""MES and CEE against values worked out by hand, and the scheduler with a fake engine."""

from dataclasses import fields, replace

import numpy as np
import pytest
from pytest import approx

from leofuzz._engine.events import SeedFacts
from leofuzz._errors import InputError
from leofuzz._options import Options
from leofuzz._schedule import cee
from leofuzz._schedule.cee import CeeSettings, CeeStage, CeeState
from leofuzz._schedule.mes import MesSettings, afl_energy, capability, mes_factor
from leofuzz._schedule.saved_state import QueuePosition, QueuePositions, pack_counts, unpack_counts
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._schedule.seed_stats import SeedStats
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._schedule.strategies import find_strategy
from leofuzz._static.plan import TargetSequence

MES, CEE = MesSettings(), CeeSettings()
COLD = 10**9  # executions, by which the temperature is 0
STEPS = 10


def cf(seq_cov, g_max_cov, priorities, is_open):
    return capability(*map(np.array, (seq_cov, g_max_cov, priorities, is_open)), MES)


def test_cf_while_under_half_the_sequences_are_well_covered():
    value = cf([0.2, 0.5, 0.1, 0.1], [0.9, 0.6, 0.3, 0.3], [0, 2, 1, 1], [True] * 4)
    assert value == approx((0.5 + 2 / 4) / 2)


def test_cf_from_half_on():
    value = cf([0.2, 0.5, 0.1, 0.1], [0.8, 0.625, 0.9, 0.3], [0, 2, 1, 1], [True] * 4)
    assert value == approx((0.5 / 0.625 + 2 / 4 + 1 - 0.625) / 3)


def test_cf_takes_the_ratio_as_0_where_nothing_is_covered():
    assert cf([1.0, 0.0], [1.0, 0.0], [0, 1], [False, True]) == approx((0 + 1 / 2 + 1 - 0) / 3)


def test_cf_leaves_out_a_triggered_target():
    value = cf([1.0, 0.2, 0.1], [1.0, 0.4, 0.4], [2, 1, 0], [False, True, True])
    assert value == approx((0.2 + 1 / 3) / 2)


def test_cf_scores_a_record_holder_on_its_record():
    value = cf([0.6, 0.3, 0.1], [0.7, 0.3, 0.4], [0, 1, 0], [True] * 3)
    assert value == approx((0.3 + 1 / 3) / 2)


def test_unreachable_targets_change_neither_n_nor_the_phase():
    value = cf([0.1, 0.5, 0, 0], [1.0, 0.5, 0, 0], [1, 1, 0, 0], [True, True, False, False])
    assert value == approx((0.5 / 0.5 + 1 / 2 + 1 - 0.5) / 3)


@pytest.mark.parametrize(
    ("value", "execs", "exponent"),
    [
        (0.9, 0, 3),  # T = 1: 10 * (0 + 0.5 - 0.2)
        (0.6, 200_000, 3.95),  # T = 1/20: 10 * (0.6 * 0.95 + 0.025 - 0.2)
        (0.6, 400_000, 3.9975),  # T = 1/400: 10 * (0.6 * 0.9975 + 0.00125 - 0.2)
        (0.0, COLD, -2),
        (1.0, COLD, 8),
    ],
)
def test_mes_factor(value, execs, exponent):
    assert mes_factor(value, execs, MES) == approx(2**exponent / 8)


def test_afl_energy():
    assert afl_energy(SeedFacts(cost=100, edge_count=10, depth=0), 100, 10) == 256
    assert afl_energy(SeedFacts(cost=50, edge_count=15, depth=3), 100, 10) == 256 * 2 * 1.5 * 1.5
    assert afl_energy(SeedFacts(cost=1, edge_count=99, depth=99), 100, 10) == 256 * 16


def test_exploration_ends_when_the_share_of_coverage_seeds_passes_the_rate():
    assert cee.switch(CeeState(0.9, finds=18), 10, 2, CEE) is None  # 18/20 is not over 0.9
    state, reason = cee.switch(CeeState(0.9, finds=19), 10, 2, CEE)
    assert state == CeeState(0.9, CeeStage.EXPLOITATION, 1, began_at=10, last_find_at=10)
    assert reason == "coverage seeds passed the rate"


@pytest.mark.parametrize("stage", CeeStage)
def test_a_stage_ends_after_th_fruitless_executions(stage):
    state = CeeState(0.9, stage, epoch=4, last_find_at=1000)  # th = 5000 * sqrt(4)
    assert cee.switch(state, 10_999, 5, CEE) is None
    assert cee.switch(state, 11_000, 5, CEE)[0].stage is not stage


def after_exploitation(rate, finds):
    state = CeeState(rate, CeeStage.EXPLOITATION, epoch=4, finds=finds)
    return cee.switch(state, 20_000, 5, CEE)[0]


def test_rate_moves_both_ways():
    # 1 / sqrt(20000/5000) * sqrt(4) = 1, and tanh 1 = 0.761594
    assert after_exploitation(0.9, finds=1).rate == approx(0.9 - 0.1 * (0.761594 - 0.5))
    assert after_exploitation(0.9, finds=0).rate == approx(0.9 - 0.1 * (0 - 0.5))
    assert after_exploitation(0.9, finds=0).epoch == 5


def test_rate_stays_in_bounds():
    assert after_exploitation(0.97, finds=0).rate == 0.99
    assert after_exploitation(0.12, finds=50).rate == 0.1


class FakeEngine:
    """All seeds are alike to AFL, so each gets 256 runs from it."""

    def __init__(self, favoured=True):
        self.favoured = favoured

    def is_favoured(self, seed):
        return self.favoured

    def facts(self, seed):
        return SeedFacts(cost=100, edge_count=10, depth=0)


class Bench:
    """A scheduler over sequences of ten steps that share none."""

    def __init__(self, count, strategy="leofuzz", engine=None):
        sequences = [
            TargetSequence(tuple(range(STEPS * index, STEPS * (index + 1))), 0)
            for index in range(count)
        ]
        self.is_open = np.ones(count, bool)
        stats = SeedStats(SequenceCoverage(sequences), self.is_open, engine or FakeEngine(), None)
        self.scheduler = Scheduler(find_strategy(strategy), stats, 1)
        self.seeds = 0

    def add(self, *depths, is_users=False):
        probes = b"".join((b"\1" * depth).ljust(STEPS, b"\0") for depth in depths)
        self.scheduler.add(self.seeds, probes, 0, is_users=is_users)
        self.seeds += 1
        return self.seeds - 1

    def queues_of(self, *depths, is_users=False):
        queues = {"DQ": self.scheduler.directed_queue, "CQ": self.scheduler.coverage_queue}
        before = {name: len(queue) for name, queue in queues.items()}
        self.add(*depths, is_users=is_users)
        return [name for name, queue in queues.items() if len(queue) > before[name]]

    def energy(self, seed):
        return self.scheduler.energy(seed, COLD)


@pytest.mark.parametrize(("strategy", "turns"), [("leofuzz", [2, 0]), ("paper", [0, 0])])
def test_the_seed_nearest_to_an_unreached_target_does_not_wait_for_exploitation(strategy, turns):
    bench = Bench(2, strategy)
    bench.add(1, 1, is_users=True)
    for depths in ((5, 1), (9, 1), (1, STEPS)):  # overtaken, leading, and at its target
        bench.add(*depths)
    assert [bench.scheduler.next_turn(0).seed for _ in turns] == turns


def runs(value):
    return round(256 / 8 * 2 ** (10 * (value - 0.2)))


@pytest.mark.parametrize("strategy", ["leofuzz", "paper"])
def test_a_hard_target_outearns_a_finished_one_in_the_first_phase(strategy):
    bench = Bench(3, strategy)  # one of three is well covered
    finished, hard, _ = bench.add(10, 1, 1), bench.add(1, 6, 1), bench.add(1, 1, 2)
    assert bench.energy(finished) == runs((1 + 0) / 2)
    bench.is_open[0] = False
    assert bench.energy(hard) == runs((0.6 + 0) / 2)
    assert bench.energy(hard) > bench.energy(finished) == 32


@pytest.mark.parametrize("strategy", ["leofuzz", "paper"])
def test_a_hard_target_outearns_a_finished_one_in_the_second_phase(strategy):
    bench = Bench(2, strategy)
    finished, hard = bench.add(10, 1), bench.add(1, 4)
    assert bench.energy(hard) == runs((0.4 / 0.4 + 0 + 1 - 0.4) / 3)
    assert bench.energy(hard) > bench.energy(finished) == runs((1 / 1 + 0 + 1 - 1) / 3)
    bench.is_open[0] = False
    assert bench.energy(hard) > bench.energy(finished) == runs((0.1 / 0.4 + 0 + 1 - 0.4) / 3)


def test_a_seed_earns_less_once_its_record_is_beaten():
    bench = Bench(2)
    _, hard = bench.add(10, 1), bench.add(1, 4)
    before = bench.energy(hard)
    bench.add(1, 8)
    assert before > bench.energy(hard) == runs((0.4 / 0.8 + 0 + 1 - 0.8) / 3)


def test_a_worker_pays_for_its_own_targets():
    bench = Bench(2)
    first, second = bench.add(6, 1), bench.add(1, 6)
    assert bench.energy(first) == bench.energy(second)
    bench.scheduler.assign(np.array([False, True]))
    assert bench.energy(first) < bench.energy(second)


@pytest.mark.parametrize(("workers", "execs"), [(1, 5000), (4, 1250), (1000, 313)])
def test_workers_divide_a_barren_stage_down_to_about_a_turn(workers, execs):
    bench = Bench(1)
    bench.add(5)
    bench.scheduler.divide_patience(workers)
    assert bench.scheduler.switch_cee_stage(execs - 1) is None
    assert bench.scheduler.switch_cee_stage(execs) == "no new coverage seed"


@pytest.mark.parametrize(("stored", "turns"), [([4], [4, 0]), ([4, 5, 6], [4, 5])])
def test_stored_turns_fit_a_queue_of_another_length(stored, turns):
    bench = Bench(1)
    bench.add(1), bench.add(2)
    bench.scheduler.restore(
        None, set(), QueuePositions(QueuePosition(0, 0), QueuePosition(0, 0), pack_counts(stored))
    )
    assert list(unpack_counts(bench.scheduler.positions().turns)) == turns


def test_a_claimed_seed_gets_no_second_first_turn_but_leads_for_its_owner():
    bench = Bench(2)
    ours, theirs = bench.add(6, 1), bench.add(1, 6)
    bench.scheduler.assign(np.array([True, False]))
    for seed in (ours, theirs):
        bench.scheduler.note_claim(seed)
    turns = [bench.scheduler.next_turn(0) for _ in range(3)]
    assert [(turn.seed, turn.is_first) for turn in turns] == [(ours, False)] * 2 + [(theirs, False)]


def test_afl_knows_no_direction():
    bench = Bench(2, "afl")
    assert [bench.queues_of(10, 1), bench.queues_of(1, 1)] == [["CQ"], ["CQ"]]
    assert bench.energy(0) == bench.energy(1) == 256
    assert bench.scheduler.switch_cee_stage(COLD) is None


def test_berry_gives_new_directed_seeds_their_turns_first():
    bench = Bench(1, "berry")
    record, plain, equal, better = bench.add(5), bench.add(1), bench.add(5), bench.add(6)
    turns = [bench.scheduler.next_turn(0).seed for _ in range(4)]
    assert turns == [better, record, equal, plain]


def test_queue_assignment():
    bench = Bench(2)
    assert bench.queues_of(2, 2, is_users=True) == ["DQ", "CQ"]
    assert bench.queues_of(10, 1) == ["DQ"]  # raises a record
    assert bench.queues_of(10, 1) == ["DQ"]  # equals that of an untriggered target
    assert bench.queues_of(9, 1) == ["CQ"]
    bench.is_open[0] = False
    assert bench.queues_of(10, 1) == ["CQ"]
    assert bench.queues_of(0, 2) == ["DQ"]


def test_a_seed_is_directed_while_it_holds_a_pursuits_record():
    bench = Bench(1)
    *_, holder, plain = (bench.add(STEPS) for _ in range(40))  # too many for that to count
    scheduler = bench.scheduler
    scheduler.note_record_holders(STEPS - 1, [holder], 0)
    assert bench.energy(holder) == approx(4 * bench.energy(plain), rel=0.01)
    scheduler.begin_with(CeeStage.EXPLOITATION)
    assert {scheduler.next_turn(0).seed for _ in range(5)} == {holder}
    assert (len(scheduler.directed_queue), len(scheduler.coverage_queue)) == (1, 39)
    scheduler.note_record_holders(STEPS - 1, [plain], 0)
    assert {scheduler.next_turn(0).seed for _ in range(5)} == {plain}


def test_the_users_seeds_have_their_turns_before_any_exploitation():
    bench = Bench(1)
    for _ in range(2):
        bench.add(STEPS, is_users=True)
    for _ in range(2):
        assert bench.scheduler.switch_cee_stage(COLD) is None
        bench.scheduler.next_turn(0)
    assert bench.scheduler.switch_cee_stage(COLD) == "no new coverage seed"


@pytest.mark.parametrize(
    ("strategy", "depth", "reason"),
    [("paper", 5, "no new coverage seed"), ("leofuzz", STEPS, "coverage seeds passed the rate")],
)
def test_each_stage_draws_on_its_own_queue(strategy, depth, reason):
    bench = Bench(1, strategy)
    directed, plain = bench.add(depth), bench.add(1)
    assert bench.scheduler.next_turn(0).seed == plain
    assert bench.scheduler.switch_cee_stage(5000) == reason
    assert bench.scheduler.next_turn(5000).seed == directed


@pytest.mark.parametrize("favoured", [True, False])
@pytest.mark.parametrize("depth", [0, 5], ids=["empty DQ", "empty CQ"])
def test_no_stage_starves(depth, favoured):
    bench = Bench(1, engine=FakeEngine(favoured))
    seeds = {bench.add(depth) for _ in range(3)}
    scheduler, execs = bench.scheduler, 0
    assert not (scheduler.directed_queue and scheduler.coverage_queue)
    served = {stage: set() for stage in CeeStage}
    while execs < 100_000:
        scheduler.switch_cee_stage(execs)
        turn = scheduler.next_turn(execs)
        served[scheduler.cee_state.stage].add(turn.seed)
        execs += turn.runs
    assert served == dict.fromkeys(CeeStage, seeds)


@pytest.mark.parametrize("field", fields(MES) + fields(CEE), ids=lambda field: field.name)
def test_every_constant_is_a_setting_with_a_range(field):
    same = Options(settings=[(field.name, field.default)])
    assert find_strategy("paper", same) == find_strategy("paper")
    for silly in (-1, 1e300, float("inf"), float("nan")):
        with pytest.raises(InputError, match=f"{field.name} cannot be .* Set it from"):
            find_strategy("leofuzz", Options(settings=[(field.name, silly)]))


def test_settings_take_effect_and_must_agree():
    assert find_strategy("paper", Options(settings=[("gamma", 0)])).cee == replace(CEE, gamma=0)
    with pytest.raises(InputError, match="not between"):
        find_strategy("paper", Options(settings=[("lowest_rate", 0.95)]))
    with pytest.raises(InputError, match="no setting th0"):
        find_strategy("afl", Options(settings=[("th0", 100)]))
