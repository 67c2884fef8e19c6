"""One machine, several GPUs or several machines. The training loop is the same for all."""

import json
import os
from collections.abc import Callable
from functools import cache

import tensorflow as tf

from turn_models.runtime.errors import InputError
from turn_models.runtime.quiet import native_silence


class Cluster:
    def __init__(self) -> None:
        self.workers, self.index = _place(os.environ.get("TF_CONFIG") or "{}")
        if self.workers > 1:
            with native_silence():
                self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        elif len(tf.config.list_physical_devices("GPU")) > 1:
            self.strategy = tf.distribute.MirroredStrategy()
        else:
            self.strategy = tf.distribute.get_strategy()

    @property
    def is_chief(self) -> bool:
        """Only the chief writes."""
        return self.index == 0

    @property
    def shard(self) -> Callable[[tf.Tensor], tf.data.Dataset] | None:
        """Gives a batch's part for each of this machine's devices. None is empty, as all must take every step."""
        replicas = self.strategy.num_replicas_in_sync
        local = replicas // self.workers

        def parts(rows: tf.Tensor) -> tf.data.Dataset:
            rows = tf.gather(rows, tf.range(tf.maximum(count := tf.shape(rows)[0], replicas)) % count)
            return tf.data.Dataset.range(self.index * local, (self.index + 1) * local).map(lambda n: rows[n::replicas])

        return parts if replicas > 1 else None

    def mean(self, values: list[float]) -> list[float]:
        """The same on every machine, so that all take the same decisions whatever their rounding."""
        if self.workers == 1:
            return values
        each = self.strategy.run(lambda: tf.constant(values, tf.float64))
        return self.strategy.reduce("MEAN", each, axis=None).numpy().tolist()


@cache
def cluster() -> Cluster:
    """TensorFlow needs this to be called before it has run any operation."""
    return Cluster()


def _place(text: str) -> tuple[int, int]:
    try:
        config = json.loads(text)
        tasks = [
            {"type": kind, "index": index}
            for kind in ("chief", "worker")
            for index in range(len(config.get("cluster", {}).get(kind, [])))
        ]
        return (len(tasks), tasks.index({key: config["task"][key] for key in ("type", "index")})) if tasks else (1, 0)
    except (ValueError, LookupError, AttributeError, TypeError):
        raise InputError(
            'TF_CONFIG is not usable. Give {"cluster": {"worker": ["HOST:PORT", ...]}, '
            '"task": {"type": "worker", "index": N}}.'
        ) from None
