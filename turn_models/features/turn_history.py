"""Meshorer and Heeman's features: two dialogue acts, and how long the speaker has held the floor."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.intentions import INTENTIONS

WIDTH = 2 * len(INTENTIONS) + 4


def turn_history(dialogue: LabelledDialogue) -> np.ndarray:
    """[ipus, WIDTH] The current and the previous intention, relative turn length and relative floor control.

    Relative turn length is the turn so far over the speaker's mean earlier turn. Relative floor control is the
    speaker's share of the earlier turns. Each is given in seconds and in words.
    """
    intentions = {pause.index: pause.intention for pause in dialogue.pauses}
    spoken: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    turns: dict[str, int] = defaultdict(int)
    turn = np.zeros(2)
    rows = []
    for index, ipu in enumerate(dialogue.ipus):
        if index and (before := dialogue.ipus[index - 1].speaker) != ipu.speaker:
            spoken[before] += turn
            turns[before] += 1
            turn = np.zeros(2)
        turn = turn + np.array([ipu.end_s - ipu.start_s, len(ipu.text.split())])
        own = spoken[ipu.speaker]
        length = _ratio(turn * turns[ipu.speaker], own, 1.0)
        control = _ratio(own, np.sum(list(spoken.values()), 0), 0.5)
        rows.append([*_one_hot(intentions.get(index)), *_one_hot(intentions.get(index - 1)), *length, *control])
    return np.array(rows, np.float32).reshape(-1, WIDTH)


# What only an annotation can tell, so that no robot has it: for each input, its values at all of a dialogue's IPUs.
ANNOTATED_INPUTS = {"turn_history": turn_history}


def _ratio(part: np.ndarray, whole: np.ndarray, at_first: float) -> np.ndarray:
    return np.divide(part, whole, out=np.full(2, at_first), where=whole > 0)


def _one_hot(intention: str | None) -> Sequence[bool]:
    return [intention == each for each in INTENTIONS]
