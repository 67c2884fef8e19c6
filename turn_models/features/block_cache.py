"""Keeps each dialogue's part of a table of steps on disk, since a large corpus takes a minute to work through."""

import hashlib
import io
from collections.abc import Callable
from functools import cache as once
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from turn_models import cache
from turn_models.corpus.dialogue import LabelledDialogue

Block = dict[str, np.ndarray]
_ROW = attrgetter("speaker", "start_s", "end_s", "text", "act", "utterance")
_PAUSE = attrgetter("index", "is_end", "gap_s", "intention")


def cached_block(dialogue: LabelledDialogue, how: Any, make: Callable[[], Block]) -> Block:
    """`how` holds all that shapes the block, other than the dialogue and the code."""

    def packed() -> bytes:
        np.savez(content := io.BytesIO(), allow_pickle=False, **make())
        return content.getvalue()

    ipus = [(ipu.backchannel, list(map(_ROW, ipu.segments))) for ipu in dialogue.ipus]
    facts = ipus, list(map(_PAUSE, dialogue.pauses)), dialogue.hypotheses, dialogue.words_placed, list(dialogue.tracks)
    description = ["steps", _code(), how, hashlib.sha256(ascii(facts).encode()).hexdigest()]
    with np.load(io.BytesIO(cache.entry(cache.default_folder(), description, packed))) as stored:
        return dict(stored)


@once
def _code() -> list[str]:
    features = Path(__file__).parent
    return list(map(cache.content_hash, sorted([*features.glob("*.py"), *features.parent.glob("runtime/inputs/*.py")])))
