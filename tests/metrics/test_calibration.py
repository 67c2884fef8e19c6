import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from turn_models.metrics.calibration import Calibration, reliability
from turn_models.runtime.policy import sigmoid


def test_an_overconfident_model_is_put_right():
    random = np.random.default_rng(0)
    truth = random.normal(-1, 1.5, 20_000)
    is_end, logits = random.random(len(truth)) < sigmoid(truth), 4 * truth + 2

    fitted, oracle = Calibration.fit(logits, is_end), LogisticRegression(C=1e9).fit(logits[:, None], is_end)

    assert (fitted.slope, fitted.intercept) == pytest.approx((0.25, -0.5), abs=0.04)
    assert (fitted.slope, fitted.intercept) == pytest.approx((oracle.coef_[0, 0], oracle.intercept_[0]), abs=0.002)
    assert reliability(is_end, sigmoid(fitted(logits))).error < 0.015 < 0.1 < reliability(is_end, sigmoid(logits)).error


@pytest.mark.parametrize(
    ("logits", "is_end"),
    [
        ([-9, -8, 8, 9], [0, 0, 1, 1]),
        ([9, 8, -8, -9], [0, 0, 1, 1]),
        ([0.1] * 3, [0, 0, 1]),
        ([1, 2], [1, 1]),
        ([3], [0]),
        ([-1e6, 0, 1e-3, 1e6], [0, 0, 1, 1]),
    ],
)
def test_awkward_data_gives_a_modest_fit_that_keeps_the_order(logits, is_end):
    fitted = Calibration.fit(logits, is_end)
    assert fitted.slope > 0
    assert np.abs(fitted(logits)).max() < 3


def test_reliability_agrees_with_scikit_learn():
    random = np.random.default_rng(1)
    p_end = np.append(random.random(500) * 0.7, 1.0)
    is_end = random.random(501) < p_end
    shares, means = calibration_curve(is_end, p_end, n_bins=10)
    bins = reliability(is_end, p_end)
    assert bins.end_share == pytest.approx(shares)
    assert bins.p_end == pytest.approx(means)
