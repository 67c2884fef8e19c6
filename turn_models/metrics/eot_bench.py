"""LiveKit's eot-bench protocol, in which the wait is `min(timeout, max(delay, first time that p > threshold))`."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from turn_models.metrics.latency import ROUNDING, Curve, Outcomes, latency_curve, score_waits
from turn_models.runtime.policy import PAUSE_S, TIMES_S, Scores, WaitPolicy, logit

LONGEST_HOLD_S = 5.0
DELAYS_S = np.arange(2, 11) / 10
TIMEOUTS_S = np.arange(2, 8) / 2
_THRESHOLDS = np.concatenate([[-1e3], logit(np.arange(1, 100) / 100), [1e3]])
_BLOCK = 1000  # pauses whose waits fit the processor's cache


@dataclass(frozen=True)
class EotBench:
    """Each figure is that of the best setting on these very pauses, or None where none qualifies."""

    cut_in_at_300_ms: float | None
    cut_in_at_600_ms: float | None
    latency_s_at_5_percent: float | None
    latency_s_at_10_percent: float | None


def first_times(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """[pauses, thresholds] When the logit first exceeds each threshold; the last of `TIMES_S` for never."""
    return replace(WaitPolicy.fsttm(1.0), drift=(0.0,) * len(TIMES_S)).sweep(scores, thresholds)


def threshold_grid(
    scores: Scores, outcomes: Outcomes, thresholds: np.ndarray, delays_s: np.ndarray, timeouts_s: np.ndarray
) -> Curve:
    """A curve whose settings are [delays, timeouts, thresholds], flattened."""
    settings = list(product(delays_s, timeouts_s))
    cut_in, latency_s = np.zeros((2, len(settings), len(thresholds)))
    first_s = first_times(scores, thresholds)
    for start in range(0, len(outcomes), _BLOCK):
        block = slice(start, start + _BLOCK)
        part = outcomes.select(block)
        for row, (delay_s, timeout_s) in enumerate(settings):
            cut, waited_s = score_waits(np.clip(first_s[block], delay_s, timeout_s), part)
            cut_in[row] += cut.sum(0, np.int32)
            latency_s[row] += waited_s.sum(0)
    with np.errstate(invalid="ignore"):
        return Curve(cut_in.ravel() / len(outcomes.holds_s), latency_s.ravel() / outcomes.is_end.sum())


def eot_bench(scores: Scores, outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> EotBench:
    keep = _counted(outcomes)
    delays_s = np.unique(np.maximum(DELAYS_S, min_wait_s))
    return _figures(threshold_grid(scores.select(keep), outcomes.select(keep), _THRESHOLDS, delays_s, TIMEOUTS_S))


def eot_bench_timer(outcomes: Outcomes) -> EotBench:
    """Fixed waits in the delay's steps of 100 ms."""
    outcomes, waits_s = outcomes.select(_counted(outcomes)), np.arange(2, 10 * LONGEST_HOLD_S + 1) / 10
    return _figures(latency_curve(np.broadcast_to(waits_s, (len(outcomes), len(waits_s))), outcomes))


def _counted(outcomes: Outcomes) -> np.ndarray:
    gap_s = outcomes.gap_s
    return outcomes.is_end | ((gap_s >= PAUSE_S - ROUNDING) & (gap_s <= LONGEST_HOLD_S + ROUNDING))


def _figures(curve: Curve) -> EotBench:
    best = curve.frontier()

    def least(figure: np.ndarray, other: np.ndarray, budget: float) -> float | None:
        return min(figure[other <= budget + ROUNDING].tolist(), default=None)

    return EotBench(
        least(best.cut_in, best.latency_s, 0.3),
        least(best.cut_in, best.latency_s, 0.6),
        least(best.latency_s, best.cut_in, 0.05),
        least(best.latency_s, best.cut_in, 0.1),
    )
