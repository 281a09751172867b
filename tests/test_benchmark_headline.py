"""The arithmetic of the headline, and its list of bugs."""

import numpy as np
import pytest

from benchmarks.comparison import load_comparisons
from benchmarks.headline.bug_list import bug_list
from benchmarks.headline.ratios import Pair, ratio, restricted, typical_s
from benchmarks.headline.tables import Measured, write_headline
from benchmarks.result_file import PUBLISHED, ResultFile

HEADLINE = ResultFile(PUBLISHED, "headline")


def test_the_list_of_bugs_stays_as_it_was_fixed():
    counts = {name: len(entry.bugs) for name, entry in bug_list().items()}
    assert counts == {
        "xls2csv": 15,
        "sfconvert": 14,
        "tiffcrop": 6,
        "gif2rgb": 1,
        "stb_vorbis": 4,
        "stb_image": 3,
    }


def test_trials_are_averaged_first_and_each_bug_counts_once():
    two_bugs, one_bug = np.array([[1.0, 2], [3, 6]]), np.array([[8.0]])
    assert typical_s([two_bugs, one_bug]) == pytest.approx((2 * 4 * 8) ** (1 / 3))


def test_the_interval_holds_the_true_ratio_about_as_often_as_it_says():
    chance = np.random.default_rng(1)

    def interval():
        programs = [Pair(*(chance.exponential(s, (10, 3)) for s in (1, 4))) for _ in range(3)]
        return ratio(programs)

    assert (
        0.85 <= np.mean([each.low < 4 < each.high for each in (interval() for _ in range(200))]) < 1
    )


def test_bugs_that_fall_together_do_not_narrow_the_interval():
    ours, theirs = np.random.default_rng(2).exponential(1, (2, 10, 1))
    once, copied = (
        ratio([Pair(ours, theirs)]),
        ratio([Pair(ours.repeat(9, 1), theirs.repeat(9, 1))]),
    )
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_each_program_meets_the_set_up_that_was_better_on_its_listed_bugs():
    with_logging = {name for name, entry in bug_list().items() if "aflpp-cmplog" in entry.rivals}
    assert with_logging == {"gif2rgb", "stb_image", "tiffcrop"}


def test_a_fuzzer_with_fewer_trials_meets_only_the_same_rounds():
    comparison = next(iter(load_comparisons(HEADLINE)))
    entry, trials = bug_list()[comparison.program], comparison.trials
    rival = entry.rivals[0]
    trials[rival] = [each for each in trials[rival] if each.trial in (2, 5)]
    same_rounds = [each for each in trials["leofuzz"] if each.trial in (2, 5)]
    ours, theirs = Measured(entry, comparison).pair("leofuzz", rival)
    assert len(ours) == len(theirs) == 2
    assert (ours == restricted(same_rounds, entry.bugs)).all()


def test_the_published_tables_follow_from_the_raw_trials(tmp_path):
    entries = bug_list()
    programs = [Measured(entries[each.program], each) for each in load_comparisons(HEADLINE)]
    write_headline(programs, tmp_path)
    assert (tmp_path / "report.md").read_text() == (PUBLISHED / "headline/report.md").read_text()
