"""Keeps the cut-in rate that was asked for, by making all waits longer or shorter as holds are seen."""

import math
from collections.abc import Mapping
from statistics import NormalDist

from turn_models.runtime.errors import InputError

CUT_IN_S = 1.0  # a user who goes on this soon after the robot took the turn had not finished
SCALES = (0.5, 3.0)  # the bounds of what a wait is multiplied by
HOLD_SPREAD = 0.715  # of the logarithm of a hold's length, in typical talk

_TRUSTED_HOLDS = 15  # the model's own setting counts as much as this many seen holds
_MOST_HOLDS = 1000  # steps shrink no further, so that a place that changes is still followed
_TAIL = 2.0  # the share of holds that outlast a long wait falls as this power of it
_SLOW_ODDS = 8.0  # how much likelier a cut-in is with a slow speaker
_SLOW_EVIDENCE = 4.0  # in log odds. At a rate of 10% it takes three cut-ins close together
_SLOW_STEP = 0.3


class Patience:
    """One scale serves the whole place, and moves by ever smaller steps.

    Following each dialogue closely would also keep the rate, but its waits would mostly follow chance. So a speaker
    gets a scale of their own only on strong evidence.
    """

    def __init__(self, cut_in: float, learned: Mapping[str, float] | None = None) -> None:
        self.cut_in = cut_in
        try:
            self._holds, scale = (0.0, 1.0) if learned is None else (learned["holds"], learned["scale"])
            if not (0 <= self._holds < math.inf and SCALES[0] <= scale <= SCALES[1]):
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise InputError(
                "`learned` is not what a detector's `learned` gave. Leave it out to start afresh."
            ) from None
        self._place = float(scale)
        self.new_dialogue()

    @property
    def learned(self) -> dict[str, float]:
        return {"holds": self._holds, "scale": self._place}

    @property
    def scale(self) -> float:
        return min(self._place * math.exp(self._speaker), SCALES[1])

    def new_dialogue(self) -> None:
        self._speaker = self._evidence = 0.0

    def saw_hold(self, cut_after_s: float | None = None) -> None:
        """The user went on. `cut_after_s` is the wait, if the turn had been ended."""
        rate, cut = self.cut_in, cut_after_s is not None
        # A robot never sees the holds that it silences, so each cut-in that it does see stands for some of those too.
        weight = 1.0 if cut_after_s is None else 1 / (1 - (cut_after_s / (cut_after_s + CUT_IN_S)) ** _TAIL)
        self._holds += weight
        slope = NormalDist().pdf(NormalDist().inv_cdf(rate)) / HOLD_SPREAD  # of the rate, by the scale's logarithm
        step = weight * (cut - rate) / slope / (min(self._holds, _MOST_HOLDS) + _TRUSTED_HOLDS)
        self._place = min(max(self._place * math.exp(min(step, _SLOW_STEP)), SCALES[0]), SCALES[1])

        self._evidence = max(self._evidence + cut * math.log(_SLOW_ODDS) - math.log1p(rate * (_SLOW_ODDS - 1)), 0)
        if cut and (self._speaker or self._evidence > _SLOW_EVIDENCE):
            self._speaker = min(self._speaker + _SLOW_STEP, math.log(SCALES[1]))
        elif not cut:
            self._speaker = max(self._speaker - _SLOW_STEP * rate / (1 - rate), 0)
