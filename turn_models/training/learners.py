"""The ways in which a network is fitted: all at once, in two stages, or by its family's own method."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import keras
import numpy as np

from turn_models.features.pipelines import Batch, Feed
from turn_models.features.steps import Steps
from turn_models.models.branches import named
from turn_models.models.family import Blueprint, Network, family_of
from turn_models.runtime.errors import InputError
from turn_models.training.board import Board
from turn_models.training.cluster import cluster
from turn_models.training.fit import History, Trainer
from turn_models.training.losses import Losses
from turn_models.training.plan import has_own_network
from turn_models.training.predict import Predictor
from turn_models.training.run import Head, Run
from turn_models.training.settings import LEAST_RATE, TrainSettings

_FINE_TUNING_RATE = 0.5  # of the learning rate
_HALFWAY_PAUSES = 170


class Learner(Protocol):
    def fit(self, feed: Feed, validation: Steps, checkpoint: Path, board: Board, epochs: int) -> History: ...

    def best(self, name: str) -> Predictor: ...


def learner_of(
    settings: TrainSettings, blueprint: Blueprint, train: Steps, source: Run | None, start: Head | None
) -> Learner:
    """`start` is the ready-made model, or those of its parts that fit."""
    family = family_of(settings.model)
    if fit := family.fit:
        return _Direct(lambda steps: fit(blueprint, steps, settings.seed))
    assert family.build
    keras.utils.set_random_seed(settings.seed)
    with cluster().strategy.scope():
        network = _as_it_stands(source.heads[0]) if source and has_own_network(source) else family.build(blueprint)
    if start:
        inherit(network.trained, start.model)
    for head in reversed(source.heads if source else ()):
        inherit(network.heads[head.name], head.model)
    losses = Losses.of(settings, train)
    if settings.starts_ready_made or (source and settings.speech_encoder):
        assert settings.learning_rate
        gentler = replace(settings, learning_rate=max(_FINE_TUNING_RATE * settings.learning_rate, LEAST_RATE))
        return Trainer(network.trained, network.heads, losses, gentler, _supported_share(train))
    if network.stages and settings.fusion == "staged":
        return _Staged(network, losses, settings)
    return Trainer(network.trained, network.heads, losses, settings)


def _supported_share(train: Steps) -> float:
    """Little data is soon learned by heart. Only part of the way there, a model still knows what it knew."""
    is_end = np.array([pause.is_end for pause in set(train.pauses) if pause])
    worth = 4 * is_end.var() * len(is_end)  # in pauses that are half ends and half holds
    return float(worth / (worth + _HALFWAY_PAUSES))


class _Staged:
    """The branches first, and then the layers above them on the branches' stored states."""

    def __init__(self, network: Network, losses: Losses, settings: TrainSettings) -> None:
        assert network.stages
        self._name, *others = network.heads
        outputs = {name: each for name, each in network.trained.output.items() if name.partition("/")[2] in others}
        branches = keras.Model(network.trained.input, outputs)
        self._lower = Trainer(branches, {name: network.heads[name] for name in others}, losses, settings)
        self._upper = Trainer(network.stages[1], {self._name: network.stages[1]}, losses, settings)
        self._states, self._whole = Predictor(network.stages[0]), Predictor(network.heads[self._name])

    def fit(self, feed: Feed, validation: Steps, checkpoint: Path, board: Board, epochs: int) -> History:
        lower = self._lower.fit(feed, validation, checkpoint, board, epochs)
        for name in lower.merits:
            self._lower.best(name)
        train, validation = (replace(steps, inputs=self._states(steps), audio=()) for steps in (feed.steps, validation))
        second = checkpoint.with_stem(f"{checkpoint.stem}-upper")
        upper = self._upper.fit(replace(feed, steps=train), validation, second, board, epochs)
        return History(lower.figures + upper.figures, upper.merits | lower.merits)

    def best(self, name: str) -> Predictor:
        if name != self._name:
            return self._lower.best(name)
        self._upper.best(name)
        return self._whole


class _Direct:
    def __init__(self, fit: Callable[[Steps], Network]) -> None:
        self._fit = fit

    def fit(self, feed: Feed, validation: Steps, checkpoint: Path, board: Board, epochs: int) -> History:
        rows = feed.rows

        def taken(arrays: Batch) -> Batch:
            return {name: values[rows] for name, values in arrays.items()}

        self._network = self._fit(
            replace(feed.steps, inputs=taken(feed.steps.inputs), targets=taken(feed.steps.targets))
        )
        return History([], {name: [0.0] for name in self._network.heads})

    def best(self, name: str) -> Predictor:
        return Predictor(self._network.heads[name])


def inherit(model: keras.Model, source: keras.Model) -> None:
    """Takes the weights layer by layer. New words, and an input that the source did not read, start fresh."""
    layers = {layer.name: layer for layer in model.layers}
    for old in (layer for layer in source.layers if layer.weights and layer.name in layers):
        weights = layers[old.name].get_weights()
        for fresh, learned in zip(weights, old.get_weights(), strict=True):
            if fresh.shape[1:] != learned.shape[1:]:
                raise InputError(f"--init_from names a run whose {old.name} layer has another size. Use its flags.")
            fresh[: len(learned)] = learned[: len(fresh)]
        layers[old.name].set_weights(weights)


def _as_it_stands(head: Head) -> Network:
    model = keras.Model.from_config(head.model.get_config())
    outputs = {name: output for name, output in model.output.items() if name != "state"}
    return Network(keras.Model(model.input, named(outputs, head.name)), {head.name: model})
