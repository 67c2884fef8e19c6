"""Choosing, on held-out pauses, the setting that keeps cut-ins at a target on new ones.

A few holds say little about the longest ones, which set the wait. So each choice starts from what typical holds would
need, and moves towards what the held-out ones need as they grow in number.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from turn_models.metrics.latency import ROUNDING, Outcomes, policy_curve
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import LEVELS, PAUSE_S, TIMES_S, Policy, Scores, WaitPolicy

RATES = tuple(percent / 100 for percent in range(1, 51))
# Typical holds are log-normal, and a tenth of them last over 1.5 s. That lies between telephone chat and a joint task.
_TYPICAL_HOLD_S, _HOLD_SPREAD = 0.6, 0.715
_AS_GOOD_HOLDS = 30  # count as much as the typical ones
_DOUBLING_HOLDS = 120  # can make the mean wait twice a typical timer's. Fewer come from few people
_FAR_PAST, _HASTE = 1.5, 4.0  # times the longest mean wait, and the slope that is added to the drift from there
_PLENTY = 1000  # holds, beside which the typical ones make no difference
_MOST_PAUSES = 12_000  # of more, an even sample sets a rate of 10% to within half a point
_LEVEL_RANGE = (-100.0, 1000.0)  # from answering at once to always waiting the longest
_SECTIONS, _ROUNDS = 32, 6  # narrows that range to a millionth


def timer_wait(outcomes: Outcomes, target_cut_in: float, min_wait_s: float = PAUSE_S) -> float:
    """The fixed wait for the target."""
    longest_first = np.sort(outcomes.holds_s)[::-1]
    allowed = np.clip(_allowed_cut_ins(len(longest_first), target_cut_in), 0, len(longest_first) - 1)
    wanted_s = _between(_typical_timer_s(target_cut_in), max(longest_first[allowed], PAUSE_S), len(longest_first))
    return max(float(min(wanted_s, _longest_mean_s(target_cut_in, len(longest_first)))), min_wait_s)


def choose_operating_points(policy: WaitPolicy, scores: Scores, outcomes: Outcomes, target_cut_in: float) -> WaitPolicy:
    """`policy` with a level for each of `RATES`, set to the one for the target."""
    rates = sorted({*RATES, target_cut_in})
    points = dict(zip(rates, levels_for(policy, scores, outcomes, rates).tolist(), strict=True))
    return replace(policy, level=points[target_cut_in], operating_points=tuple(points.items()), cut_in=target_cut_in)


def wary_of_long_waits(policy: WaitPolicy, holds: int, target_cut_in: float) -> WaitPolicy:
    """The bound on the mean wait is met on held-out speakers. This keeps it near for one whom the model misjudges."""
    past = np.log(TIMES_S / (_FAR_PAST * _longest_mean_s(target_cut_in, holds)))
    return replace(policy, drift=tuple((policy.drift + _HASTE * np.maximum(past, 0)).tolist()))


def levels_for(policy: Policy, scores: Scores, outcomes: Outcomes, rates: Sequence[float]) -> np.ndarray:
    holds = _sampled(~outcomes.is_end)
    measured = measured_levels(policy, scores.select(holds), outcomes.select(holds), rates)
    if (count := int(holds.sum())) >= _PLENTY:
        return measured
    # Levels are compared by the waits that they give, since equal steps in level are no equal steps in time.
    levels = np.unique([*LEVELS, *np.geomspace(LEVELS[-1], _LEVEL_RANGE[1], 100), *measured])
    log_waits = np.log(policy.sweep(scores.select(holds), levels))
    usual_s = np.exp(log_waits.mean(0))
    typical_cut_in = special.ndtr((np.log(_TYPICAL_HOLD_S) - log_waits) / _HOLD_SPREAD).mean(0)
    typical_s = np.interp(np.negative(rates), -typical_cut_in, usual_s)
    wanted_s = _between(typical_s, np.interp(measured, levels, usual_s), count)
    rising = np.diff(usual_s, prepend=0) > 0
    wanted = np.interp(wanted_s, usual_s[rising], levels[rising])
    ends = _sampled(outcomes.is_end) if outcomes.is_end.any() else holds
    mean_s = policy.sweep(scores.select(ends), levels).mean(0)
    return np.minimum(wanted, np.interp(_longest_mean_s(rates, count), mean_s, levels))


def measured_levels(policy: Policy, scores: Scores, holds: Outcomes, rates: Sequence[float]) -> np.ndarray:
    """The lowest level that meets each rate on these holds alone or, where none does, that cuts in least."""

    def cut_ins(levels: np.ndarray) -> np.ndarray:
        return np.rint(policy_curve(policy, scores, holds, levels).cut_in * len(holds))

    allowed = np.array([_allowed_cut_ins(len(holds), rate) for rate in rates])
    allowed = np.maximum(allowed, cut_ins(np.array(_LEVEL_RANGE[1:])))
    low, high = (np.full(len(rates), bound) for bound in _LEVEL_RANGE)
    each = np.arange(len(rates))
    for _ in range(_ROUNDS):
        tried = np.linspace(low, high, _SECTIONS + 1, axis=1)
        levels, index = np.unique(tried, return_inverse=True)
        first = (cut_ins(levels)[index].reshape(tried.shape) <= allowed[:, None]).argmax(1)
        low, high = tried[each, np.maximum(first - 1, 0)], tried[each, first]
    return high


def _sampled(pauses: np.ndarray) -> np.ndarray:
    return pauses & (np.cumsum(pauses) % (1 + pauses.sum() // _MOST_PAUSES) == 0)


def _between(typical_s: Any, measured_s: Any, holds: int) -> np.ndarray:
    """One very long hold among a few must not set the wait, so the distance is limited before it is weighed."""
    reach = np.sqrt(holds) / 4
    weight = 1 if holds >= _PLENTY else holds / (holds + _AS_GOOD_HOLDS)
    return typical_s * np.exp(weight * np.clip(np.log(measured_s / typical_s), -reach, reach))


def _typical_timer_s(rates: Any) -> np.ndarray:
    return _TYPICAL_HOLD_S * np.exp(-_HOLD_SPREAD * special.ndtri(rates))


def _longest_mean_s(rates: Any, holds: int) -> np.ndarray:
    """A slow robot is of no use, and it adapts anyway. So a long wait needs more evidence than a short one."""
    return _typical_timer_s(rates) * (1 + (holds / _DOUBLING_HOLDS) ** 2)


def _allowed_cut_ins(holds: int, rate: float) -> int:
    """A setting that just allows `k` of `n` cuts in on a new hold with probability `(k + 1) / (n + 1)`."""
    if not holds:
        raise InputError("The validation part has no holds, so no wait can be chosen. Give more dialogues.")
    return int(rate * (holds + 1) + ROUNDING) - 1
