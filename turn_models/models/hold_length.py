"""How long a hold will last, as a hazard that is smooth in log time, and what that says as the silence goes on."""

from typing import Any

import numpy as np
import tensorflow as tf

from turn_models.runtime.policy import TIMES_S

KNOTS_S = (0.2, 0.45, 1.0, 2.2, 5.0, 20.0)  # a model gives the log hazard, per second, at each
_STARTS_S, _WIDTHS_S = TIMES_S[:-1].astype(np.float32), np.diff(TIMES_S).astype(np.float32)
_MIDDLES = np.log(TIMES_S[1:] * TIMES_S[:-1]) / 2
_BASIS = np.array([np.interp(_MIDDLES, np.log(KNOTS_S), knot) for knot in np.eye(len(KNOTS_S))], np.float32)
_ELAPSED = np.triu(np.outer(_WIDTHS_S, np.ones(len(TIMES_S), np.float32)), 1)


def hold_loss(hazard: tf.Tensor, gap_s: tf.Tensor) -> tf.Tensor:
    """The negative log-likelihood that a hold lasts `gap_s`. One that outlasts TIMES_S counts as censored."""
    log_rate = tf.tensordot(hazard, _BASIS, 1)
    into_s = gap_s[..., None] - _STARTS_S
    ended = tf.cast((into_s >= 0) & (into_s < _WIDTHS_S), tf.float32)
    return tf.reduce_sum(tf.exp(log_rate) * tf.clip_by_value(into_s, 0, _WIDTHS_S) - ended * log_rate, -1)


def evidence_of_silence(hazard: tf.Tensor) -> tf.Tensor:
    """[batch, knots] -> [batch, TIMES_S] What silence adds to the logit of an end: -log P(a hold lasts so long)."""
    return tf.exp(tf.matmul(hazard, _BASIS)) @ _ELAPSED


def shrunk(hazard: Any, usual: Any, share: float) -> Any:
    """Keeps only this share of what sets a pause apart from the usual one."""
    return share * hazard + (1 - share) * np.asarray(usual, np.float32)
