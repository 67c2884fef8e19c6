"""Our model. It takes one step for each stretch of speech, the user's or the robot's, and carries its state.

A step reads the last words, the timing and the last of the audio. It says how likely an end is, and how long the
pause would last if it were a hold. The two together give p_end at every later moment of the silence.
"""

import keras
import numpy as np
from keras import layers, ops

from turn_models.features import teacher
from turn_models.features.steps import MOST_ACTS
from turn_models.models.branches import decisions, named
from turn_models.models.family import Blueprint, Family, Network
from turn_models.models.hold_length import KNOTS_S
from turn_models.runtime.inputs.declared import AUDIO, FIRST_WORD, TIMES, WORDS

_EMBEDDING = 32
_PHRASE_UNITS = 64
_SOUND_UNITS = 16
_STACKED_FRAMES = 4


def build(blueprint: Blueprint) -> Network:
    settings = blueprint.settings
    inputs = blueprint.keras_inputs(AUDIO, WORDS, TIMES) | {"state": keras.Input((settings.units,), name="state")}
    heard, side_tasks = [inputs["timing"]], {}
    if "tokens" in inputs:
        phrases = _phrases(inputs["tokens"], blueprint)
        side_tasks["completes"] = ops.flip(layers.Dense(1, name="completes")(phrases), 2)
        if settings.teacher:
            side_tasks["taught"] = ops.flip(layers.Dense(teacher.DIMENSIONS, name="taught")(phrases), 2)
        heard.append(layers.Dropout(settings.dropout)(phrases[:, :, -1]))

    speech = layers.Dense(settings.units, "relu", name="speech")(_joined(heard))
    state = layers.GRU(settings.units, return_sequences=True, name="dialogue")(speech, initial_state=inputs["state"])
    known = [layers.Dropout(settings.dropout)(_joined([state, speech])), inputs["timing"]]
    hidden = layers.Dense(settings.units, name="hidden")(_joined(known))
    if "frames" in inputs:
        # Sound bears on the decision alone, so a step that only updates the state needs no audio.
        sound = _sound(inputs["frames"])
        hidden += layers.Dense(settings.units, use_bias=False, kernel_initializer="zeros", name="sound_to_hidden")(
            sound
        )
    hidden = layers.ReLU()(hidden)

    outputs = decisions(hidden, blueprint, "streaming")
    outputs["hazard"] = layers.Dense(len(KNOTS_S), kernel_initializer="zeros", name="hazard")(hidden)
    side_tasks["act"] = layers.Dense(MOST_ACTS, name="act")(hidden)
    trained = keras.Model(inputs, named(outputs | side_tasks, "streaming"))
    return Network(trained, {"streaming": keras.Model(inputs, outputs | {"state": state})})


@keras.saving.register_keras_serializable("turn_models")
class Regroup(keras.Layer):
    """[batch * steps, ...] -> [batch, steps, ...], with the sizes of a second tensor."""

    def call(self, flat: keras.KerasTensor, like: keras.KerasTensor) -> keras.KerasTensor:
        return ops.reshape(flat, (*ops.shape(like)[:2], *flat.shape[1:]))

    def compute_output_spec(self, flat: keras.KerasTensor, like: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((*like.shape[:2], *flat.shape[1:]), flat.dtype)


def _phrases(tokens: keras.KerasTensor, blueprint: Blueprint) -> keras.KerasTensor:
    """[batch, steps, tokens, units] Each word with those before it in its stretch of speech, oldest first."""
    embedding = layers.Embedding(FIRST_WORD + len(blueprint.inputs.vocabulary), _EMBEDDING, name="words")
    words = layers.Dropout(blueprint.settings.dropout)(embedding(ops.reshape(tokens, (-1, tokens.shape[2]))))
    if blueprint.vectors is not None:
        [start] = embedding.get_weights()
        reduced = blueprint.vectors @ np.linalg.svd(blueprint.vectors, full_matrices=False)[2][:_EMBEDDING].T
        start[:, : reduced.shape[1]] = 0.2 * reduced / reduced.std()
        embedding.set_weights([start])
    return Regroup()(layers.GRU(_PHRASE_UNITS, return_sequences=True, go_backwards=True, name="phrases")(words), tokens)


def _sound(frames: keras.KerasTensor) -> keras.KerasTensor:
    """[batch, steps, units] Each band's mean is taken off, and with it the gain and the microphone's colour."""
    count, width = frames.shape[2:]
    frames = (frames - ops.mean(frames, axis=2, keepdims=True)) / 3
    blocks = layers.Reshape((-1, count // _STACKED_FRAMES, _STACKED_FRAMES * width))(frames)
    blocks = layers.Dense(_SOUND_UNITS, "relu", name="sound_blocks")(blocks)
    flat = layers.Dropout(0.5)(layers.Reshape((-1, count // _STACKED_FRAMES * _SOUND_UNITS))(blocks))
    return layers.Dropout(0.2)(layers.Dense(2 * _SOUND_UNITS, "relu", name="sound")(flat))


def _joined(parts: list[keras.KerasTensor]) -> keras.KerasTensor:
    return ops.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]


FAMILY = Family(
    build,
    reads=("both", "text", "audio", "timing"),
    defaults={
        "units": 64,
        "dropout": 0.2,
        "window_ms": 640,
        "sample_rate": 8000,
        "optimizer": "adamw",
        "learning_rate": 0.005,
        "batch_size": 768,
        "averaging": 0.98,
        "keep": "loss",
        "patience": 4,
    },
    inputs=("samples", "tokens", "timing"),
    ignores=("layers",),
    max_tokens=12,
    learns_words=True,
    carries_state=True,
)
