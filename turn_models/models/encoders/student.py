"""The small speech encoder: a convolutional student of Whisper and Smart Turn. tools/pretrain trains it."""

import keras
import tensorflow as tf
from keras import layers, ops

from turn_models.features import front_end

SAMPLE_RATE = 8000
FRAMES = 192
WINDOW_SAMPLES = front_end.samples_for(FRAMES, SAMPLE_RATE)
EMBEDDING = 64
_RANGE = 12.0  # in nepers of power below the loudest band, or 52 dB. What is quieter is taken for silence
_READ_STEPS = 8


def log_mel(samples: tf.Tensor) -> tf.Tensor:
    """[batch, samples] -> [batch, FRAMES, bands], from 0 to 1 whatever the gain."""
    samples = samples[:, -WINDOW_SAMPLES:]
    peak = tf.reduce_max(tf.abs(samples), 1, keepdims=True) + 1e-6
    bands = front_end.log_mel(samples * (1 / peak), SAMPLE_RATE, quick=True)
    return tf.nn.relu((bands - tf.reduce_max(bands, (1, 2), keepdims=True)) / _RANGE + 1)


def network() -> keras.Model:
    """Frames -> the states at 25 (`fine`) and 12.5 (`coarse`) steps a second, and their `embedding`.

    It is all dense layers on neighbouring steps, which both TensorFlow and LiteRT run near the processor's peak.
    """
    frames = keras.Input((FRAMES, front_end.BANDS))
    fine = _merged(4 * frames - 1.5, 4, 128, "fine")
    for number, reach in enumerate((1, 1, 2)):
        fine = _block(fine, reach, 128, f"fine{number}")
    coarse = _merged(fine, 2, 128, "coarse")
    for number, reach in enumerate((1, 2, 4, 1)):
        coarse = _block(coarse, reach, 160, f"coarse{number}")
    coarse = layers.BatchNormalization(momentum=0.95, name="coarse_norm")(coarse)
    narrow = layers.Dense(64, "relu", name="narrow")(coarse)
    read = ops.concatenate([layers.Flatten()(narrow[:, -_READ_STEPS:]), ops.mean(narrow, 1)], 1)
    embedding = layers.Dense(EMBEDDING, name="embedding")(layers.Dense(128, "relu", name="summary")(read))
    return keras.Model(frames, {"fine": fine, "coarse": coarse, "embedding": embedding})


def _merged(states: keras.KerasTensor, steps: int, width: int, name: str) -> keras.KerasTensor:
    stacked = layers.Reshape((states.shape[1] // steps, steps * states.shape[2]))(states)
    return layers.Dense(width, name=name)(stacked)


def _block(states: keras.KerasTensor, reach: int, hidden: int, name: str) -> keras.KerasTensor:
    """Adds what a hidden layer makes of each step and of the two that lie `reach` steps away."""
    normal = layers.BatchNormalization(momentum=0.95, name=f"{name}_norm")(states)
    padded, steps = ops.pad(normal, [(0, 0), (reach, reach), (0, 0)]), states.shape[1]
    around = ops.concatenate([padded[:, :steps], normal, padded[:, -steps:]], 2)
    seen = layers.Dense(hidden, "relu", name=f"{name}_in")(around)
    return states + layers.Dense(states.shape[2], name=f"{name}_out")(seen)
