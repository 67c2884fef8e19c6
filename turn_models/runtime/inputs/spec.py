"""Which inputs one model takes, and their settings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from turn_models.runtime.inputs.declared import AUDIO, ENCODED, INPUTS, TIMES, WORDS, Moment
from turn_models.runtime.inputs.pieces import units
from turn_models.runtime.inputs.text import tokenize
from turn_models.runtime.inputs.timing import Context, Speech


@dataclass(frozen=True)
class InputSpec:
    names: tuple[str, ...]  # in `declared.INPUTS` or, for a study, in `ANNOTATED_INPUTS`
    sample_rate: int = 0
    window_samples: int = 0
    language: str = "en"
    vocabulary: tuple[str, ...] = ()
    max_tokens: int = 0
    carries_state: bool = False  # if so, it takes a step for all speech and not only for pauses, newest token first
    recognizer_lag_s: float = 0.0

    @property
    def window_s(self) -> float:
        return self.window_samples / self.sample_rate if self.window_samples else 0.0

    @property
    def requires_audio(self) -> bool:
        """A speech encoder only adds to what the rest says, so its model can do without."""
        return not set(self.needs(AUDIO)) <= set(ENCODED)

    def needs(self, need: str) -> tuple[str, ...]:
        """The names of the inputs that need this."""
        return self._by_need[need]

    def values(self, moment: Moment, *needs: str) -> dict[str, np.ndarray]:
        """Of all inputs, or of those that have these needs."""
        return {name: INPUTS[name].value(self, moment) for need in needs or self._by_need for name in self.needs(need)}

    @cached_property
    def blank(self) -> Moment:
        """With no words and no sound."""
        return Moment(Speech(True, 0.0, 1.0), Context(), np.zeros(self.window_samples, np.float32))

    def only(self, names: tuple[str, ...]) -> "InputSpec":
        """Without the settings of the other inputs."""
        spec = replace(self, names=names)
        if not spec.needs(WORDS):
            spec = replace(spec, vocabulary=(), max_tokens=0)
        return spec if spec.needs(AUDIO) else replace(spec, sample_rate=0, window_samples=0)

    @property
    def vocabulary_words(self) -> bool:
        """Whether it reads whole words from a vocabulary, for which Japanese needs a tokenizer."""
        return "tokens" in self.names

    def tokens(self, speech: Speech) -> list[str]:
        return (
            tokenize(speech.text, self.language) if self.vocabulary_words else list(units(speech.text, self.language))
        )

    @cached_property
    def ranks(self) -> dict[str, int]:
        return {word: rank for rank, word in enumerate(self.vocabulary)}

    @cached_property
    def _by_need(self) -> dict[str, tuple[str, ...]]:
        live = [name for name in self.names if name in INPUTS]
        return {need: tuple(name for name in live if INPUTS[name].needs == need) for need in (AUDIO, WORDS, TIMES)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "InputSpec":
        """The inverse of `dataclasses.asdict`."""
        fields = fields | {name: tuple(fields[name]) for name in ("names", "vocabulary")}
        if fields.pop("newest_first", None) is not None:  # format version 1
            fields["carries_state"] = "timing" in fields["names"]
        return cls(**fields)
