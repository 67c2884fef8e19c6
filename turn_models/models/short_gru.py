"""A GRU for a short sequence of fixed length, which trains in two thirds of the usual time on a CPU."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("turn_models")
class ShortGru(keras.Layer):
    """The weights and results of `keras.layers.GRU(units, return_sequences=True, go_backwards=True)`.

    Keras slices the three gates out of one product, and the gradient of each slice is a whole product of mostly zeros.
    So here each gate has a product of its own.
    """

    def __init__(self, units: int, **options: Any) -> None:
        super().__init__(**options)
        self.units = units

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(shape[-1], 3 * self.units), name="kernel")
        self.state_kernel = self.add_weight(shape=(self.units, 3 * self.units), initializer="orthogonal", name="state")
        self.biases = self.add_weight(shape=(2, 3 * self.units), initializer="zeros", name="biases")

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-1], self.units)

    def call(self, sequences: tf.Tensor) -> tf.Tensor:
        weights = (self.kernel.value, self.state_kernel.value, *tf.unstack(self.biases.value))
        *gates, proposal = zip(*(tf.split(each, 3, -1) for each in weights), strict=True)
        gates = [(tf.concat(gate[:2], 0), gate[2] + gate[3]) for gate in gates]
        kernel, state_kernel, bias, state_bias = proposal
        states = [tf.zeros([tf.shape(sequences)[0], self.units])]
        for step in reversed(tf.unstack(sequences, axis=1)):
            state, both = states[-1], tf.concat([step, states[-1]], 1)
            update, reset = (tf.sigmoid(_dense(both, *gate)) for gate in gates)
            candidate = tf.tanh(_dense(step, kernel, bias) + reset * _dense(state, state_kernel, state_bias))
            states.append(candidate + update * (state - candidate))
        return tf.stack(states[1:], 1)


def _dense(values: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(values @ kernel, bias)
