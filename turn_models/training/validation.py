"""The figures by which an epoch is judged."""

import numpy as np
import tensorflow as tf

from turn_models.features.pipelines import Batch, Tensors
from turn_models.features.steps import Steps
from turn_models.metrics.classification import classification
from turn_models.metrics.latency import Outcomes, policy_curve, timer_curve
from turn_models.models.hold_length import evidence_of_silence
from turn_models.runtime.policy import LEVELS, PAUSE_S, Scores, WaitPolicy, sigmoid
from turn_models.training.losses import Losses

_FEWEST_PAUSES = 30  # of each class. With fewer of the user's, both speakers' pauses choose the epoch
_MOST_TIMED = 3000  # pauses on which the latency is found
_LEAST_RECALL = 0.1  # of an epoch that is kept for its precision
NO_RECALL = f"No epoch had a recall of {_LEAST_RECALL:g}, so the one with the lowest loss is kept."


def validate(outputs: Batch, steps: Steps, losses: Losses, target_cut_in: float) -> dict[str, float]:
    rows = np.flatnonzero(steps.settled & np.array([bool(pause and pause.of_user) for pause in steps.pauses]))
    if np.bincount(steps.targets["is_end"][rows], minlength=2).min() < _FEWEST_PAUSES:
        rows = np.flatnonzero(steps.settled & (steps.targets["is_end"] >= 0))
    decisive: Tensors = {kind: tf.constant(outputs[kind][rows]) for kind in ("end", "hazard") if kind in outputs}
    loss = sum(losses(decisive, {name: tf.constant(values[rows]) for name, values in steps.targets.items()}).values())
    figures = classification(steps.targets["is_end"][rows] == 1, sigmoid(outputs["end"][rows, 0]))
    shown = {name: getattr(figures, name) for name in ("precision", "recall", "f1", "macro_f1", "auc")}
    return (
        shown | {"loss": float(loss)} | _latencies(outputs, steps, rows[:: 1 + len(rows) // _MOST_TIMED], target_cut_in)
    )


def merit(figures: dict[str, float], keep: str) -> float:
    """The epoch with the highest is kept."""
    if keep == "loss":
        return -figures["loss"]
    # The loss breaks ties, as while every pause is still called a hold.
    eligible = keep != "precision" or figures["recall"] >= _LEAST_RECALL
    return (figures[keep] if eligible else 0) - 1e-6 * figures["loss"]


def _latencies(outputs: Batch, steps: Steps, rows: np.ndarray, rate: float) -> dict[str, float]:
    """Before calibration, and once all words have come. One that cannot reach the rate is left out."""
    outcomes = Outcomes(steps.targets["is_end"][rows] == 1, steps.targets["gap_s"][rows], np.zeros(len(rows), int))
    logits = outputs["end"][rows].astype(float)
    if "hazard" in outputs:
        policy, logits = WaitPolicy.forecast(), logits + evidence_of_silence(outputs["hazard"][rows]).numpy()
    else:
        policy = WaitPolicy.fsttm(max(outcomes.holds_s.sum() / max(len(outcomes.holds_s), 1), PAUSE_S))
    scores = Scores(np.arange(len(rows)), np.full(len(rows), PAUSE_S), logits)
    curves = {"latency_ms": policy_curve(policy, scores, outcomes, LEVELS[::2]), "timer_ms": timer_curve(outcomes)}
    return {name: 1000 * latency_s for name, curve in curves.items() if (latency_s := curve.latency_at(rate))}
