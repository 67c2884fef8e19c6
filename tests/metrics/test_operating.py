from dataclasses import replace

import numpy as np
import pytest

from turn_models.metrics.latency import Outcomes, score_waits
from turn_models.metrics.operating import choose_operating_points, lowest_cut_in, timer_wait
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import Scores, WaitPolicy

POLICY = WaitPolicy.fsttm(0.6)


def holds(count, seed):
    random = np.random.default_rng(seed)
    gap_s = 0.2 + random.exponential(0.4, count)
    return Scores.constant(random.beta(2, 4, count)), Outcomes(np.zeros(count, bool), gap_s, np.zeros(count))


def cut_ins(policy, scores, outcomes):
    return score_waits(policy.waits(scores), outcomes)[0]


def test_every_level_is_the_lowest_that_meets_its_rate():
    data = holds(199, 0)
    policy = choose_operating_points(POLICY, *data, 0.125)

    rates = [rate for rate, _ in policy.operating_points]
    assert rates == sorted([0.125, *(percent / 100 for percent in range(1, 51))])
    assert policy.level == policy.level_for(0.125)
    for rate, level in policy.operating_points[::5]:
        assert cut_ins(replace(POLICY, level=level), *data).sum() == round(200 * rate) - 1
        assert cut_ins(replace(POLICY, level=level - 1e-4), *data).sum() == round(200 * rate)


def test_twenty_holds_keep_the_promise_on_average():
    # Without the correction, two of twenty would be allowed, which gives 3 / 21 = 14%.
    new_scores, new = holds(2000, 999)
    policies = [choose_operating_points(POLICY, *holds(20, seed), 0.1) for seed in range(120)]
    waits_s = POLICY.sweep(new_scores, np.array([policy.level for policy in policies]))
    assert score_waits(waits_s, new)[0].mean() == pytest.approx(2 / 21, abs=0.02)
    timers_s = np.array([timer_wait(holds(20, seed)[1], 0.1) for seed in range(500)])
    assert np.exp(-(timers_s - 0.2) / 0.4).mean() == pytest.approx(2 / 21, abs=0.01)


def test_too_few_holds_give_a_level_that_spares_them_all():
    scores, outcomes = holds(5, 0)
    assert lowest_cut_in(POLICY, scores, outcomes) == pytest.approx(1 / 6)
    assert not cut_ins(choose_operating_points(POLICY, scores, outcomes, 0.1), scores, outcomes).any()
    assert timer_wait(outcomes, 0.1) == outcomes.gap_s.max()


def test_a_short_longest_wait_puts_a_floor_under_the_rate():
    (scores, outcomes), hasty = holds(200, 0), replace(POLICY, max_wait_s=0.7)
    longer = (outcomes.gap_s > 0.7).sum()
    assert lowest_cut_in(hasty, scores, outcomes) == pytest.approx((longer + 1) / 201)
    assert cut_ins(choose_operating_points(hasty, scores, outcomes, 0.1), scores, outcomes).sum() == longer


def test_no_holds_is_refused():
    only_ends = Outcomes(np.ones(3, bool), np.ones(3), np.zeros(3))
    with pytest.raises(InputError, match="no holds"):
        choose_operating_points(POLICY, Scores.constant([0.5] * 3), only_ends, 0.1)
