"""Converts Silero VAD (MIT licence) to TFLite, so that a device needs no second inference engine."""

from importlib.metadata import distribution

import numpy as np
import tensorflow as tf

from turn_models.runtime.audio.vad import CONTEXT, FRAME, STATE
from turn_models.tflite.converter import Tensors, to_tflite

_WINDOW, _HOP, _BINS = 256, 128, 129


def convert() -> bytes:
    """The 16 kHz model in the `silero-vad` package, with 8-bit weights. Importing that package would need torch."""
    import onnx

    path = str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_op15.onnx"))
    weights = {
        each.name.removeprefix("model."): onnx.numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer
    }

    # Rounding takes its scale from the loudest bin, which may be a hum. So bins that matter little are turned down.
    first = weights["encoder.0.reparam_conv.weight"]
    gains = np.sqrt(np.mean(first**2, (0, 2)))
    weights["encoder.0.reparam_conv.weight"] = first / gains[:, None]

    def dense(given: tf.Tensor, kernel: np.ndarray, bias: np.ndarray) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(given, kernel), bias)

    def convolved(number: int, windows: tf.Tensor, taps: slice = slice(None)) -> tf.Tensor:
        """`windows` has the steps that each output sees, side by side. Taps that meet only padding are left out."""
        kernel, bias = (weights[f"encoder.{number}.reparam_conv.{part}"] for part in ("weight", "bias"))
        return tf.nn.relu(dense(windows, kernel[..., taps].T.reshape(-1, len(bias)), bias))

    def around(steps: tf.Tensor, centres: list[int]) -> tf.Tensor:
        rows = np.add.outer(centres, range(3))
        return tf.reshape(tf.gather(tf.pad(steps, [[1, 1], [0, 0]]), rows), [len(centres), -1])

    def step(samples: tf.Tensor, state: tf.Tensor) -> Tensors:
        hops = tf.reshape(tf.pad(samples, [[0, 0], [0, CONTEXT]], "REFLECT"), [-1, _HOP])
        squares = tf.square(tf.concat([hops[:-1], hops[1:]], 1) @ weights["stft.forward_basis_buffer"][:, 0].T)
        steps = convolved(0, around(tf.sqrt(squares[:, :_BINS] + squares[:, _BINS:]) * gains, [0, 1, 2, 3]))
        steps = convolved(2, tf.reshape(convolved(1, around(steps, [0, 2])), [1, -1]), slice(1, 3))
        hidden, cell = tf.split(state, 2, 1)
        rnn = {name: weights[f"decoder.rnn.{name}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")}
        gates = dense(
            tf.concat([convolved(3, steps, slice(1, 2)), hidden], 1),
            np.hstack([rnn["weight_ih"], rnn["weight_hh"]]).T,
            rnn["bias_ih"] + rnn["bias_hh"],
        )
        entering, kept, fresh, shown = tf.split(gates, 4, 1)
        cell = tf.sigmoid(kept) * cell + tf.sigmoid(entering) * tf.tanh(fresh)
        hidden = tf.sigmoid(shown) * tf.tanh(cell)
        logit = dense(tf.nn.relu(hidden), weights["decoder.decoder.2.weight"][0], weights["decoder.decoder.2.bias"])
        return {"speech": tf.sigmoid(logit), "next_state": tf.concat([hidden, cell], 1)}

    signature = {"samples": tf.TensorSpec((1, CONTEXT + FRAME)), "state": tf.TensorSpec((1, STATE))}
    return to_tflite(step, signature, "dynamic")
