"""tf.data pipelines. An epoch depends on its seed alone, so that a resumed run sees what an unbroken one would."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from turn_models.features.front_end import spec_augment_masks
from turn_models.features.speech import Condition
from turn_models.features.steps import Steps
from turn_models.runtime.inputs.spec import FIRST_UNKNOWN, FIRST_WORD, PADDING, UNKNOWN_BUCKETS

Batch = dict[str, np.ndarray]

CROP_STEPS = 48  # a couple of minutes of dialogue
_FEWEST_BATCHES = 8  # an epoch of a small corpus goes over it several times
_FEWEST_LANES = 4
_BUCKET_BATCHES = 32
_WORD_DROPOUT = 0.1
_SHARES = {
    Condition.NORMAL: 0.7,
    Condition.LATE_WORDS: 0.1,
    Condition.NO_RECOGNIZER: 0.06,
    Condition.SILENT_ROBOT: 0.08,
    Condition.NEITHER: 0.06,
}


@dataclass(frozen=True)
class Feed:
    """Deals a table's rows out in batches: single pauses, or stretches of dialogue for a model with state."""

    steps: Steps
    batch_size: int
    carries_state: bool
    balance: bool = False
    augment: bool = False
    usable: np.ndarray | None = None  # [rows] the rest are held out

    def without(self, held_out: np.ndarray) -> "Feed":
        return replace(self, usable=~held_out)

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        """The rows of each batch of an epoch."""
        usable = np.ones(len(self.steps), bool) if self.usable is None else self.usable
        return self._crops(usable, random) if self.carries_state else self._pauses(usable, random)

    def dataset(self, plan: list[np.ndarray], seed: int) -> tf.data.Dataset:
        """For one pass."""
        store = self.steps.store
        masks = spec_augment_masks(store.spec.frames or 100, store.spec.width) if self.augment and store else None

        def batches() -> Iterator[Batch]:
            random = np.random.default_rng(seed)
            for rows in plan:
                batch = self.steps.batch(rows)
                if masks is not None:
                    batch["frames"] = _masked(batch["frames"], masks[random.integers(len(masks), size=rows.shape)])
                yield _drop_words(batch, random) if self.carries_state else trim(batch)

        signature, coming = self._signature(), batches()

        def fetch(_: tf.Tensor) -> dict[str, tf.Tensor]:
            types = [spec.dtype for spec in signature.values()]
            values = tf.numpy_function(lambda: list(map(next(coming).get, signature)), [], types)
            return {
                name: tf.ensure_shape(each, signature[name].shape) for name, each in zip(signature, values, strict=True)
            }

        # from_generator makes malloc hand back every large block, so that training spends its time on page faults.
        options = tf.data.Options()
        options.autotune.enabled = False
        untraced = tf.autograph.experimental.do_not_convert(fetch)
        return tf.data.Dataset.range(len(plan)).map(untraced).prefetch(4).with_options(options)

    def _signature(self) -> dict[str, tf.TensorSpec]:
        lead, store = 2 if self.carries_state else 1, self.steps.store
        ragged = {"tokens", "frame_mask", *(["frames"] if store and not store.spec.frames else [])}
        signature = {}
        for name, values in self.steps.batch(np.zeros([1] * lead, int)).items():
            unknown = 2 if name in ragged else lead
            signature[name] = tf.TensorSpec([None] * unknown + list(values.shape[unknown:]), tf.as_dtype(values.dtype))
        return signature

    def _pauses(self, usable: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        rows = random.permutation(np.flatnonzero(usable))
        if self.balance:
            is_end = self.steps.targets["is_end"][rows] == 1
            each = min(is_end.sum(), (~is_end).sum())
            rows = random.permutation(np.concatenate([rows[is_end][:each], rows[~is_end][:each]]))
        plan = []
        # Rows of about one length share a batch, so that little time goes on padding.
        for bucket in in_batches(rows, _BUCKET_BATCHES * self.batch_size):
            plan += in_batches(by_length(self.steps, bucket), self.batch_size)
        return [plan[number] for number in random.permutation(len(plan))]

    def _crops(self, usable: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        """Each starts from an empty state, anywhere in a dialogue, under one of the conditions."""
        condition = self.steps.targets["condition"]
        tapes = {
            each: np.flatnonzero(usable & self.steps.settled & (condition == n)) for n, each in enumerate(Condition)
        }
        tapes = {each: rows for each, rows in tapes.items() if len(rows)}
        shares = np.array([_SHARES[each] for each in tapes])
        stretches = len(tapes[Condition.NORMAL]) // CROP_STEPS
        lanes = max(1, min(self.batch_size // CROP_STEPS, max(_FEWEST_LANES, stretches // _FEWEST_BATCHES)))
        count = max(_FEWEST_BATCHES, stretches // lanes)
        listed = list(tapes.values())
        crops = [
            listed[number].take(random.integers(len(listed[number])) + np.arange(CROP_STEPS), mode="wrap")
            for number in random.choice(len(listed), count * lanes, p=shares / shares.sum())
        ]
        return list(np.reshape(crops, (count, lanes, CROP_STEPS)))


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(rows, max(1, -(-len(rows) // size)))


def by_length(steps: Steps, rows: np.ndarray) -> np.ndarray:
    if steps.store and not steps.store.spec.frames:
        lengths = np.array([steps.store.spec.length(pause) for row in rows if (pause := steps.pauses[row])])
    elif "tokens" in steps.inputs:
        lengths = np.count_nonzero(steps.inputs["tokens"][rows], axis=1)
    else:
        return rows
    return rows[np.argsort(lengths, kind="stable")]


def trim(batch: Batch) -> Batch:
    """Without the token positions that are padding in every row."""
    if "tokens" in batch:
        batch["tokens"] = batch["tokens"][:, : (batch["tokens"] != PADDING).any(0).sum()]
    return batch


def _masked(frames: np.ndarray, masks: np.ndarray) -> np.ndarray:
    kept = masks.take(np.arange(frames.shape[-2]), axis=-2, mode="wrap")
    return np.where(kept, frames, frames.mean((-2, -1), keepdims=True))


def _drop_words(batch: Batch, random: np.random.Generator) -> Batch:
    """A recognizer gets some words wrong."""
    if "tokens" in batch:
        tokens = batch["tokens"]
        wrong = (tokens >= FIRST_WORD) & (random.random(tokens.shape) < _WORD_DROPOUT)
        tokens[wrong] = FIRST_UNKNOWN + random.integers(UNKNOWN_BUCKETS, size=wrong.sum())
    return batch
