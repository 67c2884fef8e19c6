import numpy as np
import pytest

from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.scored import outcomes_of
from turn_models.metrics.latency import (
    Curve,
    Outcomes,
    Sweep,
    latency_curve,
    policy_curve,
    score_waits,
    timer_curve,
)
from turn_models.runtime.policy import LEVELS, Scores, WaitPolicy


def outcomes(holds_s, ends):
    is_end = np.arange(len(holds_s) + ends) >= len(holds_s)
    return Outcomes(is_end, np.append(holds_s, np.full(ends, 0.1)), np.arange(len(is_end)) % 7)


def lalas_holds(count):
    """200 ms plus an exponential, 582 ms on average."""
    return 0.2 - 0.382 * np.log((np.arange(count) + 0.5) / count)


def test_a_hold_is_cut_in_on_when_its_pause_is_longer_than_the_wait():
    cut_in, latency_s = score_waits(np.array([0.3, 0.3, 0.3, 0.4, 0.8]), outcomes([0.25, 1.3 - 1.0, 0.31], ends=2))
    assert cut_in.tolist() == [False, False, True]
    assert latency_s.tolist() == [0.4, 0.8]


def test_the_timer_takes_815_ms_on_lalas_holds():
    assert timer_curve(outcomes(lalas_holds(12_000), 5000)).latency_at(0.2) == pytest.approx(0.815, abs=0.001)


def test_the_timer_is_never_sooner_than_the_decision_delay():
    assert timer_curve(outcomes([0.25, 0.3, 0.35], 1), min_wait_s=0.5).latency_at(0.5) == 0.5


def test_a_rate_that_no_setting_reaches_has_no_latency():
    curve = Curve(np.array([0.5, 0.3, 0.3, 0.1]), np.array([0.2, 0.4, 0.9, 0.8]))
    assert curve.latency_at(0.09) is None
    assert [curve.latency_at(rate) for rate in (0.1, 0.2, 0.3, 0.9)] == pytest.approx([0.8, 0.6, 0.4, 0.2])


def test_one_class_has_no_curve():
    assert timer_curve(outcomes([0.5, 0.6], 0)).latency_at(0.5) is None
    assert timer_curve(outcomes([], 3)).latency_at(0.5) is None


def test_the_label_based_curve_stops_at_the_false_ends():
    # One hold in four is called an end, and so is one end in two.
    pauses = outcomes([0.3, 0.4, 0.6, 1.0], 2)
    curve = Sweep.label_based(np.array([0.9, 0.1, 0.1, 0.1, 0.9, 0.1]), pauses).tally(pauses).curve()
    assert curve.latency_at(0.2) is None
    assert curve.latency_at(0.25) == pytest.approx((0.2 + 1.0) / 2)
    assert curve.latency_at(0.5) == pytest.approx((0.2 + 0.6) / 2)


def test_a_model_that_knows_nothing_is_the_timer():
    pauses = outcomes(lalas_holds(2000), 800)
    curve = policy_curve(WaitPolicy.fsttm(0.582), Scores.constant(np.full(2800, 0.3)), pauses)
    for rate in (0.2, 0.1, 0.05):
        assert curve.latency_at(rate) == pytest.approx(timer_curve(pauses).latency_at(rate), abs=0.003)


def test_sums_by_group_give_the_curve_of_a_resample():
    pauses, policy = outcomes(lalas_holds(1500), 500), WaitPolicy.fsttm(0.582)
    scores, weights = Scores.constant(np.random.default_rng(0).random(2000)), np.array([2, 0, 1, 3, 0, 1, 0])
    drawn = np.repeat(np.arange(2000), weights[pauses.group])
    expected = latency_curve(policy.sweep(scores, LEVELS)[drawn], pauses.select(drawn))

    tally = Sweep.policy(policy, scores).tally(pauses)

    [whole], [pruned] = tally.curves(weights[None]), tally.pruned().curves(weights[None])
    assert whole.cut_in == pytest.approx(expected.cut_in)
    assert whole.latency_s == pytest.approx(expected.latency_s)
    assert pruned.latencies_at([0.3, 0.1, 0.01]) == pytest.approx(expected.latencies_at([0.3, 0.1, 0.01]))


@pytest.mark.parametrize(
    ("corpus", "expected_s"),
    [("maptask", [1.25, 1.455, 1.79, 2.435]), ("switchboard_words", [0.83, 0.925, 1.06, 1.265])],
)
def test_the_timer_on_real_dialogues_is_near_an_independent_count(data, corpus, expected_s):
    dialogues = load_corpus(CorpusSettings(corpus=data / corpus)).dialogues
    pauses = outcomes_of([pause for dialogue in dialogues for pause in dialogue.pauses])
    assert timer_curve(pauses).latencies_at([0.2, 0.15, 0.1, 0.05]) == pytest.approx(expected_s, rel=0.08)
