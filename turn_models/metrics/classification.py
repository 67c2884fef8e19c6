"""The conventional figures, for which an end is the positive class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

THRESHOLD = 0.5  # a pause is called an end above this


@dataclass(frozen=True)
class Classification:
    precision: float
    recall: float
    f1: float
    macro_f1: float
    macro_precision: float
    macro_recall: float
    accuracy: float
    auc: float  # NaN with one class only
    hold_f1: float


def weighted_auc(is_end: Any, p_end: Any, weights: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The AUC for each row of `weights` [draws, units], in which pause `i` counts `row[unit[i]]` times."""
    is_end, p_end = np.asarray(is_end, bool).ravel(), np.ravel(p_end)
    order = np.argsort(p_end[~is_end])
    holds, hold_unit, end_unit = p_end[~is_end][order], unit[~is_end][order], unit[is_end]
    below, not_above = (np.searchsorted(holds, p_end[is_end], side) for side in ("left", "right"))
    aucs = np.full(len(weights), np.nan)
    passed = np.zeros(len(holds) + 1)
    for draw, row in enumerate(weights):
        np.cumsum(row[hold_unit], out=passed[1:])
        ends = row[end_unit]
        if pairs := passed[-1] * ends.sum():
            aucs[draw] = (ends * (passed[below] + passed[not_above])).sum() / (2 * pairs)
    return aucs


def auc(is_end: Any, p_end: Any) -> float:
    """The chance that an end scores above a hold, ties counting half. NaN with one class only."""
    return float(weighted_auc(is_end, p_end, np.ones((1, 1)), np.zeros(np.size(is_end), int))[0])


def classification(is_end: Any, p_end: Any) -> Classification:
    is_end = np.asarray(is_end, bool).ravel()
    counts = np.bincount(2 * is_end + (np.ravel(p_end) > THRESHOLD), minlength=4)
    return from_confusion(counts.reshape(2, 2), auc(is_end, p_end))


def random_baseline(end_share: float, guessed_share: float | None = None) -> Classification:
    """The expected figures of guessing `end` at random, by default as often as ends occur."""
    guessed = end_share if guessed_share is None else guessed_share
    return from_confusion(np.outer([1 - end_share, end_share], [1 - guessed, guessed]), 0.5)


def recalls(actual: Any, predicted: Any) -> dict[Any, float]:
    """The recall of each class that occurs in `actual`."""
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    return {name.item(): float(np.mean(predicted[actual == name] == name)) for name in np.unique(actual)}


def from_confusion(counts: np.ndarray, area: float) -> Classification:
    """`counts` is [actual, predicted], holds first."""
    right, actual, predicted = np.diag(counts), counts.sum(1), counts.sum(0)
    precision, recall, f1 = _share(right, predicted), _share(right, actual), _share(2 * right, actual + predicted)
    return Classification(
        precision=float(precision[1]),
        recall=float(recall[1]),
        f1=float(f1[1]),
        macro_f1=float(f1.mean()),
        macro_precision=float(precision.mean()),
        macro_recall=float(recall.mean()),
        accuracy=float(right.sum() / counts.sum()),
        auc=area,
        hold_f1=float(f1[0]),
    )


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
