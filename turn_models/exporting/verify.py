"""Runs an exported file on a run's stored pauses, and compares it with Keras."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from turn_models.features.audio import FrontEnd
from turn_models.metrics.classification import auc
from turn_models.runtime.inputs.declared import AUDIO
from turn_models.runtime.model_file import Step, StepModel

MOST_ERROR = 0.02  # in p_end, on average
MOST_AUC_LOSS = 0.01
_WINDOWS_FOR_RANGES = 150

Stored = dict[str, np.ndarray]


@dataclass(frozen=True)
class Quality:
    pauses: int
    mean_error: float
    keras_auc: float
    file_auc: float

    @classmethod
    def of(cls, p_end: np.ndarray, stored: Stored, head: str) -> "Quality":
        """`p_end` has a row for each stored step."""
        labelled = stored["is_end"] >= 0
        is_end, ours, expected = stored["is_end"][labelled] == 1, p_end[labelled], stored[f"p_end/{head}"][labelled]
        # Late in a pause every p_end is near 1, which would hide an error at its start.
        error = np.abs(ours - expected).mean(0).max()
        return cls(len(is_end), float(error), auc(is_end, expected[:, 0]), auc(is_end, ours[:, 0]))

    @property
    def kept(self) -> bool:
        return self.mean_error <= MOST_ERROR and not self.keras_auc - self.file_auc > MOST_AUC_LOSS

    def __str__(self) -> str:
        return (
            f"on {self.pauses} pauses p_end is {self.mean_error:.4f} from Keras on average, "
            f"and the AUC is {self.file_auc:.3f} against {self.keras_auc:.3f}"
        )


def verify(content: bytes, stored: Stored) -> tuple[Quality, float]:
    """The quality, and the median milliseconds of one step. Keras saw whole sequences; the file carries its state."""
    model = StepModel(content)
    p_end, times_s = [], [time.perf_counter()]
    for _, step in _run(model, stored):
        p_end.append(step.p_end)
        times_s.append(time.perf_counter())
    return Quality.of(np.array(p_end), stored, model.info.model), 1000 * float(np.median(np.diff(times_s)))


def network_inputs(exact: bytes, stored: Stored, front_ends: Sequence[FrontEnd]) -> Iterator[Stored]:
    """What the network inside a float export is given, states included, for choosing integer ranges."""
    model = StepModel(exact)
    spec = model.info.inputs
    for inputs, _ in _run(model, stored if spec.carries_state else thinned(stored)):
        for name, front_end in zip(spec.needs(AUDIO), front_ends, strict=False):
            if name != front_end.name:
                [inputs[front_end.name]] = front_end.extract(iter([inputs[name]]))
        yield {name: value[None] for name, value in inputs.items()}


def thinned(stored: Stored) -> Stored:
    """Enough windows for choosing integer ranges, as each has dozens of frames. The rest then check those ranges."""
    return {name: values[:: math.ceil(len(values) / _WINDOWS_FOR_RANGES)] for name, values in stored.items()}


def _run(model: StepModel, stored: Stored) -> Iterator[tuple[Stored, Step]]:
    state = model.initial_state
    for row, first in enumerate(stored["first"]):
        inputs = {name: stored[name][row] for name in model.info.inputs.names}
        inputs["state"] = model.initial_state if first else state
        step = model.step(inputs, inputs["state"])
        state = step.state
        yield inputs, step
