"""tf.data pipelines. A pass depends on its seed alone, so that a resumed run sees what an unbroken one would."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from turn_models.features.front_end import spec_augment_masks
from turn_models.features.heard import Condition
from turn_models.features.steps import CONDITIONS, Steps
from turn_models.runtime.inputs.declared import FIRST_UNKNOWN, FIRST_WORD, UNKNOWN_BUCKETS, WORDS

Batch = dict[str, np.ndarray]
Tensors = dict[str, tf.Tensor]

CROP_STEPS = 48  # a couple of minutes of dialogue
_FEWEST_BATCHES = 8  # an epoch of a small corpus goes over it several times
_FEWEST_LANES = 4
_BUCKET_BATCHES = 32
_WORD_DROPOUT = 0.1
_untranslated = tf.autograph.experimental.do_not_convert  # AutoGraph would spend a second on finding no loops
_SHARES = {
    Condition.NORMAL: 0.66,
    Condition.LATE_WORDS: 0.1,
    Condition.NO_RECOGNIZER: 0.04,
    Condition.SILENT_ROBOT: 0.08,
    Condition.NEITHER: 0.06,
    Condition.NO_WORDS: 0.06,
}


@dataclass(frozen=True)
class Feed:
    """Deals a table's rows out in batches: single pauses, or stretches of dialogue for a model with state."""

    steps: Steps
    batch_size: int
    balance: bool = False
    augment: bool = False
    held_out: np.ndarray | None = None  # [rows] those that are left out

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.steps)) if self.held_out is None else np.flatnonzero(~self.held_out)

    def dataset(
        self, seeds: tf.data.Dataset, shard: Callable[[tf.Tensor], tf.data.Dataset] | None = None
    ) -> tf.data.Dataset:
        """A pass for the first of the int64 `seeds`. `shard` turns a batch's rows into those of each local device."""
        count, deal = self._crops() if self.steps.spec.carries_state else self._pauses()

        @_untranslated
        def one_pass(seed: tf.Tensor) -> tf.data.Dataset:
            rows = deal(seed).flat_map(shard) if shard else deal(seed)
            return rows.enumerate(1).map(
                _untranslated(lambda n, rows: self._augmented(self.steps.batch(rows), seed, n))
            )

        batches = seeds.take(1).flat_map(one_pass)
        options = tf.data.Options()  # an epoch can be over before tuning or rewriting would pay
        options.autotune.enabled = options.experimental_optimization.apply_default_optimizations = False
        batches = batches if shard else batches.apply(tf.data.experimental.assert_cardinality(count))
        return batches.prefetch(4).with_options(options)

    def __len__(self) -> int:
        """The batches in a pass."""
        return (self._crops() if self.steps.spec.carries_state else self._pauses())[0]

    def _pauses(self) -> tuple[int, Callable[[tf.Tensor], tf.data.Dataset]]:
        rows = self.rows
        is_end = self.steps.targets["is_end"][rows] == 1
        classes = [rows[is_end], rows[~is_end]] if self.balance else [rows]
        each = min(map(len, classes))
        count = math.ceil(each * len(classes) / self.batch_size)
        size = math.ceil(each * len(classes) / count)

        @_untranslated
        def by_length(bucket: tf.Tensor) -> tf.data.Dataset:
            """Rows of about one length share a batch, so that little time goes on padding."""
            order = tf.argsort(tf.gather(self.steps.lengths, bucket), stable=True)
            return tf.data.Dataset.from_tensor_slices(tf.gather(bucket, order)).batch(size)

        def deal(seed: tf.Tensor) -> tf.data.Dataset:
            drawn = [tf.random.experimental.stateless_shuffle(rows, [seed, 0])[:each] for rows in classes]
            shuffled = tf.data.Dataset.from_tensor_slices(tf.reshape(tf.stack(drawn, 1), [-1]))
            batches = shuffled.batch(_BUCKET_BATCHES * size).flat_map(by_length)
            return batches.shuffle(count, 1, reshuffle_each_iteration=False)  # or lengths would rise in each bucket

        return math.ceil(each * len(classes) / size), deal

    def _crops(self) -> tuple[int, Callable[[tf.Tensor], tf.data.Dataset]]:
        """Each starts from an empty state, anywhere in a dialogue, under one of the conditions."""
        rows = self.rows[self.steps.settled[self.rows]]
        conditions = self.steps.targets["condition"][rows]
        rows, sizes = rows[np.argsort(conditions, kind="stable")], np.bincount(conditions, minlength=len(CONDITIONS))
        shares = np.where(sizes, [_SHARES[each] for each in CONDITIONS], 0)
        stretches = sizes[CONDITIONS.index(Condition.NORMAL)] // CROP_STEPS
        lanes = max(1, min(self.batch_size // CROP_STEPS, max(_FEWEST_LANES, stretches // _FEWEST_BATCHES)))
        count = int(max(_FEWEST_BATCHES, stretches // lanes))

        def deal(seed: tf.Tensor) -> tf.data.Dataset:
            draws = tf.random.stateless_uniform([2, count * lanes], [seed, 0], dtype=tf.float64)
            chosen = tf.searchsorted(np.cumsum(shares) / shares.sum(), draws[0], "right")
            first, size = (tf.gather(values, chosen)[:, None] for values in (np.cumsum(sizes) - sizes, sizes))
            offsets = tf.cast(draws[1, :, None] * 2**40, tf.int64) + np.arange(CROP_STEPS)
            return tf.data.Dataset.from_tensor_slices(tf.gather(rows, first + offsets % size)).batch(lanes)

        return count, deal

    def _augmented(self, batch: Tensors, seed: tf.Tensor, number: tf.Tensor) -> Tensors:
        for store in self.steps.audio if self.augment else ():
            name, shape = store.front_end.name, store.front_end.shape
            batch[name] = _masked(batch[name], spec_augment_masks(shape[0] or 100, shape[-1]), [seed, number])
        for name in self.steps.spec.needs(WORDS) if self.steps.spec.carries_state else ():
            batch[name] = _misheard(batch[name], [seed, number])
        return batch


def _masked(frames: tf.Tensor, masks: np.ndarray, seed: list[tf.Tensor]) -> tf.Tensor:
    picks = tf.random.stateless_uniform(tf.shape(frames)[:-2], seed, 0, len(masks), tf.int32)
    kept = tf.gather(tf.gather(masks, picks), tf.range(tf.shape(frames)[-2]) % masks.shape[1], axis=-2)
    return tf.ensure_shape(tf.where(kept, frames, tf.reduce_mean(frames, (-2, -1), keepdims=True)), frames.shape)


def _misheard(ids: tf.Tensor, seed: list[tf.Tensor]) -> tf.Tensor:
    """A recognizer gets some words wrong."""
    draws = tf.random.stateless_uniform(tf.shape(ids), seed) / _WORD_DROPOUT
    unknown = FIRST_UNKNOWN + tf.cast(draws * UNKNOWN_BUCKETS, ids.dtype)
    return tf.ensure_shape(tf.where((ids >= FIRST_WORD) & (draws < 1), unknown, ids), ids.shape)
