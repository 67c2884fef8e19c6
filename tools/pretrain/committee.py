"""Several readers that are trained in different ways, and one that learns the mean of their answers.

Each makes its own mistakes on talk that it has never met, so their mean carries over better than any of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from turn_models.features.pipelines import Feed, Tensors
from turn_models.features.steps import UNKNOWN, Steps
from turn_models.models import streaming
from turn_models.training.board import Board
from turn_models.training.fit import Trainer
from turn_models.training.learners import inherit
from turn_models.training.losses import Losses
from turn_models.training.plan import blueprint_of
from turn_models.training.predict import Predictor
from turn_models.training.settings import TrainSettings

_BATCH = 1536
_MEMBER_EPOCHS, _PUPIL_EPOCHS = 4, 5
_FROZEN = (("piece_vectors",), (), ("piece_vectors", "phrases"))  # layers that keep what text alone taught them
_ANSWERS = {"end": 0.25, "hazard": 1.0}  # and their weights in the pupil's loss


@dataclass(frozen=True)
class Diet:
    """What some of the members learn from. Each is a mask over the rows."""

    rows: np.ndarray
    hold_lengths: np.ndarray


@dataclass(frozen=True)
class Committee:
    settings: TrainSettings
    steps: Steps
    validation: Steps
    folder: Path  # for checkpoints

    def pupil(self, starts: Sequence[keras.Model], diets: Sequence[Diet]) -> Predictor:
        """Each member first inherits the layers of `starts`."""
        recipes = [(diet, frozen) for diet in diets for frozen in _FROZEN]
        members = [self._member(number, starts, *recipe) for number, recipe in enumerate(recipes)]
        answers = [member(self.steps, settled_only=True) for member in members]
        means = {f"mean_{name}": np.mean([each[name] for each in answers], 0) for name in _ANSWERS}

        settings = replace(self.settings, dropout=0.05, learning_rate=0.003, halve_rate=False)
        model = streaming.build(blueprint_of(settings, [])).heads["streaming"]
        inherit(model, members[0].model)
        trainer = Trainer(model, {"streaming": model}, _Imitation.of(settings, self.steps), settings)
        feed = Feed(replace(self.steps, targets=self.steps.targets | means), _BATCH)
        trainer.fit(feed, self.validation, self.folder / "pupil.npz", Board(self.folder / "pupil"), _PUPIL_EPOCHS)
        return trainer.best("streaming")

    def _member(self, number: int, starts: Sequence[keras.Model], diet: Diet, frozen: Sequence[str]) -> Predictor:
        keras.utils.set_random_seed(number)
        settings, network = replace(self.settings, seed=number), streaming.build(blueprint_of(self.settings, []))
        for start in starts:
            inherit(network.trained, start)
        for name in frozen:
            network.trained.get_layer(name).trainable = False
        gaps_s = np.where(diet.hold_lengths, self.steps.targets["gap_s"], UNKNOWN)
        feed = Feed(replace(self.steps, targets=self.steps.targets | {"gap_s": gaps_s}), _BATCH, held_out=~diet.rows)
        trainer = Trainer(network.trained, network.heads, Losses.of(settings, self.steps), settings)
        place = self.folder / f"member{number}"
        trainer.fit(feed, self.validation, place.with_suffix(".npz"), Board(place), _MEMBER_EPOCHS)
        return trainer.best("streaming")


class _Imitation(Losses):
    def __call__(self, outputs: Tensors, batch: Tensors) -> Tensors:
        if "mean_end" not in batch:  # validation goes by the true labels
            return super().__call__(outputs, batch)
        at_pause = batch["is_end"] != UNKNOWN
        return {
            name: weight * tf.reduce_mean(tf.boolean_mask(outputs[name] - batch[f"mean_{name}"], at_pause) ** 2)
            for name, weight in _ANSWERS.items()
        }
