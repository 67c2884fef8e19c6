import numpy as np

from turn_models.models.hold_length import KNOTS_S, evidence_of_silence, hold_loss
from turn_models.runtime.policy import TIMES_S


def test_a_constant_hazard_is_the_exponential_distribution():
    hazard = np.full((2, len(KNOTS_S)), np.log(2), np.float32)
    gaps_s = np.array([0.5, 3.0], np.float32)
    assert np.allclose(hold_loss(hazard, gaps_s), 2 * (gaps_s - 0.2) - np.log(2), atol=1e-4)
    assert not np.any(hold_loss(hazard, np.full_like(gaps_s, -1)))  # how pretraining marks an unknown length
    assert np.allclose(evidence_of_silence(hazard), 2 * (TIMES_S - 0.2), atol=1e-4)


def test_any_hazard_gives_a_density_that_sums_to_one():
    hazard = np.random.default_rng(0).normal(0, 0.7, (1, len(KNOTS_S))).astype(np.float32)
    gaps_s = np.linspace(0.2, 20, 20_000, endpoint=False, dtype=np.float32)
    ended = np.exp(-hold_loss(hazard, gaps_s)).sum() * (gaps_s[1] - gaps_s[0])
    assert abs(ended + np.exp(-evidence_of_silence(hazard))[0, -1] - 1) < 0.005
