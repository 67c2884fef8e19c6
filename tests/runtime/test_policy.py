import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import lambertw

from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import LEVELS, TIMES_S, Scores, WaitPolicy, logit

POLICY = WaitPolicy.fsttm(0.6)


def revised(*opinions):
    """One pause, from pairs of a time into it and p_end."""
    from_s, p_end = np.transpose(opinions)
    return Scores(np.zeros(len(opinions), int), from_s, logit(p_end)[:, None])


def wait(policy, scores):
    return policy.waits(scores).item()


@pytest.mark.parametrize("mean_hold_s", [0.3, 0.582, 1.5])
def test_the_fsttm_waits_as_lamberts_function_says(mean_hold_s):
    p_end, grab_cost = np.linspace(0.01, 0.99, 50)[:, None], np.geomspace(0.05, 500, 30)
    expected_s = mean_hold_s * lambertw(grab_cost * (1 - p_end) / (p_end * mean_hold_s)).real
    waits_s = WaitPolicy.fsttm(mean_hold_s).sweep(Scores.constant(p_end), np.log(grab_cost))
    assert waits_s == pytest.approx(np.maximum(expected_s, 0.2), rel=0.002)


def test_waits_stay_between_the_decision_delay_and_the_longest_wait():
    policy = replace(POLICY, min_wait_s=0.35, max_wait_s=2.0)
    assert policy.waits(Scores.constant([1.0, 0.0])).tolist() == [0.35, 2.0]


def test_a_late_word_acts_only_from_its_arrival():
    assert wait(POLICY, revised((0.2, 0.01), (0.5, 0.999))) == pytest.approx(0.5)


def test_a_late_word_can_put_off_a_decision_but_not_undo_one():
    alone_s = wait(POLICY, revised((0.2, 0.3)))
    assert wait(POLICY, revised((0.2, 0.3), (alone_s + 0.01, 0.01))) == alone_s
    assert wait(POLICY, revised((0.2, 0.3), (alone_s - 0.01, 0.01))) == wait(POLICY, revised((0.2, 0.01)))


@pytest.mark.parametrize("seed", range(5))
def test_scores_after_a_decision_do_not_change_it(seed):
    logits = np.random.default_rng(seed).normal(-2, 1, (1, len(TIMES_S)))
    scores = Scores(np.array([0]), np.array([0.2]), logits)
    wait_s = wait(POLICY, scores)
    # A score is read between the two nearest of TIMES_S, all of which the scorer gives when the pause begins.
    later = np.arange(len(TIMES_S)) > np.searchsorted(TIMES_S, wait_s)
    for changed in (-9, 9):
        assert wait(POLICY, replace(scores, logits=np.where(later, changed, logits))) == wait_s


def test_a_higher_level_never_answers_sooner():
    random, rows = np.random.default_rng(0), np.arange(150)
    scores = Scores(rows // 3, np.array([0.2, 0.4, 0.9])[rows % 3], random.normal(0, 3, (150, len(TIMES_S))))
    assert (np.diff(POLICY.sweep(scores, LEVELS), axis=1) >= 0).all()


def test_selecting_and_joining_pauses_keeps_their_waits():
    parts = [revised((0.2, 0.1), (0.4, 0.9)), Scores.constant([0.3, 0.6]), revised((0.2, 0.5), (0.3, 0.2))]
    joined, keep = Scores.concatenate(parts), np.array([False, True, False, True])
    assert POLICY.waits(joined).tolist() == np.concatenate([POLICY.waits(part) for part in parts]).tolist()
    assert POLICY.waits(joined.select(keep)).tolist() == POLICY.waits(joined)[keep].tolist()
    assert joined.p_end == pytest.approx([0.1, 0.3, 0.6, 0.5])


def test_a_rate_between_operating_points_gets_the_safer_level():
    policy = replace(POLICY, operating_points=((0.05, 3.0), (0.1, 2.0), (0.2, 1.0)))
    assert [policy.set_to(rate).level for rate in (0.05, 0.1, 0.15)] == [3.0, 2.0, 2.0]
    assert WaitPolicy.from_json(json.loads(json.dumps(asdict(policy)))) == policy
    for rate in (0.01, 10):
        with pytest.raises(InputError, match="out of range"):
            policy.set_to(rate)
