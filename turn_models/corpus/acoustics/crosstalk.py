"""Telling a speaker's own voice from the others' voices that leak into the same microphone."""

from itertools import combinations, permutations

import numpy as np

from turn_models.runtime.errors import InputError

_DELAYS = range(-2, 13)  # in frames: separate recorders may differ a little, and a line's echo comes up to 0.4 s late
_MARGIN = 4.0  # a voice is the speaker's own at 6 dB over the expected leak
_DECAY = 0.4  # of the power per frame, as in a room with a reverberation time of 0.5 s
_TAIL_FRAMES = 12
_LEAST_FRAMES = 10
_NO_LEAK = 1e-5


def find_leaks(powers: np.ndarray, names: list[str]) -> np.ndarray:
    """bool[channels, frames] Where a channel holds only what leaked from another. `powers` is per 32 ms frame."""
    floors = np.percentile(powers, 10, axis=1, keepdims=True) + 1e-10
    voices = np.maximum(powers - 2 * floors, 0)
    paths = {
        pair: _path(voices[pair[0]], voices[pair[1]], floors[pair[0]]) for pair in permutations(range(len(names)), 2)
    }
    for one, other in combinations(range(len(names)), 2):
        (there, _), (back, _) = paths[one, other], paths[other, one]
        if min(there, back) > 0.5:
            raise InputError(
                f"The channels of {names[one]} and {names[other]} carry the same sound, so the speakers cannot be told "
                "apart. Record a channel per speaker, or add an annotation with speaker labels."
            )
        if there * back > 1 / _MARGIN:
            # One of the two hardly speaks, so the louder copy of the other's voice was taken for the leak.
            paths[(one, other) if there > back else (other, one)] = min(there, back), 0

    leaks = np.zeros(powers.shape, bool)
    # The second round no longer takes a speaker's own leak, in the other channel, for the other's voice.
    for _ in range(2):
        limits = np.zeros_like(powers)
        for (source, target), (gain, delay) in paths.items():
            if gain > _NO_LEAK:
                limits[target] += _MARGIN * gain * _smeared(_delayed(voices[source] * ~leaks[source], delay))
        leaks = (limits > floors) & (voices < limits)
    return leaks


def _path(source: np.ndarray, target: np.ndarray, floor: np.ndarray) -> tuple[float, int]:
    """The power gain and delay from one channel into another.

    While the source is loud, the target holds at least the leak, so the lowest ratios between them show it.
    """
    loud = np.flatnonzero(source > np.maximum(30 * floor, np.percentile(source, 99) / 100))
    if len(loud) < _LEAST_FRAMES:
        return 0.0, 0
    ratios = {delay: _delayed(target, -delay)[loud] / source[loud] for delay in _DELAYS}
    lowest = {delay: np.percentile(ratio, 10) for delay, ratio in ratios.items()}
    delay = max(lowest, key=lowest.__getitem__)
    return float(np.median(ratios[delay][ratios[delay] <= 10 * lowest[delay]])), delay


def _delayed(powers: np.ndarray, frames: int) -> np.ndarray:
    margin = abs(frames)
    return np.pad(powers, margin)[margin - frames :][: len(powers)]


def _smeared(powers: np.ndarray) -> np.ndarray:
    """The most that a room, and a delay of part of a frame, can leave of a sound."""
    smeared = np.maximum(powers, _delayed(powers, -1))
    for age in range(_TAIL_FRAMES):
        np.maximum(smeared, _delayed(powers, age + 1) * _DECAY**age, out=smeared)
    return smeared
