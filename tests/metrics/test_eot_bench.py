from dataclasses import astuple
from itertools import product

import numpy as np
import pytest

from turn_models.metrics.eot_bench import eot_bench, eot_bench_timer, first_times
from turn_models.metrics.latency import Outcomes
from turn_models.runtime.policy import TIMES_S, Scores


def test_figures_agree_with_the_protocol_written_out():
    random = np.random.default_rng(0)
    is_end, gap_s = random.random(1500) < 0.4, random.lognormal(-0.6, 1.1, 1500)
    p_end = np.clip(random.normal(0.3 + 0.35 * is_end, 0.18), 0.001, 0.999)
    hold = ~is_end & (gap_s >= 0.2) & (gap_s <= 5)
    points = []
    for threshold, delay_s, timeout_s in product(np.arange(101) / 100, np.arange(2, 11) / 10, np.arange(2, 8) / 2):
        wait_s = np.where(p_end > threshold, delay_s, timeout_s)
        points.append(((gap_s > wait_s)[hold].mean(), wait_s[is_end].mean()))
    expected = [min(cut_in for cut_in, latency_s in points if latency_s <= budget + 1e-9) for budget in (0.3, 0.6)]
    expected += [min(latency_s for cut_in, latency_s in points if cut_in <= budget) for budget in (0.05, 0.1)]

    assert astuple(eot_bench(Scores.constant(p_end), Outcomes(is_end, gap_s, gap_s * 0))) == pytest.approx(expected)


def test_the_timer_leaves_out_holds_over_five_seconds():
    gap_s = np.array([0.25] * 5 + [0.55] * 4 + [1.25, 9.0, 0.0])
    figures = eot_bench_timer(Outcomes(gap_s == 0, gap_s, gap_s * 0))
    assert astuple(figures) == pytest.approx((0.5, 0.1, 1.3, 0.6))


def test_a_rising_score_is_followed_to_its_threshold():
    scores = Scores(np.array([0]), np.array([0.2]), (TIMES_S - 1)[None])
    assert first_times(scores, np.array([-5, 0.42]))[0] == pytest.approx([0.2, 1.5])


def test_an_opinion_counts_only_at_the_steps_of_100_ms():
    scores = Scores(np.zeros(4, int), np.array([0.2, 0.32, 0.38, 0.61]), np.array([[-1.0], [1], [-1], [1]]))
    assert first_times(scores, np.zeros(1)).item() == pytest.approx(0.7)
