from statistics import NormalDist

import numpy as np
import pytest

from turn_models.runtime.patience import CUT_IN_S, MOST_SHIFT, Patience


def cut_ins(patience, holds_s, wait_s=1.0):
    """For a robot that never sees the holds that it silences."""
    cut = []
    for number, hold_s in enumerate(holds_s):
        if number % 30 == 0:
            patience.new_dialogue()
        place_wait_s = wait_s * np.exp(patience.shift / 2.5)  # about as a forecast responds
        cut.append(hold_s > (waited_s := patience.for_speaker(place_wait_s, 9)))
        if hold_s <= waited_s + CUT_IN_S:
            patience.saw_hold(hold_s, place_wait_s, waited_s if cut[-1] else None)
    return cut


@pytest.mark.parametrize("target", [0.05, 0.1, 0.2])
@pytest.mark.parametrize("median_s", [0.35, 0.7])
def test_the_rate_settles_at_the_target_in_a_quick_and_in_a_slow_place(target, median_s):
    holds_s = np.random.default_rng(0).lognormal(np.log(median_s), 0.8, 3000)
    assert np.mean(cut_ins(Patience(target), holds_s)[100:]) == pytest.approx(target, rel=0.15)


@pytest.mark.parametrize(("hold_s", "cut_after_s", "bound"), [(0.21, None, -MOST_SHIFT), (1.5, 1.0, MOST_SHIFT)])
def test_it_stays_within_bounds(hold_s, cut_after_s, bound):
    patience = Patience(0.1)
    for _ in range(3000):
        patience.saw_hold(hold_s, 1.0, cut_after_s)
    assert patience.shift == bound


@pytest.mark.parametrize(("target", "wait_s"), [(0.1, 8.0), (0.02, 2.0), (0.3, 1.0)])
def test_a_setting_that_is_right_stays_so_however_seldom_a_cut_in_is_seen(target, wait_s):
    median_s = wait_s * np.exp(0.8 * NormalDist().inv_cdf(target))
    runs = np.random.default_rng(0).lognormal(np.log(median_s), 0.8, (200, 100))
    cut = [cut_ins(Patience(target), holds_s, wait_s) for holds_s in runs]
    assert np.mean(cut) == pytest.approx(target, rel=0.15)
