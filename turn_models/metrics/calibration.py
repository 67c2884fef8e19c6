"""Platt scaling, and how well probabilities match what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from turn_models.runtime.policy import sigmoid

_FLATTEST = 1e-3  # logits per standard deviation: as good as constant, but the order of the scores survives


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logits: Any) -> np.ndarray:
        return self.slope * np.asarray(logits) + self.intercept

    @classmethod
    def fit(cls, logits: Any, is_end: Any) -> "Calibration":
        """Logistic regression on the logits. Scores that point the wrong way are flattened, never reversed."""
        logits, is_end = np.asarray(logits, np.float64).ravel(), np.asarray(is_end, bool).ravel()
        if not len(logits):
            return cls()
        ends, holds = is_end.sum(), (~is_end).sum()
        # Platt's softened targets keep the fit finite on separable or tiny data.
        targets = np.where(is_end, (ends + 1) / (ends + 2), 1 / (holds + 2))
        centre, spread = logits.mean(), logits.std() if np.ptp(logits) > 1e-9 else 1.0
        slope, intercept = _regress((logits - centre) / spread, targets)
        if slope < _FLATTEST:
            slope, intercept = _FLATTEST, np.log(targets.mean() / (1 - targets.mean()))
        return cls(float(slope / spread), float(intercept - slope * centre / spread))


def _regress(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Newton's method, with the step halved until the loss falls."""
    design = np.stack([x, np.ones_like(x)], 1)

    def loss(weights: np.ndarray) -> float:
        z = design @ weights
        return float(np.sum(np.logaddexp(0, z) - targets * z))

    weights = np.zeros(2)
    for _ in range(100):
        p = sigmoid(design @ weights)
        step = np.linalg.solve(design.T * (p * (1 - p)) @ design + 1e-9 * np.eye(2), design.T @ (p - targets))
        before = loss(weights)
        while np.abs(step).max() > 1e-8 and loss(weights - step) > before:
            step /= 2
        weights -= step
        if np.abs(step).max() <= 1e-8:
            break
    return weights


@dataclass(frozen=True)
class Reliability:
    """Pauses in bins of similar `p_end`; empty bins are left out."""

    p_end: np.ndarray
    end_share: np.ndarray
    pauses: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.p_end - self.end_share), weights=self.pauses))


def reliability(is_end: np.ndarray, p_end: np.ndarray, bins: int = 10) -> Reliability:
    _, index, pauses = np.unique(
        np.minimum(p_end * bins, bins - 1).astype(int), return_inverse=True, return_counts=True
    )
    return Reliability(np.bincount(index, p_end) / pauses, np.bincount(index, is_end) / pauses, pauses)
