"""Detectors measured on the same pauses and the same resamples, so that every difference is paired."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.evaluation.scored import Scored, by_speakers, outcomes_of
from turn_models.metrics.classification import weighted_auc
from turn_models.metrics.intervals import DRAWS, Bootstrap, Estimate
from turn_models.metrics.latency import TABLE_RATES, Curve, Sweep, score_waits
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import LEVELS, PAUSE_S

_USUAL_RATE = 0.1  # a setting that hardly ever cuts in needs no more holds to be judged than one at this rate
FEWEST_CUT_INS = 3  # for an interval on a latency


@dataclass(frozen=True)
class Measured:
    """One detector's curve, and its figures in each resample."""

    name: str
    curves: list[Curve]  # [draws]
    latency_s: dict[float, np.ndarray]  # by cut-in rate, [draws]
    auc: np.ndarray  # [draws]

    @property
    def curve(self) -> Curve:
        return self.curves[0]


@dataclass(frozen=True)
class Gain:
    """How much better one detector is than another. Positive is better; latencies are by cut-in rate."""

    sooner_s: dict[float, Estimate]
    sooner_share: dict[float, Estimate]  # of the other's latency
    auc: Estimate


@dataclass(frozen=True)
class OperatingPoint:
    """What one setting really gave."""

    cut_in: Estimate
    mean_latency_s: Estimate
    p90_latency_s: float | None
    matched_timer_s: float | None  # the wait of a timer that cuts in as often
    sooner_than_timer_s: Estimate  # than that one


class Comparison:
    """`gain(measure(a), measure(b))` compares two detectors, and `gain(measure(a), timer)` one with the baseline."""

    def __init__(
        self,
        pauses: Sequence[Pause],
        rates: Sequence[float] = TABLE_RATES,
        min_wait_s: float = PAUSE_S,
        draws: int = DRAWS,
    ):
        if not pauses:
            raise InputError("There are no pauses to score. Check the test dialogues and the user's name.")
        self.rates = sorted(set(rates), reverse=True)
        self.outcomes = outcomes_of(pauses)
        self.bootstrap = Bootstrap(self.outcomes.group, draws)
        self.resampled = "groups of speakers" if by_speakers(pauses) else "dialogues"
        self._min_wait_s = min_wait_s
        self._identities = _identities(pauses)

    @cached_property
    def timer(self) -> Measured:
        """The best fixed wait, tuned again in each resample."""
        return self._measured("Timer", Sweep.timer(self.outcomes, self._min_wait_s), None)

    def measure(self, scored: Scored) -> Measured:
        if _identities(scored.pauses) != self._identities:
            raise InputError(f"{scored.name} was scored on other pauses. Compare detectors on the same ones.")
        levels = _levels(len(self.outcomes))
        return self._measured(scored.name, Sweep(len(levels), lambda keep: scored.sweep(keep, levels)), scored)

    def label_based(self, scored: Scored) -> Measured:
        sweep = Sweep.label_based(scored.scores.p_end, self.outcomes, self._min_wait_s)
        return self._measured("Label-based", sweep, scored)

    def latencies(self, measured: Measured) -> dict[float, Estimate]:
        return {rate: self._estimate(draws, rate, lowest=0) for rate, draws in measured.latency_s.items()}

    def aucs(self, p_end: np.ndarray) -> np.ndarray:
        return weighted_auc(self.outcomes.is_end, p_end, self.bootstrap.weights, self.bootstrap.group)

    def gain(self, measured: Measured, over: Measured) -> Gain:
        pairs = {rate: (measured.latency_s[rate], over.latency_s[rate]) for rate in self.rates}
        with np.errstate(invalid="ignore"):
            return Gain(
                {rate: self._estimate(other - own, rate) for rate, (own, other) in pairs.items()},
                {
                    rate: self._estimate(1 - own / other, rate, highest=1) if np.isfinite(other[0]) else Estimate(None)
                    for rate, (own, other) in pairs.items()
                },
                self.bootstrap.estimate(measured.auc - over.auc, -1, 1),
            )

    def operating_point(self, waits_s: np.ndarray) -> OperatingPoint:
        cut_in, latency_s = score_waits(waits_s, self.outcomes)
        holds, ends = ~self.outcomes.is_end, self.outcomes.is_end
        rates, means_s = self.bootstrap.means(cut_in, holds), self.bootstrap.means(latency_s, ends)
        timer_s = np.array(
            [curve.latencies_at([rate])[0] for curve, rate in zip(self.timer.curves, rates, strict=True)]
        )
        return OperatingPoint(
            self.bootstrap.rate(cut_in, holds),
            self.bootstrap.estimate(means_s, lowest=0),
            float(np.quantile(latency_s, 0.9)) if len(latency_s) else None,
            float(timer_s[0]) if np.isfinite(timer_s[0]) else None,
            self._estimate(timer_s - means_s, max(rates[0], _USUAL_RATE)),
        )

    def _estimate(self, draws: np.ndarray, rate: float, **bounds: float) -> Estimate:
        """A latency at a rate rests on the few holds that are cut in on, and no resample has a longer one."""
        estimate = self.bootstrap.estimate(draws, **bounds)
        return estimate if rate * len(self.outcomes.holds_s) >= FEWEST_CUT_INS - 1e-9 else Estimate(estimate.value)

    def _measured(self, name: str, sweep: Sweep, scored: Scored | None) -> Measured:
        curves = sweep.tally(self.outcomes).pruned().curves(self.bootstrap.weights)
        latency_s = np.array([curve.latencies_at(self.rates) for curve in curves])
        aucs = self.aucs(scored.scores.p_end) if scored else np.full(len(curves), 0.5)
        return Measured(name, curves, dict(zip(self.rates, latency_s.T, strict=True)), aucs)


def _identities(pauses: Sequence[Pause]) -> list[tuple[str, str, float, bool]]:
    return [(pause.dialogue.name, pause.ipu.speaker, pause.ipu.end_s, pause.is_end) for pause in pauses]


def _levels(pauses: int) -> np.ndarray:
    """With few holds a curve moves in steps, whose corners a coarse sweep would miss. Few pauses afford a fine one."""
    fineness = int(np.clip(10_000 // pauses, 1, 10))
    fine = np.linspace(LEVELS[0], LEVELS[-1], (len(LEVELS) - 1) * fineness + 1)
    return np.concatenate([[-100.0], fine, np.geomspace(LEVELS[-1], 1000, 40)[1:]])
