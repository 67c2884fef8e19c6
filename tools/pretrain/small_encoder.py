"""Trains the small encoder to give, from noisy and altered speech, what its teachers gave."""

import logging
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tools.pretrain.answers import COMPONENTS, Answers
from tools.pretrain.heads import midpoint
from tools.pretrain.surroundings import RATE, Surroundings
from tools.pretrain.teachers import AFTER_SAMPLES
from turn_models import files
from turn_models.metrics.classification import auc
from turn_models.models.encoders import student

_BATCH, _PEAK_RATE, _WARM_UP_STEPS, _SAVE_STEPS = 64, 3e-3, 200, 500
_SILENCE_S = 0.2  # that Whisper heard after each window
_LAYERS = {"layer2": ("fine", 0.04), "layer3": ("coarse", 0.08)}  # the states that learn each, and their step
_LOSS_WEIGHTS = {"layer2": 1.0, "layer3": 1.5, "ending": 0.7, "scores": 1.0}
_log = logging.getLogger(__name__)


def train_student(arrays: Answers, noise_folder: Path, checkpoint: Path, steps: int) -> keras.Model:
    """Frames -> `sound`: the score of an end, and then the embedding, with spreads of 1. 0 is no evidence."""
    keras.utils.set_random_seed(0)
    network = student.network()
    heads = {name: keras.layers.Dense(COMPONENTS)(network.output[states]) for name, (states, _) in _LAYERS.items()}
    heads |= {
        name: keras.layers.Dense(size)(network.output["embedding"])
        for name, size in (("ending", COMPONENTS), ("scores", 2))
    }
    model = keras.Model(network.input, heads | {"embedding": network.output["embedding"]})
    optimizer = keras.optimizers.AdamW(_PEAK_RATE, weight_decay=0.05, global_clipnorm=1.0)
    optimizer.build(model.trainable_variables)
    variables = [*model.variables, *optimizer.variables]
    if checkpoint.exists():
        for variable, value in zip(variables, np.load(checkpoint).values(), strict=True):
            variable.assign(value)

    @tf.function(jit_compile=True)
    def step(frames: tf.Tensor, targets: dict[str, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            outputs = model(frames, training=True)
            errors = [
                tf.square(outputs[name] - targets[name]) * targets.get(f"{name}_known", 1.0) for name in _LOSS_WEIGHTS
            ]
            losses = tf.stack(list(map(tf.reduce_mean, errors)))
            total = tf.reduce_sum(losses * list(_LOSS_WEIGHTS.values()))
        optimizer.apply(tape.gradient(total, model.trainable_variables), model.trainable_variables)
        return losses

    log_mel, losses = tf.function(student.log_mel), []
    surroundings, rows = Surroundings(noise_folder, arrays["samples"]), np.flatnonzero(~arrays["held_out"])
    for number in range(int(optimizer.iterations.numpy()), steps):
        chance = np.random.default_rng(number)
        optimizer.learning_rate.assign(_PEAK_RATE * min((1 + number) / _WARM_UP_STEPS, 1, 1.4 * (1 - number / steps)))
        samples, targets = _altered(arrays, chance.choice(rows, _BATCH), surroundings, chance)
        losses.append(step(log_mel(samples), targets).numpy())
        if (number + 1) % _SAVE_STEPS == 0 or number + 1 == steps:
            with files.atomic(checkpoint) as scratch:
                np.savez(scratch, *(variable.numpy() for variable in variables))
            real = np.flatnonzero(arrays["held_out"] & ~arrays["is_cut"] & ~arrays["altered"])
            scores = _outputs(model, arrays["samples"][real])["scores"]
            agreement = [
                np.corrcoef(ours, theirs)[0, 1] for ours, theirs in zip(scores.T, arrays["scores"][real].T, strict=True)
            ]
            figures = np.mean(losses[-_SAVE_STEPS:], 0), auc(arrays["is_end"][real], scores.sum(1)), *agreement
            _log.info(
                "Step %d: losses %s. Held out: AUC %.3f, correlation %.2f with Whisper, %.2f with Smart Turn.",
                number + 1,
                *figures,
            )
    return _standardized(model, arrays["samples"][rows[::10]], arrays["is_end"][rows[::10]])


def _altered(
    arrays: Answers, rows: np.ndarray, surroundings: Surroundings, chance: np.random.Generator
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Faster or slower, in other surroundings, and stopped as early or late as a VAD or an annotator might."""
    speeds = np.exp(chance.uniform(-0.15, 0.15, (len(rows), 1)))
    shifts_s = np.clip(chance.normal(0.01, 0.045, (len(rows), 1)), -0.09, 0.15)
    size = arrays["samples"].shape[1]
    places = (np.arange(-student.WINDOW_SAMPLES, 0) * speeds + shifts_s * RATE) + size - AFTER_SAMPLES
    samples = [
        surroundings.apply(np.interp(at, np.arange(size), arrays["samples"][row], left=0).astype(np.float32), chance)
        for row, at in zip(rows, places, strict=True)
    ]
    targets = {name: arrays[name][rows].astype(np.float32) for name in _LOSS_WEIGHTS}
    for name, (_, step_s) in _LAYERS.items():
        times_s = (np.arange(-round(student.FRAMES / 100 / step_s), 0) + 0.5) * step_s * speeds + shifts_s
        count = targets[name].shape[1]
        at = ((times_s - _SILENCE_S) / step_s + count - 0.5)[..., None]
        before = np.clip(np.floor(at), 0, count - 2).astype(int)
        first, second = (np.take_along_axis(targets[name], before + n, 1) for n in (0, 1))
        targets[name] = first + np.clip(at - before, 0, 1).astype(np.float32) * (second - first)
        targets[f"{name}_known"] = (at >= 0).astype(np.float32)
    return np.stack(samples), targets


def _outputs(model: keras.Model, samples: np.ndarray) -> dict[str, np.ndarray]:
    parts = np.array_split(samples[:, :-AFTER_SAMPLES].astype(np.float32), 1 + len(samples) // _BATCH)
    outputs = [model(student.log_mel(tf.constant(part))) for part in parts]
    return {name: np.concatenate([each[name] for each in outputs]) for name in ("scores", "embedding")}


def _standardized(model: keras.Model, samples: np.ndarray, is_end: np.ndarray) -> keras.Model:
    outputs = _outputs(model, samples)
    embedding = outputs["embedding"].astype(np.float64)
    centred = embedding - embedding.mean(0)
    score = outputs["scores"].sum(1)
    to_score = np.linalg.lstsq(centred, (score - score.mean()) / score.std())[0]
    _, spreads, directions = np.linalg.svd(centred / np.sqrt(len(centred)), full_matrices=False)
    kernel = np.column_stack([to_score, directions.T / np.maximum(spreads, 0.02 * spreads[0])])
    layer = keras.layers.Dense(kernel.shape[1])
    sound = layer(model.output["embedding"])
    layer.set_weights([kernel, -midpoint(embedding, is_end) @ kernel])
    return keras.Model(model.input, sound)
