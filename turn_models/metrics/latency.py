"""Latency against cut-ins: the one rule that scores waits, whoever produced them, and the curves made from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from turn_models.metrics.classification import THRESHOLD
from turn_models.runtime.policy import LEVELS, PAUSE_S, Scores, WaitPolicy

TABLE_RATES = (0.2, 0.15, 0.1, 0.05)  # the cut-in rates of Lala's Table 3
ROUNDING = 1e-9  # 1.3 - 1.0 is not longer than 0.3
_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Outcomes:
    """What really followed each pause."""

    is_end: np.ndarray
    gap_s: np.ndarray
    group: np.ndarray  # pauses with the same value are resampled together

    def __len__(self) -> int:
        return len(self.is_end)

    def select(self, keep: np.ndarray | slice) -> "Outcomes":
        return Outcomes(self.is_end[keep], self.gap_s[keep], self.group[keep])

    @property
    def holds_s(self) -> np.ndarray:
        return self.gap_s[~self.is_end]


def score_waits(waits_s: np.ndarray, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """Whether each hold is cut in on, and the latency of each end. `waits_s` is [pauses] or [pauses, settings].

    A hold is cut in on when its pause is longer than the wait. (Lala et al. print this backwards for the FSTTM.)
    """
    cut_in = (outcomes.holds_s - ROUNDING > waits_s[~outcomes.is_end].T).T
    return cut_in, waits_s[outcomes.is_end]


@dataclass(frozen=True)
class Curve:
    """The share of holds that are cut in on, and the mean wait over ends, at each setting."""

    cut_in: np.ndarray
    latency_s: np.ndarray

    def frontier(self) -> "Curve":
        """The settings that no other beats on both counts, in rising order of cut-ins."""
        known = np.isfinite(self.cut_in + self.latency_s)
        cut_in, latency_s = self.cut_in[known], self.latency_s[known]
        order = np.lexsort((latency_s, cut_in))
        best = order[np.diff(np.minimum.accumulate(latency_s[order]), prepend=np.inf) < 0]
        return Curve(cut_in[best], latency_s[best])

    def latency_at(self, rate: float) -> float | None:
        """Interpolated between the two settings around `rate`. None where no setting has so few cut-ins."""
        best = self.frontier()
        if not len(best.cut_in) or rate < best.cut_in[0] - ROUNDING:
            return None
        return float(np.interp(rate, best.cut_in, best.latency_s))


def latency_curve(waits_s: np.ndarray, outcomes: Outcomes) -> Curve:
    """`waits_s` is [pauses, settings]. With one class only, the curve reaches no rate."""
    cut_in, latency_s = score_waits(waits_s, outcomes)
    with np.errstate(invalid="ignore"):
        return Curve(cut_in.sum(0) / len(cut_in), latency_s.sum(0) / len(latency_s))


def blocks(pauses: int, settings: int) -> Iterator[np.ndarray]:
    """Masks that divide the pauses so that the waits of one block take little memory."""
    block = np.arange(pauses) // max(1, _BLOCK_CELLS // settings)
    return (block == number for number in np.unique(block))


def policy_curve(policy: WaitPolicy, scores: Scores, outcomes: Outcomes, levels: np.ndarray = LEVELS) -> Curve:
    """`latency_curve` of a policy's sweep, for any number of pauses."""
    cut_ins, latency_s = np.zeros((2, len(levels)))
    for keep in blocks(len(outcomes), len(levels)):
        cut, waited_s = score_waits(policy.sweep(scores.select(keep), levels), outcomes.select(keep))
        cut_ins += cut.sum(0)
        latency_s += waited_s.sum(0)
    with np.errstate(invalid="ignore"):
        return Curve(cut_ins / len(outcomes.holds_s), latency_s / outcomes.is_end.sum())


def timer_settings(outcomes: Outcomes, min_wait_s: float = PAUSE_S, most: int = 1000) -> np.ndarray:
    """The waits worth trying: the holds' own lengths, thinned evenly by rank where there are very many."""
    holds_s = np.sort(outcomes.holds_s)
    if len(holds_s) > most:
        holds_s = holds_s[np.linspace(0, len(holds_s) - 1, most + 1).round().astype(int)]
    return np.unique(np.append(np.maximum(holds_s, min_wait_s), min_wait_s))


def timer_curve(outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> Curve:
    """The baseline: always wait for the same length of silence."""
    settings_s = timer_settings(outcomes, min_wait_s)
    return latency_curve(np.broadcast_to(settings_s, (len(outcomes), len(settings_s))), outcomes)


def label_curve(p_end: np.ndarray, outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> Curve:
    """Lala's label-based approach: answer at once where the model says `end`, and otherwise fall back on a timer."""
    settings_s = timer_settings(outcomes, min_wait_s, most=300)
    return latency_curve(np.where(p_end[:, None] > THRESHOLD, min_wait_s, settings_s), outcomes)
