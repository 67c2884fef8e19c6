import numpy as np
import pytest
from sklearn import metrics

from turn_models.metrics.classification import (
    auc,
    classification,
    random_baseline,
    recalls,
    weighted_auc,
)


@pytest.mark.parametrize("seed", range(12))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    is_end = np.append(random.random(random.integers(3, 300)) < random.uniform(0.1, 0.9), [True, False])
    # Rounding makes ties, and the lowest scale never predicts an end.
    p_end = np.round(random.choice([0.4, 1]) * (0.3 * is_end + 0.7 * random.random(len(is_end))), seed % 3 + 1)
    predicted, ours = p_end > 0.5, classification(is_end, p_end)

    precision, recall, f1, _ = metrics.precision_recall_fscore_support(is_end, predicted, zero_division=0)

    assert (ours.precision, ours.recall, ours.f1, ours.hold_f1) == pytest.approx(
        (precision[1], recall[1], f1[1], f1[0])
    )
    assert (ours.macro_precision, ours.macro_recall) == pytest.approx((precision.mean(), recall.mean()))
    assert ours.macro_f1 == pytest.approx(metrics.f1_score(is_end, predicted, average="macro"))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(is_end, predicted))
    assert ours.auc == pytest.approx(metrics.roc_auc_score(is_end, p_end))


def test_resampled_auc_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    is_end, p_end, unit = random.random(200) < 0.3, random.random(200).round(1), random.integers(0, 8, 200)
    weights = random.integers(0, 4, (5, 8)).astype(float)
    expected = [metrics.roc_auc_score(is_end, p_end, sample_weight=row[unit]) for row in weights]
    assert weighted_auc(is_end, p_end, weights, unit) == pytest.approx(expected)


def test_one_class_has_no_auc():
    assert np.isnan(auc([True, True], [0.2, 0.9]))
    assert np.isnan(auc([False, False], [0.2, 0.9]))


def test_guessing_by_the_prior_gives_the_baseline_of_lalas_table_2():
    guess = random_baseline(0.295)
    figures = guess.precision, guess.recall, guess.f1, guess.macro_f1, guess.accuracy
    assert figures == pytest.approx((0.295, 0.295, 0.295, 0.500, 0.584), abs=0.0005)


def test_unweighted_average_recall_is_balanced_accuracy():
    actual, predicted = np.random.default_rng(0).choice(list("abbbccd"), (2, 300))
    assert np.mean(list(recalls(actual, predicted).values())) == pytest.approx(
        metrics.balanced_accuracy_score(actual, predicted)
    )
