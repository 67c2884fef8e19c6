"""What TensorBoard shows. It sorts by tag and opens the first group, and it overlays runs that share a tag."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from turn_models.metrics.calibration import Reliability
from turn_models.metrics.latency import Curve

_LOSS, _F1, _LATENCY = "1 Main/1 Loss", "1 Main/2 Macro F1", "1 Main/3 Latency in ms at the cut-in target"
_VALIDATION = {"loss": _LOSS, "macro_f1": _F1, "latency_ms": _LATENCY, "auc": "3 More/AUC"} | {
    name: f"3 More/{name.capitalize()} of ends" for name in ("precision", "recall", "f1")
}
_SPEED = {"seconds": "Seconds", "input_wait_s": "Seconds waiting for input", "learning_rate": "Learning rate"}


class Board:
    """Writes nothing where `folder` is None. A run with several models names each in its curves."""

    def __init__(self, folder: Path | None, several_models: bool = False) -> None:
        self.shown, self._folder, self._several = folder is not None, folder, several_models
        self._writers: dict[str, Any] = {}

    def epoch(self, figures: Mapping[str, float], number: int) -> None:
        """`figures` are named as in run.json."""
        points: dict[tuple[str, str], float] = defaultdict(float)
        for name, value in figures.items():
            figure, _, model = name.partition("/")
            if figure in ("train_loss_end", "train_loss_hazard"):  # the two that validation has too
                points[self._curve(model, "training"), _LOSS] += value
            elif figure.startswith("train_loss_"):
                points[self._curve(model, "training"), f"3 More/Loss on {figure.removeprefix('train_loss_')}"] = value
            elif figure == "validation_timer_ms":
                points["timer", _LATENCY] = value
            elif figure.startswith("validation_"):
                points[self._curve(model, "validation"), _VALIDATION[figure.removeprefix("validation_")]] = value
            else:
                points[self._curve("", "training"), f"4 Epochs/{_SPEED[figure]}"] = value
        for (curve, tag), value in points.items():
            with self._writer(curve).as_default(number):
                tf.summary.scalar(tag, value)
        for writer in self._writers.values():
            writer.flush()

    def settings(self, values: Mapping[str, Any]) -> None:
        with self._writer("training").as_default():
            hparams.hparams({name: value for name, value in values.items() if isinstance(value, int | float | str)})

    def pictures(self, curves: Mapping[str, Curve], bins: Mapping[str, Reliability], target_cut_in: float) -> None:
        """Each model's latency curve, and the timer's, and each model's calibration."""
        if not self.shown:
            return
        from turn_models.metrics import plots  # matplotlib takes a while to load

        lines = [plots.Line(name, curve, baseline=name not in bins) for name, curve in curves.items()]
        drawn = {
            "1 Cut-ins against latency": plots.curves_plot("", {"Held-out pauses": lines}, target_cut_in),
            "2 Calibration": plots.calibration_plot("", "Held-out pauses", list(bins.items())),
        }
        with self._writer("validation").as_default(0):
            for title, plot in drawn.items():
                tf.summary.image(f"2 After training/{title}", tf.io.decode_png(plot.png)[None])

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _curve(self, model: str, part: str) -> str:
        return f"{model} {part}".strip() if self._several else part

    def _writer(self, curve: str) -> Any:
        if not self._folder:
            return tf.summary.create_noop_writer()
        if curve not in self._writers:
            self._writers[curve] = tf.summary.create_file_writer(str(self._folder / curve))
        return self._writers[curve]
