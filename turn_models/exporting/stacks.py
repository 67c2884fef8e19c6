"""A model's stacked LSTMs in forms that convert well: as one loop of fixed shapes, or as a single step of it.

Keras's own loops build tensor lists, on which the integer converter crashes, and unrolling them triples the file.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

Cells = Sequence[keras.layers.LSTMCell]


def with_stacks(model: keras.Model, run: Callable[..., tf.Tensor]) -> keras.Model:
    """The same model for inference, with `run(cells, [sequence, mask if any])` in place of each stack of LSTMs."""
    below: dict[int, list[keras.layers.LSTMCell]] = {}  # by the sequence that enters the stack

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if isinstance(layer, keras.layers.Dropout):
            return args[0]
        if not isinstance(layer, keras.layers.LSTM):
            return layer(*args, **kwargs)
        cells = below.setdefault(id(args[0]), [])
        cells.append(layer.cell)
        if layer.return_sequences:
            return args[0]
        given = [each for each in (args[0], kwargs.get("mask")) if each is not None]
        return keras.layers.Lambda(partial(run, cells), output_shape=(layer.units,))(given)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)


def widths(cells: Cells) -> list[int]:
    """Of the states: each layer's output, then its memory."""
    return [width for cell in cells for width in cell.state_size]


def state_width(model: keras.Model) -> int:
    return sum(widths([layer.cell for layer in model.layers if isinstance(layer, keras.layers.LSTM)]))


def step(cells: Cells, value: tf.Tensor, states: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """The next states. The last but one is the stack's output."""
    following = []
    for depth, cell in enumerate(cells):
        value, pair = cell.call(value, states[2 * depth : 2 * depth + 2])
        following += pair
    return following


def loop(cells: Cells, given: Sequence[tf.Tensor]) -> tf.Tensor:
    """The final output for one sequence. Padding comes last, so the loop stops where it starts."""
    sequence, *mask = given
    length = tf.reduce_sum(tf.cast(mask[0], tf.int32)) if mask else sequence.shape[1]
    _, states = tf.while_loop(
        lambda index, _: index < length,
        lambda index, states: (index + 1, step(cells, tf.gather(sequence, index, axis=1), states)),
        (tf.constant(0), [tf.zeros((1, width)) for width in widths(cells)]),
    )
    return states[-2]
