"""Aldeneh's figures of merit, in each fold and in each resample of the dialogues."""

from collections.abc import Sequence

import numpy as np

from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.scored import Scored
from turn_models.metrics.classification import THRESHOLD, from_confusion, weighted_auc

FIGURES = {"Recall": "macro_recall", "Precision": "macro_precision", "F1": "macro_f1", "AUC": "auc"}


def resampled(comparison: Comparison, scored: Scored, among: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """[draws, names] Fields of `Classification` over the pauses `among`. NaN for a draw that has none of them."""
    bootstrap = comparison.bootstrap
    is_end, p_end, group = comparison.outcomes.is_end[among], scored.scores.p_end[among], bootstrap.group[among]
    cells = np.bincount(4 * group + 2 * is_end + (p_end > THRESHOLD), minlength=4 * bootstrap.groups)
    counts = (bootstrap.weights @ cells.reshape(-1, 4)).reshape(-1, 2, 2)
    aucs = weighted_auc(is_end, p_end, bootstrap.weights, group) if "auc" in names else np.zeros(len(counts))
    draws = np.full((len(counts), len(names)), np.nan)
    for draw in np.flatnonzero(counts.any((1, 2))):
        figures = from_confusion(counts[draw], aucs[draw])
        draws[draw] = [getattr(figures, name) for name in names]
    return draws


def over_folds(comparison: Comparison, scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """`FIGURES` for each fold, [folds, figures], and the draws of their mean over the folds, [draws, figures].

    Folds are averaged and not pooled, as each has its own network, whose scores are on a scale of their own.
    """
    bootstrap = comparison.bootstrap
    folds = [scored.policy_of == fold for fold in range(len(scored.policies))]
    figures = np.array([resampled(comparison, scored, among, list(FIGURES.values())) for among in folds])
    # A fold counts by how often its dialogues were drawn, which for the data itself is once.
    drawn = np.array([bootstrap.weights[:, np.unique(bootstrap.group[among])].mean(1) for among in folds])
    weights = drawn[..., None] * np.isfinite(figures)
    with np.errstate(invalid="ignore"):
        return figures[:, 0], np.nansum(weights * figures, 0) / weights.sum(0)
