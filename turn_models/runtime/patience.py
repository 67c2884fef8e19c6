"""Keeps the cut-in rate that was asked for, by moving the policy's level as holds are seen."""

import math
from collections import deque
from collections.abc import Mapping
from statistics import NormalDist

from turn_models.runtime.errors import InputError

CUT_IN_S = 1.0  # a user who goes on this soon after the robot took the turn had not finished
MOST_SHIFT = 3.0  # of the level, either way. It makes a usual wait two or three times as long, or a third as long

_MOST_HOLDS = 1000  # steps shrink no further, so that a place that changes is still followed
_TAIL_SPREAD = 0.8  # of the logarithm of a hold's length, among the longest holds
_SOONEST_GIVING_UP_S = 1.6  # into a pause, however early the robot spoke
_SLOW_ODDS = 30.0  # how much likelier a slow speaker is to outlast a wait
_SLOW_EVIDENCE, _MOST_EVIDENCE = 5.5, 8.5  # in log odds. At a rate of 10%, three long holds in a row suffice
_SLOW_MARGIN = 1.15
_LONGEST_STEP = 0.75


def is_seen(gap_s: float, wait_s: float) -> bool:
    """Whether a hold that outlasts the wait is known for one. After that, the user is taken to have given up."""
    return gap_s <= _giving_up_s(wait_s)


def _giving_up_s(wait_s: float) -> float:
    return max(wait_s + CUT_IN_S, _SOONEST_GIVING_UP_S)


def _seen_share(rate: float, wait_s: float) -> float:
    """Of the cut-ins after this wait, if they come at this rate."""
    normal, later = NormalDist(), math.log(_giving_up_s(wait_s) / wait_s) / _TAIL_SPREAD
    return 1 - normal.cdf(normal.inv_cdf(rate) - later) / rate


class Patience:
    """One shift of the level serves the whole place, and moves by ever smaller steps.

    Multiplying the waits would also keep the rate, but would spend time on pauses whose end is not in doubt.
    Following each dialogue closely would give waits that mostly follow chance. So a speaker gets more time only on
    strong evidence. It is a least wait, since no level helps where the model is sure and wrong.
    """

    def __init__(self, cut_in: float, learned: Mapping[str, float] | None = None) -> None:
        self.cut_in = cut_in
        try:
            self._holds, shift = (0.0, 0.0) if learned is None else (learned["holds"], learned["shift"])
            if not (0 <= self._holds < math.inf and abs(shift) <= MOST_SHIFT):
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise InputError(
                "`learned` is not what a detector's `learned` gave. Leave it out to start afresh."
            ) from None
        self.shift = float(shift)
        self.new_dialogue()

    @property
    def learned(self) -> dict[str, float]:
        return {"holds": self._holds, "shift": self.shift}

    def new_dialogue(self) -> None:
        self._evidence, self._is_slow, self._long_holds_s = 0.0, False, deque[float](maxlen=3)

    def for_speaker(self, wait_s: float, max_wait_s: float) -> float:
        """`wait_s` is that of the place, at the shifted level."""
        if not self._is_slow:
            return wait_s
        return max(wait_s, min(_SLOW_MARGIN * max(self._long_holds_s), max_wait_s))

    def saw_hold(self, gap_s: float, place_wait_s: float, cut_after_s: float | None = None) -> None:
        """The user went on after `gap_s`. `cut_after_s` is the wait, if the turn had been ended."""
        rate, was_cut = self.cut_in, cut_after_s is not None
        # A robot never sees the holds that it silences, so each cut-in that it sees stands for some of those too.
        seen = _seen_share(rate, cut_after_s or place_wait_s)
        weight = 1 / seen if was_cut else 1.0
        self._holds += weight
        trusted = 1 / (rate * seen)  # the model's own setting counts as much as the holds that show one cut-in
        slope = rate * (1 - rate)  # a level that is higher by 1 lowers the log odds of a cut-in by about 1
        step = weight * (was_cut - rate) / slope / (min(self._holds, _MOST_HOLDS) + trusted)
        self.shift = min(max(self.shift + min(step, _LONGEST_STEP), -MOST_SHIFT), MOST_SHIFT)

        self._evidence -= math.log1p(rate * (_SLOW_ODDS - 1))
        if gap_s > place_wait_s or was_cut:
            self._evidence += math.log(_SLOW_ODDS)
            self._long_holds_s.append(gap_s)
        self._evidence = min(max(self._evidence, 0), _MOST_EVIDENCE)
        self._is_slow = self._evidence > (_SLOW_EVIDENCE / 2 if self._is_slow else _SLOW_EVIDENCE)
