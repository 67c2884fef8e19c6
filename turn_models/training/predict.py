"""Running a Keras model over a table of steps."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from turn_models.features.pipelines import Batch
from turn_models.features.steps import Steps
from turn_models.progress import progress

_BATCH = 256
_STRETCH = 64


def feed_of(model: keras.Model, batch: dict) -> dict:
    """The batch's values that the model reads. Its state is empty unless the batch has one."""
    inputs = {name: batch[name] for name in model.input if name in batch}
    for name in model.input.keys() - inputs.keys():
        inputs[name] = tf.zeros([tf.shape(batch["is_end"])[0], model.input[name].shape[1]])
    return inputs


class Predictor:
    """Gives each of the model's outputs for every row."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model

    def __call__(self, steps: Steps, settled_only: bool = False) -> Batch:
        """With `settled_only`, the rows that a later word revises may be left at zero."""
        outputs: Batch = {}
        parts = self._with_state(steps, settled_only) if steps.spec.carries_state else self._without_state(steps)
        for rows, values in parts:
            for name, value in values.items():
                if name not in outputs:
                    outputs[name] = np.zeros((len(steps), *value.shape[1:]), np.float32)
                outputs[name][rows] = value
        return outputs

    def run(self, batch: dict[str, Any]) -> Batch:
        return {name: value.numpy() for name, value in self._graph(feed_of(self.model, batch)).items()}

    @cached_property
    def _graph(self) -> Callable[..., Any]:
        signature = {name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in self.model.input.items()}
        return tf.function(lambda inputs: self.model(inputs, training=False), [signature], autograph=False)

    def _without_state(self, steps: Steps) -> list[tuple[np.ndarray, Batch]]:
        batches = np.array_split(np.argsort(steps.lengths, kind="stable"), -(-len(steps) // _BATCH))
        return [(rows, self.run(steps.batch(rows))) for rows in progress(batches, "Scoring")]

    def _with_state(self, steps: Steps, settled_only: bool) -> list[tuple[np.ndarray, Batch]]:
        """Whole dialogues with the state carried through, and then each earlier view as a branch off that state."""
        states = np.zeros((len(steps) + 1, self.model.input["state"].shape[1]), np.float32)  # the last stays empty
        stretches = defaultdict(list)
        for sequence in steps.sequences():
            for first in range(0, len(sequence), _STRETCH):
                stretches[first].append(sequence[first : first + _STRETCH])
        branches = [] if settled_only else list(np.flatnonzero(~steps.settled)[:, None])
        parts = []
        for lanes in (*stretches.values(), branches):
            width = max(map(len, lanes), default=1)
            for first in range(0, len(lanes), 4 * _BATCH // width):
                group = lanes[first : first + 4 * _BATCH // width]
                real = np.arange(width) < np.array([[len(lane)] for lane in group])
                rows = np.zeros(real.shape, int)
                rows[real] = np.concatenate(group)
                outputs = self.run(steps.batch(rows) | {"state": states[steps.previous[rows[:, 0]]]})
                states[rows[real]] = outputs.pop("state")[real]
                parts.append((rows[real], {name: value[real] for name, value in outputs.items()}))
        return parts
