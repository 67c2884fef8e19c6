"""What a model family declares. The trainer, the evaluator and the exporter know no more of it than this."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np

from turn_models.features.audio import FrontEnd
from turn_models.features.steps import Steps
from turn_models.models.settings import ModelSettings
from turn_models.runtime.inputs.declared import AUDIO
from turn_models.runtime.inputs.spec import InputSpec


@dataclass(frozen=True)
class Blueprint:
    """All that a network is built from. Every value that was fitted comes from the training part."""

    settings: ModelSettings  # with the family's defaults filled in
    inputs: InputSpec
    front_ends: Sequence[FrontEnd] = ()
    frame_statistics: tuple[list[float], list[float]] = ([], [])  # means and variances
    vectors: np.ndarray | None = None

    def keras_inputs(self, *needs: str) -> dict[str, keras.KerasTensor]:
        """Those of the inputs that have these needs, with a time axis if the model carries state."""
        spec, steps = self.inputs, (None,) if self.inputs.carries_state else ()
        values = spec.values(spec.blank, *(need for need in needs if need != AUDIO)) if set(needs) - {AUDIO} else {}
        forms: dict[str, Any] = {name: (value.shape, value.dtype.name) for name, value in values.items()}
        if AUDIO in needs:
            forms |= {each.name: (each.shape, "float32") for each in self.front_ends}
        return {name: keras.Input((*steps, *shape), dtype=kind, name=name) for name, (shape, kind) in forms.items()}


@dataclass(frozen=True)
class Network:
    """Keras models that share their layers, with dictionaries of inputs and of logits.

    `heads` are the detectors that training yields, the one asked for first. Each gives `end`, and may give `hazard`
    (see hold_length.py), `intention` and `state`. `trained` gives `end/HEAD` for each, and any output that
    training/losses.py knows.
    """

    trained: keras.Model
    heads: dict[str, keras.Model]
    stages: "tuple[keras.Model, keras.Model] | None" = None  # the branches' final states, and the rest from those


@dataclass(frozen=True)
class Family:
    build: Callable[[Blueprint], Network] | None
    reads: tuple[str, ...]  # the values of --inputs that it takes, best first
    defaults: dict[str, Any] = field(default_factory=dict)  # for flags that were left unset
    inputs: tuple[str, ...] = ("samples", "tokens")  # it gets those whose needs --inputs meets
    ignores: tuple[str, ...] = ()  # the flags that mean nothing to it
    max_tokens: int = 32
    carries_state: bool = False  # which becomes that of its `InputSpec`
    fit: Callable[[Blueprint, Steps, int], Network] | None = None  # from a seed, in place of gradient descent


def family_of(name: str) -> Family:
    return importlib.import_module(f"turn_models.models.{name}").FAMILY
