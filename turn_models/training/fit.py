"""Gradient descent, an epoch at a time, in a way that can be stopped and taken up again."""

import json
import logging
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from turn_models import files
from turn_models.features.pipelines import Feed, Tensors
from turn_models.features.steps import Steps
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.training.board import Board
from turn_models.training.cluster import cluster
from turn_models.training.losses import Losses
from turn_models.training.predict import Predictor, feed_of
from turn_models.training.settings import TrainSettings
from turn_models.training.validation import NO_RECALL, merit, validate

_log = logging.getLogger(__name__)


@dataclass
class History:
    """Each list has an entry for every epoch so far."""

    figures: list[dict[str, float]] = field(default_factory=list)
    merits: dict[str, list[float]] = field(default_factory=dict)  # by head; the highest is kept

    def best_epoch(self, head: str) -> int:
        return 1 + int(np.argmax(self.merits[head]))

    def stale_epochs(self) -> int:
        return len(self.figures) - max(map(self.best_epoch, self.merits), default=0)


class Trainer:
    """Trains `model`, and leaves each head with the weights of its own best epoch. It can fit more than once.

    The weights that are judged and kept lie only `share` of the way from where they started to where training got.
    """

    def __init__(
        self, model: keras.Model, heads: dict[str, keras.Model], losses: Losses, settings: Any, share: float = 1.0
    ) -> None:
        self._model, self._heads, self._losses = model, heads, losses
        self._start, self._share = _values(model.trainable_variables), share
        self._settings: Any = settings
        self._cluster = cluster()
        self._predictors = {name: Predictor(head) for name, head in heads.items()}
        with self._cluster.strategy.scope():
            self._optimizer = _optimizer(settings)
            self._optimizer.build(model.trainable_variables)
        # They include the dropout's random state, which a resumed run needs too.
        self._variables = [*model.variables, *self._optimizer.variables]
        self._initial = _values(self._variables)
        self._step: Any = None
        self._seed = tf.Variable(0, dtype=tf.int64)  # of the current epoch's batches
        self._best: dict[str, list[np.ndarray]] = {}

    def fit(self, feed: Feed, validation: Steps, checkpoint: Path, board: Board, epochs: int) -> History:
        settings, weights = self._settings, self._model.trainable_variables
        history, saved = _restore(checkpoint)
        if self._cluster.mean([len(history.figures)])[0] != len(history.figures):
            raise InputError("The machines see different checkpoints. To resume, give them all one shared --run_dir.")
        _assign(self._variables, saved.pop("variables", self._initial))
        average = saved.pop("average", _values(weights))
        if history.figures:
            _log.info("Carrying on after epoch %d.", len(history.figures))

        seeds = tf.data.Dataset.range(1).map(tf.autograph.experimental.do_not_convert(lambda _: self._seed + 0))
        batches = feed.dataset(seeds, self._cluster.shard)
        if self._cluster.shard:
            batches = self._cluster.strategy.distribute_datasets_from_function(lambda _, local=batches: local)

        while len(history.figures) < epochs and not 0 < settings.patience <= history.stale_epochs():
            epoch, started_s = len(history.figures) + 1, time.monotonic()
            figures = self._epoch(batches, len(feed), epoch, epochs, average)
            variables = _values(self._variables)
            reached = zip(self._start, average if settings.averaging else _values(weights), strict=True)
            _assign(weights, [(1 - self._share) * start + self._share * now for start, now in reached])
            for name, head in self._heads.items():
                outputs = self._predictors[name](validation, settled_only=True)
                scores = validate(outputs, validation, self._losses, settings.target_cut_in)
                figures |= {f"validation_{figure}/{name}": value for figure, value in scores.items()}
                history.merits.setdefault(name, []).extend(self._cluster.mean([merit(scores, settings.keep)]))
                if history.best_epoch(name) == epoch:
                    saved[f"best {name}"] = _values(head.weights)
            _assign(self._variables, variables)
            merits = next(iter(history.merits.values()))
            if settings.halve_rate and epoch > 1 and merits[-1] <= merits[-2]:
                self._optimizer.learning_rate.assign(self._optimizer.learning_rate / 2)
            history.figures.append(figures | {"seconds": time.monotonic() - started_s})
            board.epoch(history.figures[-1], epoch)
            if self._cluster.is_chief:
                _save(checkpoint, history, saved | {"variables": _values(self._variables), "average": average})
            if board.shown:
                _log.info(_summary(history, epochs))
        if board.shown and settings.keep == "precision" and max(next(iter(history.merits.values()))) <= 0:
            _log.warning(NO_RECALL)
        self._best = {name: saved[f"best {name}"] for name in self._heads}
        return history

    def best(self, name: str) -> Predictor:
        """The head at its best epoch. Heads share layers, so this holds until the next call."""
        _assign(self._heads[name].weights, self._best[name])
        return self._predictors[name]

    def _epoch(self, dataset: Any, count: int, epoch: int, epochs: int, average: list[np.ndarray]) -> dict[str, float]:
        self._seed.assign(np.random.default_rng([self._settings.seed, epoch]).integers(1, 2**31))
        batches, weights = iter(dataset), self._model.trainable_variables
        totals: dict[str, float] = defaultdict(float)
        for number in progress(range(count), f"Epoch {epoch} of at most {epochs}"):
            started_s = time.monotonic()
            batch = next(batches)
            totals["input_wait_s"] += time.monotonic() - started_s
            for name, loss in self._traced(batches.element_spec)(batch).items():
                totals[f"train_loss_{name}"] += float(loss) / count
            if self._settings.averaging:
                done = (epoch - 1) * count + number
                decay = min(self._settings.averaging, (1 + done) / (4 + done))
                for mean, weight in zip(average, weights, strict=True):
                    mean += (1 - decay) * (weight.value.numpy() - mean)
        if not np.isfinite(sum(totals.values())):
            raise InputError(f"The loss is no longer a number in epoch {epoch}. Lower --learning_rate.")
        return {**totals, "learning_rate": float(self._optimizer.learning_rate.numpy())}

    def _traced(self, signature: Any) -> Callable[[Any], Tensors]:
        if self._step is None:
            self._step = tf.function(self._distributed_step, [signature], autograph=False)
        return self._step

    def _distributed_step(self, batch: Any) -> Tensors:
        strategy = self._cluster.strategy

        def step(batch: Tensors) -> Tensors:
            with tf.GradientTape() as tape:
                losses = self._losses(self._model(feed_of(self._model, batch), training=True), batch)
                total = tf.add_n(list(losses.values())) / strategy.num_replicas_in_sync
            weights = self._model.trainable_variables
            gradients = tape.gradient(total, weights, unconnected_gradients="zero")
            self._optimizer.apply(clipped_share(gradients, self._settings.optimizer), weights)
            return losses

        return {name: strategy.reduce("MEAN", loss, None) for name, loss in strategy.run(step, (batch,)).items()}


def clipped_share(gradients: list[Any], optimizer: str) -> list[tf.Tensor]:
    """Keras would clip each device's gradients before it sums them. These are equal shares of the clipped sum."""
    context = tf.distribute.get_replica_context()
    summed = context.all_reduce("SUM", list(map(tf.convert_to_tensor, gradients)))
    clipped = (
        tf.clip_by_global_norm(summed, 1.0)[0] if optimizer == "adamw" else [tf.clip_by_norm(g, 5.0) for g in summed]
    )
    return [each / context.num_replicas_in_sync for each in clipped] if context.num_replicas_in_sync > 1 else clipped


def _optimizer(settings: TrainSettings) -> keras.Optimizer:
    if settings.optimizer == "adamw":
        return keras.optimizers.AdamW(settings.learning_rate, weight_decay=0.01)
    kind = keras.optimizers.RMSprop if settings.optimizer == "rmsprop" else keras.optimizers.Adam
    return kind(settings.learning_rate)


def _summary(history: History, epochs: int) -> str:
    """A line for each head."""
    epoch, last = len(history.figures), history.figures[-1]
    left = tqdm.format_interval((epochs - epoch) * min(each["seconds"] for each in history.figures[-3:]))
    lines = [
        f"Epoch {epoch:>2}  {f'{head:<11}' if len(history.merits) > 1 else ''}"
        f"validation loss {last[f'validation_loss/{head}']:.3f}, macro F1 {last[f'validation_macro_f1/{head}']:.2f}, "
        f"AUC {last[f'validation_auc/{head}']:.2f}  {'* best yet' if history.best_epoch(head) == epoch else '':<10}"
        for head in history.merits
    ]
    return "\n".join([f"{lines[0]}  up to {left} left", *map(str.rstrip, lines[1:])])


def _values(variables: list[keras.Variable]) -> list[np.ndarray]:
    return [np.array(variable.numpy()) for variable in variables]


def _assign(variables: list[keras.Variable], values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _save(path: Path, history: History, groups: dict[str, list[np.ndarray]]) -> None:
    arrays: dict[str, Any] = {f"{name}/{n}": each for name, group in groups.items() for n, each in enumerate(group)}
    with files.atomic(path) as scratch:
        np.savez(scratch, history=json.dumps(asdict(history)), **arrays)


def _restore(path: Path) -> tuple[History, dict[str, list[np.ndarray]]]:
    groups: dict[str, list[np.ndarray]] = defaultdict(list)
    if not path.exists():
        return History(), {}
    try:
        with np.load(path) as arrays:
            for key in arrays.files:
                if "/" in key:
                    groups[key.partition("/")[0]].append(arrays[key])
            return History(**json.loads(str(arrays["history"]))), dict(groups)
    except (zipfile.BadZipFile, ValueError, EOFError, KeyError):
        _log.warning("%s is damaged, so this part of training starts again.", path)
        return History(), {}
