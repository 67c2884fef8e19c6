import numpy as np
import pytest
from scipy import stats

from turn_models.metrics.intervals import Bootstrap, Estimate


@pytest.mark.parametrize("groups", [4, 5, 20])
def test_intervals_cover_the_truth_even_with_few_groups(groups):
    random, group = np.random.default_rng(groups), np.repeat(np.arange(groups), 10)
    bootstrap, everything = Bootstrap(group), np.ones(len(group), bool)
    samples = (random.normal(size=groups)[group] + random.normal(size=len(group)) for _ in range(600))
    wrong = [bootstrap.estimate(bootstrap.means(values, everything)).sign != 0 for values in samples]
    assert 0.02 < np.mean(wrong) < 0.09


@pytest.mark.parametrize("groups", [1, 2, 3])
def test_too_few_groups_give_no_interval(groups):
    bootstrap = Bootstrap(np.arange(12) % groups)
    assert bootstrap.rate(np.arange(12) < 3, np.ones(12, bool)) == Estimate(0.25)


def test_no_interval_ends_at_its_own_estimate():
    lopsided = Bootstrap(np.arange(6)).estimate(np.append(0, np.linspace(0, 4, 1000)))
    assert lopsided.low < -1 < 1 < lopsided.high


def test_seeing_no_events_does_not_prove_a_rate_of_zero():
    rate = Bootstrap(np.arange(20)).rate(np.zeros(20, bool), np.ones(20, bool))
    assert (rate.low, rate.high) == pytest.approx(tuple(stats.binomtest(0, 20).proportion_ci()))


def test_no_win_is_claimed_where_resamples_often_miss_the_rate():
    bootstrap, draws = Bootstrap(np.arange(20)), np.linspace(1, 2, 1001)
    assert bootstrap.estimate(draws).sign == 1
    draws[-40:] = -np.inf
    assert bootstrap.estimate(draws) == Estimate(1.0)
