from dataclasses import replace

import numpy as np
import pytest

from benchmarks.reporting import simulated_detector, simulated_pauses
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.peers.policy import ThresholdPolicy, fit_peer
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import Scores

VALIDATION, TEST = simulated_pauses(10, 100, seed=1), simulated_pauses(10, 100, seed=2)


def latency_s(scored):
    return Comparison(scored.pauses).measure(scored).curve.latency_at(0.1)


def test_an_overconfident_peer_loses_nothing_and_keeps_its_own_scores():
    ideal = simulated_detector("ideal", TEST, 1.2)
    validation, test = (
        replace(scores, logits=3 * scores.logits + 2)
        for scores in (simulated_detector("ideal", VALIDATION, 1.2, seed=1).scores, ideal.scores)
    )
    peer = fit_peer("peer", VALIDATION, validation, TEST, test, 0.1)
    assert latency_s(peer) < 1.05 * latency_s(ideal)
    assert Comparison(TEST).operating_point(peer.waits_s).cut_in.value == pytest.approx(0.1, abs=0.04)
    assert peer.scores is test


def test_a_threshold_is_chosen_where_it_is_the_better_policy():
    # Ends score just above holds, and outliers on both sides leave calibration with a flat slope.
    def scores(pauses):
        odd = np.arange(len(pauses)) % 20 == 0
        is_end = np.array([pause.is_end for pause in pauses])
        return Scores.constant(np.where(is_end, np.where(odd, 1e-6, 0.51), np.where(odd, 1 - 1e-6, 0.49)))

    peer = fit_peer("peer", VALIDATION, scores(VALIDATION), TEST, scores(TEST), 0.1)
    assert isinstance(peer.policies[0], ThresholdPolicy)
    assert latency_s(peer) < 0.4
    assert np.median(peer.waits_s[[pause.is_end for pause in TEST]]) < 0.4


def test_without_validation_no_dialogue_shapes_its_own_policy():
    pauses = TEST[:300]
    scores = simulated_detector("peer", pauses, 1).scores
    flipped = [replace(pause, is_end=not pause.is_end) for pause in pauses[:100]] + pauses[100:]
    before, after = (fit_peer("peer", [], None, each, scores, 0.1).waits_s for each in (pauses, flipped))
    assert before[:100].tolist() == after[:100].tolist()
    assert before[100:].tolist() != after[100:].tolist()


def test_a_single_dialogue_is_fitted_on_itself_and_says_so():
    scores = simulated_detector("peer", TEST[:100], 1).scores
    assert "flatters" in fit_peer("peer", [], None, TEST[:100], scores, 0.1).notes[-1]
    with pytest.raises(InputError, match="both holds and ends"):
        fit_peer("peer", [], None, TEST[:1], Scores.constant([0.5]), 0.1)
