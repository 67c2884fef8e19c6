"""Platt scaling, and how well probabilities match what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from turn_models.runtime.policy import sigmoid

_FLATTEST = 1e-3  # logits per standard deviation: as good as constant, but the order of the scores survives


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logits: Any) -> np.ndarray:
        return self.slope * np.asarray(logits) + self.intercept

    @classmethod
    def fit(cls, logits: Any, is_end: Any, trust: float = 0.0) -> "Calibration":
        """Logistic regression on the logits. Scores that point the wrong way are flattened, never reversed.

        `trust` is the precision of a belief that the logits are right as they are.
        """
        logits, is_end = np.asarray(logits, np.float64).ravel(), np.asarray(is_end, bool).ravel()
        if not len(logits):
            return cls()
        ends, holds = is_end.sum(), (~is_end).sum()
        # Platt's softened targets keep the fit finite on separable or tiny data.
        targets = np.where(is_end, (ends + 1) / (ends + 2), 1 / (holds + 2))
        centre, spread = logits.mean(), logits.std() if np.ptp(logits) > 1e-9 else 1.0
        design = np.column_stack([(logits - centre) / spread, np.ones(len(logits))])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            fitted, doubt = design @ weights, weights - [spread, centre]
            value = np.sum(np.logaddexp(0, fitted) - targets * fitted) + trust * doubt @ doubt / 2
            return value, design.T @ (sigmoid(fitted) - targets) + trust * doubt

        slope, intercept = minimize(loss, np.ones(2), jac=True, bounds=[(_FLATTEST, None), (None, None)], tol=1e-12).x
        return cls(float(slope / spread), float(intercept - slope * centre / spread))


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
