"""What TensorBoard shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from turn_models.metrics.latency import Curve

_PERCENTS = range(1, 51)


class Board:
    """Writes nothing where `folder` is None."""

    def __init__(self, folder: Path | None) -> None:
        self.shown = folder is not None
        self._writer = tf.summary.create_file_writer(str(folder)) if folder else tf.summary.create_noop_writer()

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)
        self._writer.flush()

    def settings(self, values: Mapping[str, Any]) -> None:
        with self._writer.as_default():
            hparams.hparams({name: value for name, value in values.items() if isinstance(value, int | float | str)})

    def curve(self, name: str, curve: Curve) -> None:
        """The step axis is the cut-in rate in percent."""
        for percent in _PERCENTS:
            if (latency_s := curve.latency_at(percent / 100)) is not None:
                self.scalars({f"validation_latency_ms_by_cut_in_percent/{name}": 1000 * latency_s}, percent)

    def close(self) -> None:
        self._writer.close()
