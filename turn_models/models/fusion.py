"""Lala's fusion model: one hidden layer over the final states of the acoustic and the linguistic model."""

import keras
from keras import layers

from turn_models.models.branches import LALA_DEFAULTS, acoustic_branch, decisions, linguistic_branch, named
from turn_models.models.family import Blueprint, Family, Network

HIDDEN_UNITS = 256


def build(blueprint: Blueprint) -> Network:
    branches = {"acoustic": acoustic_branch(blueprint), "linguistic": linguistic_branch(blueprint)}
    inputs = branches["acoustic"].inputs | branches["linguistic"].inputs
    # No gradient flows back, so each branch is the very model that it would be alone.
    states = keras.ops.stop_gradient(layers.Concatenate()([branch.state for branch in branches.values()]))

    stored = keras.Input(states.shape[1:], name="states")
    initializer = "he_normal" if blueprint.settings.initializer == "he" else keras.initializers.TruncatedNormal(0, 1)
    hidden = layers.Dense(HIDDEN_UNITS, "relu", kernel_initializer=initializer, name="fusion_hidden")(stored)
    hidden = layers.Dropout(blueprint.settings.dropout)(hidden)
    top = keras.Model({"states": stored}, decisions(hidden, blueprint, "fusion"), name="fusion_top")

    outputs = top({"states": states})
    heads, trained = {"fusion": keras.Model(inputs, outputs)}, named(outputs, "fusion")
    for name, branch in branches.items():
        outputs = decisions(branch.state, blueprint, name)
        heads[name] = keras.Model(branch.inputs, outputs)
        trained |= named(outputs, name)
    return Network(keras.Model(inputs, trained), heads, (keras.Model(inputs, {"states": states}), top))


FAMILY = Family(build, reads=("both",), defaults=LALA_DEFAULTS)
