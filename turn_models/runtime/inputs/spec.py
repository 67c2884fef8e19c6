"""What a model is given for one stretch of speech. Training and the robot both call this."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from turn_models.runtime.inputs.text import tokenize
from turn_models.runtime.inputs.timing import TIMING_FEATURES, Context, Speech

PADDING, BY_USER, BY_ROBOT, FIRST_UNKNOWN = range(4)  # token ids; the words of an IPU follow BY_USER or BY_ROBOT
UNKNOWN_BUCKETS = 16
FIRST_WORD = FIRST_UNKNOWN + UNKNOWN_BUCKETS
TIMING_WIDTH = TIMING_FEATURES + 2
_MOST_PIECES = 160  # of a very long text, only the end is tokenized


@dataclass(frozen=True)
class InputSpec:
    """`names` are some of `samples` (the user's audio up to the IPU's end), `tokens` and `timing`."""

    names: tuple[str, ...]
    sample_rate: int = 0
    window_samples: int = 0
    language: str = "en"
    vocabulary: tuple[str, ...] = ()
    max_tokens: int = 0
    newest_first: bool = False  # the order of the tokens; padding always comes last
    recognizer_lag_s: float = 0.0

    @property
    def window_s(self) -> float:
        return self.window_samples / self.sample_rate if self.window_samples else 0.0

    def tokens(self, speech: Speech) -> list[str]:
        return tokenize(" ".join(word.text for word in speech.words[-_MOST_PIECES:]), self.language)

    def encode(self, speech: Speech, context: Context) -> dict[str, np.ndarray]:
        """Every input but the samples."""
        inputs = {}
        tokens = self.tokens(speech) if "tokens" in self.names else []
        if "tokens" in self.names:
            ids = [BY_USER if speech.by_user else BY_ROBOT, *map(self._id, tokens[-self.max_tokens :])]
            ids = ids[-self.max_tokens :][:: -1 if self.newest_first else 1]
            inputs["tokens"] = np.array(ids + [PADDING] * (self.max_tokens - len(ids)), np.int32)
        if "timing" in self.names:
            slowness = min(3.0, 8 * speech.duration_s / sum(map(len, tokens))) if tokens and speech.by_user else 0.0
            inputs["timing"] = np.array([*context.features(speech), math.log1p(len(tokens)) / 2, slowness], np.float32)
        return inputs

    def _id(self, token: str) -> int:
        # Unknown words that end alike share a vector, since endings tell the most about a word's role.
        return self._ids.get(token) or FIRST_UNKNOWN + zlib.crc32(token[-2:].encode()) % UNKNOWN_BUCKETS

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: FIRST_WORD + rank for rank, word in enumerate(self.vocabulary)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "InputSpec":
        """The inverse of `dataclasses.asdict`."""
        tuples: dict[str, Any] = {name: tuple(fields[name]) for name in ("names", "vocabulary")}
        return cls(**fields | tuples)
