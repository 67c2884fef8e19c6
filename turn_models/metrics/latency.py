"""Latency against cut-ins: the one rule that scores waits, whoever produced them, and the curves made from it."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from turn_models.metrics.classification import THRESHOLD
from turn_models.runtime.policy import LEVELS, PAUSE_S, Policy, Scores

TABLE_RATES = (0.2, 0.15, 0.1, 0.05)  # the cut-in rates of Lala's Table 3
ROUNDING = 1e-9  # 1.3 - 1.0 is not longer than 0.3
_BLOCK_CELLS = 1_000_000
_MOST_TIMEOUTS = 1000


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

    def latencies_at(self, rates: Sequence[float]) -> np.ndarray:
        """Interpolated between the two settings around each rate. Infinite where no setting has so few cut-ins."""
        best = self.frontier()
        if not len(best.cut_in):
            return np.full(len(rates), np.nan)
        return np.interp(rates, best.cut_in - ROUNDING / 1000, best.latency_s, left=np.inf)

    def latency_at(self, rate: float) -> float | None:
        """None where the rate is not reached: a curve is never extrapolated."""
        latency_s = float(self.latencies_at([rate])[0])
        return latency_s if np.isfinite(latency_s) else None


def latency_curve(waits_s: np.ndarray, outcomes: Outcomes) -> Curve:
    """`waits_s` is [pauses, settings]. With one class only, the curve reaches no rate."""
    cut_in, latency_s = score_waits(waits_s, outcomes)
    with np.errstate(invalid="ignore"):
        return Curve(cut_in.sum(0) / len(cut_in), latency_s.sum(0) / len(latency_s))


@dataclass(frozen=True)
class Sweep:
    """The waits of many pauses at many settings, made a block at a time. No wait falls as the setting rises."""

    settings: int
    waits_s: Callable[[np.ndarray], np.ndarray]  # from a mask over the pauses to [its pauses, settings]

    @classmethod
    def policy(cls, policy: Policy, scores: Scores, levels: np.ndarray = LEVELS) -> "Sweep":
        return cls(len(levels), lambda keep: policy.sweep(scores.select(keep), levels))

    @classmethod
    def timer(cls, outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> "Sweep":
        """The baseline: always wait for the same length of silence."""
        timeouts_s = _timeouts(outcomes, min_wait_s)
        return cls(len(timeouts_s), lambda keep: np.broadcast_to(timeouts_s, (keep.sum(), len(timeouts_s))))

    @classmethod
    def label_based(cls, p_end: np.ndarray, outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> "Sweep":
        """Answer at once where the model says `end`, and otherwise fall back on a timer."""
        timeouts_s = _timeouts(outcomes, min_wait_s)
        return cls(len(timeouts_s), lambda keep: np.where(p_end[keep, None] > THRESHOLD, min_wait_s, timeouts_s))

    def tally(self, outcomes: Outcomes) -> "Tally":
        names, group = np.unique(outcomes.group, return_inverse=True)
        cut_ins, latency_s = np.zeros((2, len(names), self.settings))
        block = np.arange(len(outcomes)) // max(1, _BLOCK_CELLS // self.settings)
        for keep in (block == number for number in np.unique(block)):
            part = outcomes.select(keep)
            cut, waited_s = score_waits(self.waits_s(keep), part)
            _add_by_group(cut_ins, group[keep][~part.is_end], cut)
            _add_by_group(latency_s, group[keep][part.is_end], waited_s)
        holds, ends = (np.bincount(group, kind, len(names)) for kind in (~outcomes.is_end, outcomes.is_end))
        return Tally(holds, ends, cut_ins, latency_s)


@dataclass(frozen=True)
class Tally:
    """Sums for each group, in sorted order, from which the curve of any resample follows."""

    holds: np.ndarray  # [groups]
    ends: np.ndarray  # [groups]
    cut_ins: np.ndarray  # [groups, settings]
    latency_s: np.ndarray  # [groups, settings]

    @classmethod
    def concatenate(cls, parts: "Sequence[Tally]") -> "Tally":
        return cls(*(np.concatenate(arrays) for arrays in zip(*map(astuple, parts), strict=True)))

    def curve(self) -> Curve:
        return self.curves(np.ones((1, len(self.holds))))[0]

    def curves(self, weights: np.ndarray) -> list[Curve]:
        """A curve for each row of `weights` [draws, groups]."""
        with np.errstate(invalid="ignore"):
            cut_in = weights @ self.cut_ins / (weights @ self.holds)[:, None]
            return list(map(Curve, cut_in, weights @ self.latency_s / (weights @ self.ends)[:, None]))

    def pruned(self) -> "Tally":
        """Without the settings that wait longer than the one before and spare no hold."""
        useful = np.diff(self.cut_ins.sum(0), prepend=np.inf) != 0
        return Tally(self.holds, self.ends, self.cut_ins[:, useful], self.latency_s[:, useful])


def policy_curve(policy: Policy, scores: Scores, outcomes: Outcomes, levels: np.ndarray = LEVELS) -> Curve:
    return Sweep.policy(policy, scores, levels).tally(outcomes).curve()


def timer_curve(outcomes: Outcomes, min_wait_s: float = PAUSE_S) -> Curve:
    return Sweep.timer(outcomes, min_wait_s).tally(outcomes).curve()


def _timeouts(outcomes: Outcomes, min_wait_s: float) -> np.ndarray:
    """The fixed waits worth trying: the holds' own lengths, thinned evenly by rank where there are very many."""
    holds_s = np.sort(outcomes.holds_s)
    if len(holds_s) > _MOST_TIMEOUTS:
        holds_s = holds_s[np.linspace(0, len(holds_s) - 1, _MOST_TIMEOUTS + 1).round().astype(int)]
    return np.unique(np.append(np.maximum(holds_s, min_wait_s), min_wait_s))


def _add_by_group(sums: np.ndarray, group: np.ndarray, rows: np.ndarray) -> None:
    for number in np.unique(group):
        sums[number] += rows[group == number].sum(0)
