"""Our model. It takes one step for each stretch of speech, the user's or the robot's, and carries its state.

A step reads the last words, the timing and the last of the audio. It says how likely an end is, and how long the
pause would last if it were a hold. The two together give p_end at every later moment of the silence.

Words and sound only ever add to what the timing says, and add nothing where there are none. So the parts can be
pretrained apart, and any of them can be left out.
"""

import keras
from keras import layers, ops

from turn_models.features import teacher
from turn_models.features.steps import MOST_ACTS
from turn_models.models.branches import decisions, named
from turn_models.models.family import Blueprint, Family, Network
from turn_models.models.hold_length import KNOTS_S
from turn_models.models.short_gru import ShortGru
from turn_models.runtime.inputs.declared import AUDIO, TIMES, WORDS
from turn_models.runtime.inputs.pieces import BUCKETS, NOTHING, UNITS

SCORE_SCALE = 5.0
_EMBEDDING = 32
_PHRASE_UNITS = 96
_HIDDEN_UNITS = 96


def build(blueprint: Blueprint) -> Network:
    settings, audio = blueprint.settings, blueprint.keras_inputs(AUDIO)
    inputs = blueprint.keras_inputs(WORDS, TIMES) | audio | {"state": keras.Input((settings.units,), name="state")}
    timing, side_tasks = ops.concatenate([inputs[name] for name in blueprint.inputs.needs(TIMES)], -1), {}
    speech, hidden = (layers.Dense(_HIDDEN_UNITS, name=f"timing_to_{name}")(timing) for name in ("speech", "hidden"))
    if "pieces" in inputs:
        pieces = inputs["pieces"]
        phrases, facts = (
            Regroup()(each, pieces)
            for each in read_pieces(ops.reshape(pieces, (-1, *pieces.shape[2:])), settings.dropout)
        )
        side_tasks["completes"] = ops.flip(layers.Dense(1, kernel_initializer="zeros", name="completes")(phrases), 2)
        if settings.teacher:
            side_tasks["taught"] = ops.flip(
                layers.Dense(teacher.DIMENSIONS, kernel_initializer="zeros", name="taught")(phrases), 2
            )
        known = ops.cast(ops.not_equal(pieces[:, :, 0, :1], NOTHING), "float32")
        words = layers.Dropout(settings.dropout)(ops.concatenate([phrases[:, :, -1], facts], -1)) * known
        speech += layers.Dense(_HIDDEN_UNITS, use_bias=False, name="words_to_speech")(words)

    speech = layers.ReLU()(speech)
    state = layers.GRU(settings.units, return_sequences=True, name="dialogue")(speech, initial_state=inputs["state"])
    recent = layers.Dropout(settings.dropout)(ops.concatenate([state, speech], -1))
    hidden = layers.ReLU()(hidden + layers.Dense(_HIDDEN_UNITS, use_bias=False, name="hidden")(recent))
    outputs = decisions(hidden, blueprint, "streaming")
    outputs["hazard"] = layers.Dense(len(KNOTS_S), kernel_initializer="zeros", name="hazard")(hidden)
    side_tasks["act"] = layers.Dense(MOST_ACTS, kernel_initializer="zeros", name="act")(hidden)
    # Sound bears on the decision alone, so a step that only updates the state needs no audio.
    for name, sound in audio.items():
        outputs["end"] += _evidence(sound, name)
    trained = keras.Model(inputs, named(outputs | side_tasks, "streaming"))
    return Network(trained, {"streaming": keras.Model(inputs, outputs | {"state": state})})


def read_pieces(pieces: keras.KerasTensor, dropout: float | None) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """[batch, UNITS, width] Each unit with those before it, oldest first. Also the facts, as one vector."""
    vectors = ops.sum(layers.Embedding(BUCKETS, _EMBEDDING, name="piece_vectors")(pieces), 2)
    reader = ShortGru(_PHRASE_UNITS, name="phrases")
    return reader(layers.Dropout(dropout)(vectors[:, :UNITS])), layers.Flatten()(vectors[:, UNITS:])


def _evidence(sound: keras.KerasTensor, name: str) -> keras.KerasTensor:
    """What an encoder adds to the logit: its own score, and whatever its features have been found to tell.

    The scales let a few minutes of data move the weight of the score, while the many features need more.
    """
    score = layers.Dense(1, use_bias=False, kernel_initializer="zeros", name=f"{name}_score")(
        SCORE_SCALE * sound[..., :1]
    )
    features = layers.Dropout(0.2)(sound[..., 1:]) * (4 / (sound.shape[-1] - 1) ** 0.5)
    return score + layers.Dense(1, use_bias=False, kernel_initializer="zeros", name=f"{name}_features")(features)


@keras.saving.register_keras_serializable("turn_models")
class Regroup(keras.Layer):
    """[batch * steps, ...] -> [batch, steps, ...], with the sizes of a second tensor."""

    def call(self, flat: keras.KerasTensor, like: keras.KerasTensor) -> keras.KerasTensor:
        return ops.reshape(flat, (*ops.shape(like)[:2], *flat.shape[1:]))

    def compute_output_spec(self, flat: keras.KerasTensor, like: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((*like.shape[:2], *flat.shape[1:]), flat.dtype)


FAMILY = Family(
    build,
    reads=("both", "text", "audio", "timing"),
    defaults={
        "units": 64,
        "dropout": 0.2,
        "speech_encoder": "small",
        "window_ms": 2200,
        "sample_rate": 8000,
        "optimizer": "adamw",
        "learning_rate": 0.005,
        "batch_size": 768,
        "averaging": 0.98,
        "keep": "loss",
        "patience": 4,
    },
    inputs=("sound", "whisper", "pieces", "timing"),
    ignores=("layers", "features", "sample_rate", "spec_augment", "max_words", "text_corpus", "word_vectors"),
    max_tokens=UNITS,
    carries_state=True,
)
