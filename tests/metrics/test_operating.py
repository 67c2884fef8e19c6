from dataclasses import replace

import numpy as np
import pytest

from turn_models.metrics.latency import Outcomes, score_waits
from turn_models.metrics.operating import choose_operating_points, measured_levels, timer_wait, wary_of_long_waits
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import Scores, WaitPolicy

POLICY = WaitPolicy.fsttm(0.6)


def holds(count, seed):
    random = np.random.default_rng(seed)
    gap_s = 0.2 + random.exponential(0.4, count)
    return Scores.constant(random.beta(2, 4, count)), Outcomes(np.zeros(count, bool), gap_s, np.zeros(count))


def cut_ins(policy, scores, outcomes):
    return score_waits(policy.waits(scores), outcomes)[0]


def test_every_measured_level_is_the_lowest_that_meets_its_rate():
    data, rates = holds(199, 0), [0.01, 0.125, 0.3]
    for rate, level in zip(rates, measured_levels(POLICY, *data, rates), strict=True):
        assert cut_ins(replace(POLICY, level=level), *data).sum() == round(200 * rate) - 1
        assert cut_ins(replace(POLICY, level=level - 1e-4), *data).sum() == round(200 * rate)


def test_a_lower_rate_never_waits_less():
    policy = choose_operating_points(POLICY, *holds(40, 0), 0.125)
    rates, levels = zip(*policy.operating_points, strict=True)
    assert list(rates) == sorted([0.125, *(percent / 100 for percent in range(1, 51))])
    assert policy.level == policy.set_to(0.125).level
    assert (np.diff(levels) <= 0).all()


@pytest.mark.parametrize(("count", "seeds"), [(300, 30), (2000, 3)])
def test_many_holds_give_the_rate_that_was_asked_for(count, seeds):
    new_scores, new = holds(20_000, 999)
    policies = [choose_operating_points(POLICY, *holds(count, seed), 0.1) for seed in range(seeds)]
    waits_s = POLICY.sweep(new_scores, np.array([policy.level for policy in policies]))
    assert score_waits(waits_s, new)[0].mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("gaps_s", [[13.0], [0.25], [0.3] * 13 + [4, 6, 9, 13]])
def test_a_few_holds_cannot_move_the_wait_far(gaps_s):
    scores = Scores.constant(np.full(len(gaps_s), 0.4))
    outcomes = Outcomes(np.zeros(len(gaps_s), bool), np.array(gaps_s), np.zeros(len(gaps_s)))
    assert 1.2 < choose_operating_points(POLICY, scores, outcomes, 0.1).waits(scores)[0] < 2
    assert 1.2 < timer_wait(outcomes, 0.1) < 2


def test_a_few_dozen_holds_shorten_the_wait_more_readily_than_they_lengthen_it():
    def wait_s(count, gap_s):
        scores, is_end = Scores.constant(np.full(2 * count, 0.4)), np.arange(2 * count) < count
        outcomes = Outcomes(is_end, np.full(2 * count, gap_s), np.zeros(2 * count))
        return choose_operating_points(POLICY, scores, outcomes, 0.1).waits(scores)[0]

    assert wait_s(30, 0.5) == pytest.approx((1.5 * 0.5) ** 0.5, abs=0.02)  # halfway from a typical timer's 1.5 s
    assert wait_s(30, 4.5) == pytest.approx(1.6, abs=0.02)
    assert wait_s(300, 4.5) > 4


def test_with_few_holds_an_end_that_is_taken_for_a_hold_is_not_kept_waiting_far_past_the_mean():
    policy, scores = WaitPolicy.forecast(level=0.0), Scores.constant([1 / 2, 1 / 7])  # so the odds are 1 / wait
    assert policy.waits(scores) == pytest.approx([1, 6], abs=0.01)
    assert wary_of_long_waits(policy, 30, 0.1).waits(scores) == pytest.approx([1, 2.87], abs=0.02)
    assert wary_of_long_waits(policy, 300, 0.1).waits(scores) == pytest.approx([1, 6], abs=0.01)


def test_a_short_longest_wait_puts_a_floor_under_the_rate():
    (scores, outcomes), hasty = holds(200, 0), replace(POLICY, max_wait_s=0.7)
    longer = (outcomes.gap_s > 0.7).sum()
    assert cut_ins(choose_operating_points(hasty, scores, outcomes, 0.1), scores, outcomes).sum() == longer


def test_no_holds_is_refused():
    only_ends = Outcomes(np.ones(3, bool), np.ones(3), np.zeros(3))
    with pytest.raises(InputError, match="no holds"):
        choose_operating_points(POLICY, Scores.constant([0.5] * 3), only_ends, 0.1)
