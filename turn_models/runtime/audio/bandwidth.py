"""Notices audio with a narrower band than the model was trained on, which would cost accuracy unseen."""

import logging

import numpy as np

_WINDOWS = 8  # of speech, before the verdict
_TELEPHONE_RATE = 8000
_TREBLE_HZ = 4500
_EMPTY = 1e-5  # the treble's share of the power; speech has a hundred times more
_log = logging.getLogger(__name__)


class BandCheck:
    """Warns once: from the rates alone or, for telephone audio that was resampled upwards, from its spectrum."""

    def __init__(self, input_rate: int, model_rate: int) -> None:
        self._rate, self._treble, self._power = model_rate, 0.0, 0.0
        self._left = _WINDOWS if input_rate >= model_rate > 1.5 * _TELEPHONE_RATE else 0
        if input_rate < model_rate:
            self._warn(input_rate)

    def hear(self, window: np.ndarray) -> None:
        if not self._left:
            return
        self._left -= 1
        power = np.abs(np.fft.rfft(window * np.hanning(len(window)))) ** 2
        self._treble += power[_TREBLE_HZ * len(window) // self._rate :].sum()
        self._power += power.sum()
        if not self._left and self._treble < _EMPTY * self._power:
            self._warn(_TELEPHONE_RATE)

    def _warn(self, rate: int) -> None:
        _log.warning(
            "The audio has nothing above %g kHz, but the model was trained on sound up to %g kHz, so it will be less "
            "accurate. Train it on audio like this, or with --sample_rate=%d.",
            *(rate / 2000, self._rate / 2000, rate),
        )
