from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from turn_models.evaluation.closed_loop import adapted
from turn_models.evaluation.scored import Scored
from turn_models.metrics.latency import Outcomes, policy_curve, score_waits, timer_curve
from turn_models.runtime.policy import LEVELS, PAUSE_S, TIMES_S, Scores, WaitPolicy

PAUSES, MEAN_HOLD_S = 6000, 0.6


@pytest.mark.parametrize("wrong_by", [-2, 2])
def test_a_model_that_was_set_for_another_place_keeps_the_rate_and_its_gain(wrong_by):
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, PAUSES)
    is_end = random.logistic(size=PAUSES) < logits
    gaps_s = PAUSE_S + random.exponential(MEAN_HOLD_S, PAUSES)
    outcomes = Outcomes(is_end, gaps_s, np.zeros(PAUSES, int))
    scores = Scores(np.arange(PAUSES), np.full(PAUSES, PAUSE_S), logits[:, None] + (TIMES_S - PAUSE_S) / MEAN_HOLD_S)
    pauses = [
        SimpleNamespace(
            dialogue=SimpleNamespace(name=f"{n // 60:03}"), ipu=SimpleNamespace(speaker="user"), is_end=end, gap_s=gap_s
        )
        for n, (end, gap_s) in enumerate(zip(is_end, gaps_s, strict=True))
    ]
    policy = WaitPolicy.forecast()
    best = policy_curve(policy, scores, outcomes, LEVELS)
    misset = replace(policy, level=LEVELS[np.argmax(best.cut_in <= 0.1)] + wrong_by)

    looped = adapted(Scored("model", pauses, scores, (misset,), np.zeros(PAUSES, int)))

    cut_in, waits_s = score_waits(looped.waits_s, outcomes)
    assert cut_in.mean() == pytest.approx(0.1, abs=0.03)
    best_s, timer_s = (curve.latencies_at([cut_in.mean()])[0] for curve in (best, timer_curve(outcomes)))
    assert timer_s - waits_s.mean() > 0.9 * (timer_s - best_s)
