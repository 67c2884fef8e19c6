"""Choosing, on validation pauses, the setting that keeps cut-ins under a target on new ones."""

from dataclasses import replace

import numpy as np

from turn_models.metrics.latency import ROUNDING, Outcomes, policy_curve
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import PAUSE_S, Scores, WaitPolicy

RATES = tuple(percent / 100 for percent in range(1, 51))
_LEVEL_RANGE = (-100.0, 1000.0)  # from answering at once to always waiting the longest
_SECTIONS, _ROUNDS = 32, 6  # narrows that range to a millionth


def allowed_cut_ins(holds: int, rate: float) -> int:
    """How many validation holds may be cut in on; negative where they are too few to promise `rate`.

    A setting that just allows `k` of `n` cuts in on a new hold with probability `(k + 1) / (n + 1)`.
    """
    if not holds:
        raise InputError("The validation part has no holds, so no wait can be chosen. Give more dialogues.")
    return int(rate * (holds + 1) + ROUNDING) - 1


def timer_wait(outcomes: Outcomes, target_cut_in: float, min_wait_s: float = PAUSE_S) -> float:
    """The shortest fixed wait that meets the target or, with too few holds, the longest of them."""
    longest_first = np.sort(outcomes.holds_s)[::-1]
    allowed = np.clip(allowed_cut_ins(len(longest_first), target_cut_in), 0, len(longest_first) - 1)
    return max(float(longest_first[allowed]), min_wait_s)


def lowest_cut_in(policy: WaitPolicy, scores: Scores, outcomes: Outcomes) -> float:
    """The lowest rate that these pauses can promise. A target below it is not reached."""
    fewest = _cut_ins(policy, scores, outcomes, np.array(_LEVEL_RANGE[1:]))[0]
    return float((fewest + 1) / (len(outcomes.holds_s) + 1))


def choose_operating_points(policy: WaitPolicy, scores: Scores, outcomes: Outcomes, target_cut_in: float) -> WaitPolicy:
    """`policy` with the lowest level that meets each of `RATES`, set to the one for the target.

    Rates under `lowest_cut_in` get the level from which waiting longer spares no further validation hold.
    """
    rates = sorted({*RATES, target_cut_in})
    scores, outcomes = scores.select(~outcomes.is_end), outcomes.select(~outcomes.is_end)
    allowed = np.array([allowed_cut_ins(len(outcomes), rate) for rate in rates])
    allowed = np.maximum(allowed, _cut_ins(policy, scores, outcomes, np.array(_LEVEL_RANGE[1:])))
    low, high = (np.full(len(rates), bound) for bound in _LEVEL_RANGE)
    each = np.arange(len(rates))
    for _ in range(_ROUNDS):
        tried = np.linspace(low, high, _SECTIONS + 1, axis=1)
        levels, index = np.unique(tried, return_inverse=True)
        safe = _cut_ins(policy, scores, outcomes, levels)[index].reshape(tried.shape) <= allowed[:, None]
        first = safe.argmax(1)
        low, high = tried[each, np.maximum(first - 1, 0)], tried[each, first]
    points = dict(zip(rates, high.tolist(), strict=True))
    return replace(policy, level=points[target_cut_in], operating_points=tuple(points.items()))


def _cut_ins(policy: WaitPolicy, scores: Scores, outcomes: Outcomes, levels: np.ndarray) -> np.ndarray:
    return np.rint(policy_curve(policy, scores, outcomes, levels).cut_in * len(outcomes.holds_s))
