"""The loss of each kind of output."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from turn_models.corpus.intentions import INTENTIONS
from turn_models.features.pipelines import Tensors
from turn_models.features.steps import Steps
from turn_models.models.hold_length import hold_loss
from turn_models.training.settings import TrainSettings

_SIDE_TASK_WEIGHT = 0.5
_TEACHER_WEIGHT = 4.0


@dataclass(frozen=True)
class Losses:
    end_weights: np.ndarray  # of a hold and of an end
    intention_weights: np.ndarray

    @classmethod
    def of(cls, settings: TrainSettings, train: Steps) -> "Losses":
        def weights(name: str, classes: int) -> np.ndarray:
            labels = train.targets[name]
            counts = np.bincount(labels[labels >= 0], minlength=classes)
            inverse = counts.sum() / np.maximum(counts * np.count_nonzero(counts), 1)
            return inverse if settings.class_weights else np.ones(classes)

        ends = weights("is_end", 2) * [settings.hold_weight, 1]
        intentions = weights("intention", len(INTENTIONS)) * (settings.intention_weight or 0)
        return cls(ends.astype(np.float32), intentions.astype(np.float32))

    def __call__(self, outputs: Tensors, batch: Tensors) -> Tensors:
        """Each output's loss per labelled pause. An output is named KIND or KIND/HEAD."""
        kinds: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
            "end": lambda logits: _binary(logits, batch["is_end"], self.end_weights),
            "intention": lambda logits: _categorical(logits, batch["intention"], self.intention_weights),
            "hazard": lambda logits: tf.where(batch["is_end"] == 0, hold_loss(logits, batch["gap_s"]), 0.0),
            "act": lambda logits: _categorical(logits, batch["act"], np.full(logits.shape[-1], _SIDE_TASK_WEIGHT)),
            "completes": lambda logits: _binary(logits, batch["completes"], np.full(2, _SIDE_TASK_WEIGHT)),
            "taught": lambda vectors: tf.where(
                batch["teacher_row"] >= 0, _TEACHER_WEIGHT * tf.reduce_mean((vectors - batch["taught"]) ** 2, -1), 0.0
            ),
        }
        pauses = tf.maximum(tf.reduce_sum(tf.cast(batch["is_end"] >= 0, tf.float32)), 1.0)
        return {name: tf.reduce_sum(kinds[name.partition("/")[0]](logits)) / pauses for name, logits in outputs.items()}


def _binary(logits: tf.Tensor, labels: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    truth = tf.cast(labels > 0, tf.float32)
    return _weight_of(labels, weights) * tf.nn.sigmoid_cross_entropy_with_logits(truth, logits[..., 0])


def _categorical(logits: tf.Tensor, labels: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    truth = tf.maximum(tf.cast(labels, tf.int32), 0)
    return _weight_of(labels, weights) * tf.nn.sparse_softmax_cross_entropy_with_logits(truth, logits)


def _weight_of(labels: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    """Zero where the label is unknown."""
    return tf.gather(np.append(0, weights).astype(np.float32), tf.cast(labels, tf.int32) + 1)
