"""Where a detector does well and badly: by scenario, speaker and IPU length."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.scored import Scored
from turn_models.metrics.classification import auc
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.latency import Outcomes, latency_curve

_LENGTHS_S = (0.5, 1.0, 2.0, 4.0)
_LENGTH_NAMES = ("under 0.5 s", "0.5 to 1 s", "1 to 2 s", "2 to 4 s", "4 s or more")


@dataclass(frozen=True)
class Part:
    """Some of the pauses at the operating point, beside the timer tuned on validation. NaN where a class is absent."""

    name: str
    pauses: int
    end_share: float
    auc: float
    cut_in: float
    latency_s: float
    timer_cut_in: float
    timer_latency_s: float
    sooner_s: Estimate | None  # than the best timer for this part, at the target; for scenarios only


def breakdowns(scored: Scored, outcomes: Outcomes, timer_waits_s: np.ndarray, rate: float) -> dict[str, list[Part]]:
    p_end, waits_s = scored.scores.p_end, np.stack([scored.waits_s, timer_waits_s], axis=1)

    def part(name: str, keep: np.ndarray, sooner_s: Estimate | None = None) -> Part:
        own = outcomes.select(keep)
        both = latency_curve(waits_s[keep], own)
        (cut_in, timer_cut_in), (latency_s, timer_latency_s) = both.cut_in.tolist(), both.latency_s.tolist()
        figures = float(own.is_end.mean()), auc(own.is_end, p_end[keep]), cut_in, latency_s
        return Part(name, len(own), *figures, timer_cut_in, timer_latency_s, sooner_s)

    scenarios = _largest_first([pause.dialogue.scenario for pause in scored.pauses])
    speakers = _largest_first([pause.ipu.speaker for pause in scored.pauses])
    length = np.digitize([pause.ipu.end_s - pause.ipu.start_s for pause in scored.pauses], _LENGTHS_S)
    return {
        "scenario": [
            part(name, keep, None if keep.all() else _sooner(scored.select(keep), rate)) for name, keep in scenarios
        ],
        "speaker": [part(name, keep) for name, keep in speakers],
        "ipu_length": [part(_LENGTH_NAMES[number], length == number) for number in np.unique(length)],
    }


def _largest_first(values: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    names, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((str(names[number]), index == number) for number in np.argsort(-counts, kind="stable"))


def _sooner(scored: Scored, rate: float) -> Estimate:
    comparison = Comparison(scored.pauses, [rate], scored.min_wait_s)
    return comparison.gain(comparison.measure(scored), comparison.timer).sooner_s[rate]
