"""Every figure of a report, as plain data. `metrics.json` is this, with the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from turn_models.corpus.intentions import INTENTIONS
from turn_models.evaluation.comparison import Comparison, Gain, Measured, OperatingPoint
from turn_models.evaluation.report.breakdowns import Part, breakdowns
from turn_models.evaluation.scored import Scored
from turn_models.metrics.calibration import reliability
from turn_models.metrics.classification import Classification, classification, random_baseline, recalls
from turn_models.metrics.eot_bench import EotBench, eot_bench, eot_bench_timer
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.latency import TABLE_RATES, Curve
from turn_models.progress import progress


@dataclass(frozen=True)
class Replay:
    """What the exported detector did on the recordings themselves, with its own VAD."""

    waits_s: np.ndarray  # [pauses] infinite where it never fired
    max_wait_s: float  # what a missed turn counts as
    stray_turn_ends: int = 0  # those that belong to no labelled pause


@dataclass(frozen=True)
class ReportContext:
    title: str
    target_cut_in: float
    timer_waits_s: Sequence[float]  # the timer tuned on validation, for each of the main detector's policies
    policy_name: str = "FSTTM"
    recognizer_lag_s: float | None = None  # None where the model reads no words
    transcripts: bool = True  # the words are a transcript's, and not a recognizer's timed hypotheses
    notes: Sequence[str] = ()
    embed_audio: bool = True
    replay: Replay | None = None
    small_encoder: bool = False  # the model hears audio through it, so the large one may do better


@dataclass(frozen=True)
class Data:
    """What was scored, and what limits the figures' meaning."""

    dialogues: int
    pauses: int
    ends: int
    holds: int
    resampled: str
    resampled_count: int
    synthetic: bool
    both_speakers: bool
    recognizer_lag_s: float | None
    transcripts: bool
    upper_bound: bool


@dataclass(frozen=True)
class Intentions:
    recall: dict[str, float]  # of the intentions that occur
    unweighted_average_recall: float
    chance: float


@dataclass(frozen=True)
class Detector:
    name: str
    notes: tuple[str, ...]
    classification: Classification
    auc: Estimate
    auc_with_all_words: Estimate | None  # where late words revise the score
    calibration_error: float
    latency_s: dict[float, Estimate]  # by cut-in rate
    over_timer: Gain
    over_model: Gain | None  # over the main detector
    operating_point: OperatingPoint
    eot_bench: EotBench
    intentions: Intentions | None


@dataclass(frozen=True)
class Timer:
    latency_s: dict[float, Estimate]
    operating_point: OperatingPoint
    eot_bench: EotBench


@dataclass(frozen=True)
class LabelBased:
    latency_s: dict[float, Estimate]
    over_timer: Gain


@dataclass(frozen=True)
class Replayed:
    operating_point: OperatingPoint  # a missed turn counts as the policy's longest wait
    sooner_than_timer_s: Estimate
    missed_turns: int
    stray_turn_ends: int


@dataclass(frozen=True)
class Figures:
    target_cut_in: float
    policy: str
    data: Data
    model: Detector
    others: list[Detector]
    timer: Timer
    label_based: LabelBased
    random: Classification
    replay: Replayed | None
    breakdowns: dict[str, list[Part]]

    @property
    def detectors(self) -> list[Detector]:
        return [self.model, *self.others]


@dataclass(frozen=True)
class Curves:
    timer: Curve
    label_based: Curve
    detectors: list[Curve]  # the main one first


def figures_of(main: Scored, others: Sequence[Scored], context: ReportContext) -> tuple[Figures, Curves]:
    comparison = Comparison(main.pauses, [*TABLE_RATES, context.target_cut_in], main.min_wait_s)
    outcomes, timer, labels = comparison.outcomes, comparison.timer, comparison.label_based(main)
    detectors: list[Detector] = []
    measured: list[Measured] = []
    for scored in progress([main, *others], "Measuring", unit="detector"):
        measured.append(comparison.measure(scored))
        detectors.append(_detector(comparison, scored, measured[-1], measured[0], context.transcripts))
    timer_waits_s = np.asarray(context.timer_waits_s, float)[main.policy_of]
    figures = Figures(
        target_cut_in=context.target_cut_in,
        policy=context.policy_name,
        data=_data(comparison, main, context),
        model=detectors[0],
        others=detectors[1:],
        timer=Timer(comparison.latencies(timer), comparison.operating_point(timer_waits_s), eot_bench_timer(outcomes)),
        label_based=LabelBased(comparison.latencies(labels), comparison.gain(labels, timer)),
        random=random_baseline(float(outcomes.is_end.mean())),
        replay=_replayed(comparison, context.replay) if context.replay else None,
        breakdowns=breakdowns(main, outcomes, timer_waits_s, context.target_cut_in),
    )
    return figures, Curves(timer.curve, labels.curve, [each.curve for each in measured])


def _data(comparison: Comparison, main: Scored, context: ReportContext) -> Data:
    dialogues = {pause.dialogue for pause in main.pauses}
    ends = int(comparison.outcomes.is_end.sum())
    return Data(
        dialogues=len({dialogue.name for dialogue in dialogues}),
        pauses=len(main.pauses),
        ends=ends,
        holds=len(main.pauses) - ends,
        resampled=comparison.resampled,
        resampled_count=comparison.bootstrap.groups,
        synthetic=any(dialogue.synthetic for dialogue in dialogues),
        both_speakers=any(not dialogue.user for dialogue in dialogues),
        recognizer_lag_s=context.recognizer_lag_s,
        transcripts=context.transcripts,
        upper_bound=context.transcripts and context.recognizer_lag_s == 0,
    )


def _detector(
    comparison: Comparison, scored: Scored, measured: Measured, main: Measured, transcripts: bool
) -> Detector:
    scores, outcomes, estimate = scored.scores, comparison.outcomes, comparison.bootstrap.estimate
    # A recognizer's last words come only where the pause lasts, so with them a score would give the label away.
    revised = transcripts and len(scores.pause) > len(scores)
    return Detector(
        name=scored.name,
        notes=scored.notes,
        classification=classification(outcomes.is_end, scores.p_end),
        auc=estimate(measured.auc, 0, 1),
        auc_with_all_words=estimate(comparison.aucs(scores.logits[scores.last_rows, 0]), 0, 1) if revised else None,
        calibration_error=reliability(outcomes.is_end, scores.p_end).error,
        latency_s=comparison.latencies(measured),
        over_timer=comparison.gain(measured, comparison.timer),
        over_model=None if measured is main else comparison.gain(measured, main),
        operating_point=comparison.operating_point(scored.waits_s),
        eot_bench=eot_bench(scores, outcomes, scored.min_wait_s),
        intentions=_intentions(scored),
    )


def _intentions(scored: Scored) -> Intentions | None:
    """How well the intention head did, where there is one and some acts are known."""
    actual = np.array([pause.intention for pause in scored.pauses])
    known = actual != ""
    if scored.intentions is None or not known.any():
        return None
    recall = recalls(actual[known], np.array(INTENTIONS)[scored.intentions[known].argmax(1)])
    return Intentions(recall, float(np.mean(list(recall.values()))), 1 / len(recall))


def _replayed(comparison: Comparison, replay: Replay) -> Replayed:
    # Leaving missed turns out would reward a detector for missing the hard ones.
    missed = comparison.outcomes.is_end & np.isinf(replay.waits_s)
    point = comparison.operating_point(np.where(missed, replay.max_wait_s, replay.waits_s))
    return Replayed(point, point.sooner_than_timer_s, int(missed.sum()), int(replay.stray_turn_ends))
