"""LiveKit's eot-bench protocol, in which the wait is `min(timeout, max(delay, first time that p > threshold))`."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from turn_models.metrics.latency import ROUNDING, Curve, Outcomes, latency_curve, score_waits
from turn_models.runtime.policy import PAUSE_S, TIMES_S, Scores, logit

LONGEST_HOLD_S = 5.0
DELAYS_S = np.arange(2, 11) / 10
TIMEOUTS_S = np.arange(2, 8) / 2
_THRESHOLDS = np.concatenate([[-1e3], logit(np.arange(1, 100) / 100), [1e3]])
_STEPS_S = np.arange(2, 201) / 10
_EARLY_S = 1e-5  # a word that is due at a step counts at that step, whatever the rounding
_BLOCK = 1000  # pauses whose waits fit the processor's cache


@dataclass(frozen=True)
class EotBench:
    """Each figure is that of the best setting on these very pauses, or None where none qualifies."""

    cut_in_at_300_ms: float | None
    cut_in_at_600_ms: float | None
    latency_s_at_5_percent: float | None
    latency_s_at_10_percent: float | None


def first_times(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """[pauses, thresholds] The first step of 100 ms at which the logit is over each threshold, or the last step."""
    first_s = np.full((len(scores), len(thresholds)), _STEPS_S[-1])
    until_s = np.append(scores.from_s[1:], np.inf)
    until_s[scores.last_rows] = np.inf
    starts, stops = (np.searchsorted(_STEPS_S, times_s - _EARLY_S) for times_s in (scores.from_s, until_s))
    for pause, logits, start, stop in zip(scores.pause, scores.logits, starts, stops, strict=True):
        highest = np.maximum.accumulate(np.interp(_STEPS_S[start:stop], TIMES_S[: len(logits)], logits))
        passed_s = np.append(_STEPS_S[start:stop], np.inf)[np.searchsorted(highest, thresholds, "right")]
        np.minimum(first_s[pause], passed_s, out=first_s[pause])
    return first_s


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
