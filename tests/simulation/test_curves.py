import numpy as np
import pytest

from labelthrift.core.values import Judgement, Span
from labelthrift.simulation.curves import FEWEST_PAIRS, Point, alcs, paired_p, time_saved
from labelthrift.simulation.scores import Scorer
from tests.support.team import spans_found


def curve(*points):
    return [Point(place, seconds, f1) for place, (seconds, f1) in enumerate(points, 1)]


def test_alc_is_the_mean_f1_over_time():
    # 40 s at a mean of 0.2, 40 s at a mean of 0.5, and 20 s level at 0.6.
    assert alcs([curve((40, 0.4), (80, 0.6))], 100) == pytest.approx([0.4])


def test_time_saved_averages_over_seeds_and_then_makes_the_curves_monotone():
    at_random = [curve((80, 0.6), (100, 0.5))]  # at its best after 80 s
    seeds = [curve((20, 0.7), (40, 0.7)), curve((20, 0.3), (40, 0.7))]  # mean 0.6 after 30 s
    assert time_saved(seeds, at_random, 100) == pytest.approx(1 - 30 / 80, abs=1e-3)
    assert time_saved(at_random, at_random, 100) == 0
    assert time_saved([curve((160, 0.6))], at_random, 100) == pytest.approx(-1, abs=1e-2)


def test_runs_that_merely_go_on_for_longer_save_nothing():
    at_random = [curve((60, 0.3)), curve((100, 0.5))]
    assert time_saved([curve((200, 1.0))], at_random, 60) == pytest.approx(0, abs=1e-2)


def test_no_time_is_saved_if_random_order_is_never_reached_or_learned_nothing():
    assert time_saved([curve((10, 0.59))], [curve((100, 0.6))], 100) is None
    assert time_saved([curve((10, 0.5))], [curve((100, 0.0))], 100) is None


def test_six_wins_are_the_fewest_that_are_significant():
    wins = np.arange(1.0, FEWEST_PAIRS + 1)
    assert paired_p(wins, wins * 0) == pytest.approx(2 / 2**6)
    assert paired_p(wins[1:], wins[1:] * 0) > 0.05
    assert paired_p(wins, wins) is None


def test_span_f1_needs_the_label_and_both_ends(learned, pool):
    tasks = pool.select(np.arange(100, 200))
    found = spans_found(learned, tasks)

    def f1(change):
        gold = [Judgement(0, 0, 1, tuple(change(spans)), None, 0) for spans in found]
        return Scorer(tasks, gold, [learned.models[0].question]).f1(learned.models)

    assert f1(list) == 1
    assert f1(lambda spans: [Span(s.start, s.end + 1, s.label) for s in spans]) == 0
    assert f1(lambda spans: [Span(s.start, s.end, "other") for s in spans]) == 0
    half_found = f1(lambda spans: spans + [Span(s.start, s.end, "other") for s in spans])
    assert half_found == pytest.approx(2 / 3)
