"""Linear scores on Whisper's view of an ending. They are cautious, since read sentences are far easier than talk."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from tools.pretrain.teachers import AFTER_SAMPLES

_CUT_WEIGHT = 0.3  # a cut is a hold, but no real pause


def fit_head(ending: np.ndarray, answers: dict[str, np.ndarray]) -> np.ndarray:
    """The weights that tell ends from holds, for a score with a spread of 1."""
    weights = np.where(answers["is_cut"], _CUT_WEIGHT, np.where(answers["synthetic"], 1.5, 1.0))
    return _fit(LogisticRegression(C=0.001, max_iter=1000), ending, answers, answers["is_end"], weights)


def imitate_smart_turn(ending: np.ndarray, answers: dict[str, np.ndarray]) -> np.ndarray:
    """It has heard real hesitations, of which the labels here say little."""
    return _fit(Ridge(10_000), ending, answers, answers["smart_turn"], np.ones(len(ending)))


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(0)) / values.std(0)


def midpoint(values: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """Between ends and holds, however many there are of each. A sound here is no evidence either way."""
    return (values[is_end].mean(0) + values[~is_end].mean(0)) / 2


def _fit(
    model: LogisticRegression | Ridge,
    ending: np.ndarray,
    answers: dict[str, np.ndarray],
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    # These may explain what they can, so that the head does not learn to detect them.
    heard = np.array([np.mean(np.abs(row[:-AFTER_SAMPLES:40]) > 1e-4) for row in answers["samples"]])
    nuisance = 100 * np.column_stack([heard, answers["synthetic"], answers["altered"]])
    fitted = ~answers["held_out"]
    model.fit(np.column_stack([ending, nuisance])[fitted], targets[fitted], weights[fitted])
    direction = model.coef_.ravel()[: ending.shape[1]]
    return direction / (ending @ direction).std()
