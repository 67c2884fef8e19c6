"""The stacked LSTMs that the papers' models are made of."""

from dataclasses import dataclass

import keras
from keras import layers

from turn_models.corpus.intentions import INTENTIONS
from turn_models.models.family import Blueprint, Network
from turn_models.runtime.inputs.declared import AUDIO, PADDING

LALA_DEFAULTS = {"layers": 3, "units": 128, "dropout": 0.2, "window_ms": 500, "keep": "macro_f1", "patience": 10}


@dataclass(frozen=True)
class Branch:
    inputs: dict[str, keras.KerasTensor]
    state: keras.KerasTensor


def acoustic_branch(blueprint: Blueprint) -> Branch:
    inputs = blueprint.keras_inputs(AUDIO)
    if inputs["frames"].shape[1] is None:
        inputs["frame_mask"] = keras.Input((None,), dtype="bool", name="frame_mask")
    mean, variance = blueprint.frame_statistics
    frames = layers.Normalization(mean=mean, variance=variance, name="frame_statistics")(inputs["frames"])
    return Branch(inputs, _final_state(frames, inputs.get("frame_mask"), blueprint, "acoustic"))


def linguistic_branch(blueprint: Blueprint) -> Branch:
    assert blueprint.vectors is not None
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    embedding = layers.Embedding(*blueprint.vectors.shape, trainable=False, name="words")
    vectors = embedding(tokens)
    embedding.set_weights([blueprint.vectors])
    return Branch(
        {"tokens": tokens}, _final_state(vectors, keras.ops.not_equal(tokens, PADDING), blueprint, "linguistic")
    )


def decisions(state: keras.KerasTensor, blueprint: Blueprint, name: str) -> dict[str, keras.KerasTensor]:
    outputs = {"end": layers.Dense(1, name=f"{name}_end")(state)}
    if blueprint.settings.intention_weight:
        outputs["intention"] = layers.Dense(len(INTENTIONS), name=f"{name}_intention")(state)
    return outputs


def named(outputs: dict[str, keras.KerasTensor], head: str) -> dict[str, keras.KerasTensor]:
    return {f"{kind}/{head}": logits for kind, logits in outputs.items()}


def single(branch: Branch, blueprint: Blueprint, name: str) -> Network:
    outputs = decisions(branch.state, blueprint, name)
    return Network(keras.Model(branch.inputs, named(outputs, name)), {name: keras.Model(branch.inputs, outputs)})


def _final_state(
    sequence: keras.KerasTensor, mask: keras.KerasTensor | None, blueprint: Blueprint, name: str
) -> keras.KerasTensor:
    settings = blueprint.settings
    assert settings.layers
    for depth in range(1, settings.layers + 1):
        # Keras loses an implicit mask after the first layer. Dropout stays outside the cell, which keeps cuDNN usable.
        lstm = layers.LSTM(settings.units, return_sequences=depth < settings.layers, name=f"{name}_lstm{depth}")
        sequence = layers.Dropout(settings.dropout)(lstm(sequence, mask=mask))
    return sequence
