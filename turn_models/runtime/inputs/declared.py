"""Every input that a model can be given, declared once. Its shape and type are those of its value."""

import math
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from turn_models.runtime.inputs.pieces import FIRST_PIECE, pieces
from turn_models.runtime.inputs.timing import Context, Speech

if TYPE_CHECKING:
    from turn_models.runtime.inputs.spec import InputSpec

AUDIO, WORDS, TIMES = "audio", "words", "times"  # what an input needs of a corpus, or of a robot

PADDING, BY_USER, BY_ROBOT, FIRST_UNKNOWN = range(4)  # token ids; the words of an IPU follow BY_USER or BY_ROBOT
FIRST_WORD = FIRST_PIECE
UNKNOWN_BUCKETS = FIRST_WORD - FIRST_UNKNOWN


class Moment(NamedTuple):
    """What a robot knows when a stretch of speech has stopped."""

    speech: Speech
    context: Context  # the dialogue before it
    window: np.ndarray  # the user's last samples, at the model's rate; silence for any other speech


class Input(NamedTuple):
    needs: str
    value: "Callable[[InputSpec, Moment], np.ndarray]"


def _samples(_: "InputSpec", moment: Moment) -> np.ndarray:
    return moment.window


def _tokens(spec: "InputSpec", moment: Moment) -> np.ndarray:
    """The ids of the last words. Unknown words that end alike share one, as endings tell most about a word's role."""
    ids = [BY_USER if moment.speech.by_user else BY_ROBOT]
    for token in spec.tokens(moment.speech)[-spec.max_tokens :]:
        rank = spec.ranks.get(token)
        ids.append(
            FIRST_UNKNOWN + zlib.crc32(token[-2:].encode()) % UNKNOWN_BUCKETS if rank is None else FIRST_WORD + rank
        )
    ids = ids[-spec.max_tokens :]
    if spec.carries_state:
        ids.reverse()
    return np.array(ids + [PADDING] * (spec.max_tokens - len(ids)), np.int32)


def _timing(spec: "InputSpec", moment: Moment) -> np.ndarray:
    speech = moment.speech
    tokens = spec.tokens(speech) if spec.vocabulary_words else []
    slowness = min(3.0, 8 * speech.duration_s / sum(map(len, tokens))) if tokens and speech.by_user else 0.0
    return np.array([*moment.context.features(speech), math.log1p(len(tokens)) / 2, slowness], np.float32)


def _pieces(spec: "InputSpec", moment: Moment) -> np.ndarray:
    return pieces(moment.speech, moment.context, spec.language)


INPUTS = {
    "samples": Input(AUDIO, _samples),  # for a log-mel front end
    "sound": Input(AUDIO, _samples),  # for the small speech encoder
    "whisper": Input(AUDIO, _samples),  # for the large one
    "pieces": Input(WORDS, _pieces),
    "tokens": Input(WORDS, _tokens),
    "timing": Input(TIMES, _timing),
}
ENCODED = ("sound", "whisper")  # the inputs that pass through a speech encoder
