"""The findings in plain words. A win or a loss is claimed only where the interval excludes zero."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from turn_models.corpus.dialogue import Pause
from turn_models.evaluation.comparison import OperatingPoint
from turn_models.evaluation.report.figures import Data, Figures, Replayed
from turn_models.evaluation.report.tables import MS, PERCENT, percent
from turn_models.metrics.intervals import Estimate

REPLAY_TOLERANCE = 0.03  # a replay whose cut-in rate is further than this from the offline one decides the verdict
_SYNTHETIC = "Synthetic speech: these figures support no claim of accuracy."
_BOTH_SPEAKERS = "Both speakers count."
_UPPER_BOUND = "Upper bound: transcripts with no recognizer lag."
_OUTCOMES = {1: "sooner", 0: "undecided", -1: "later"}


@dataclass(frozen=True)
class Verdict:
    outcome: str  # sooner, later or undecided
    basis: str  # curve or replay
    headline: str
    details: list[str]


def verdict(findings: Figures) -> Verdict:
    model, rate, replay = findings.model, findings.target_cut_in, findings.replay
    gain, share = model.over_timer.sooner_s[rate], model.over_timer.sooner_share[rate].value
    offline = _headline(findings, f"At {percent(rate)} cut-ins", gain, share)
    details: list[str] = []
    if 0 < findings.data.holds < 1 / rate:
        why = f"it takes {math.ceil(1 / rate)} holds to measure {percent(rate)} cut-ins"
        return Verdict("undecided", "curve", f"No verdict: {why}, and the test has {findings.data.holds}.", details)
    if gain.value is not None:
        own_s, timer_s = model.latency_s[rate].value, findings.timer.latency_s[rate].value
        details.append(
            f"Its mean latency at {percent(rate)} is {MS.number(own_s)} ms, and the timer's {MS.number(timer_s)} ms."
        )
    if findings.data.ends and findings.data.holds:
        details.append(
            f"Set on validation, it {_gave(model.operating_point)}. "
            f"A timer set in the same way {_gave(findings.timer.operating_point)}."
        )
        if (model.operating_point.cut_in.low or 0) > rate:
            details.append(f"That is clearly more cut-ins than the {percent(rate)} asked for.")
    if replay:
        details.append(
            f"Replayed on the recordings with its own VAD, it {_gave(replay.operating_point)}. "
            f"Missed turns: {replay.missed_turns} of {findings.data.ends}. "
            f"Turn ends outside any labelled pause: {replay.stray_turn_ends}."
        )
        if _departs(replay, model.operating_point):
            where = f"In replay, at {PERCENT.number(replay.operating_point.cut_in.value)}% cut-ins"
            why = "The replay's cut-in rate is over 3 points from the offline one, so the replay decides."
            gain = replay.sooner_than_timer_s
            details.insert(0, f"{why} Offline, on the annotated pauses: {offline}")
            return Verdict(_OUTCOMES[gain.sign], "replay", _headline(findings, where, gain, None), details)
    return Verdict(_OUTCOMES[gain.sign], "curve", offline, details)


def stamp(pauses: Sequence[Pause], upper_bound: bool = False) -> str:
    """The few words that go wherever a figure from these pauses does."""
    dialogues = {pause.dialogue for pause in pauses}
    synthetic, both = any(each.synthetic for each in dialogues), any(not each.user for each in dialogues)
    return " ".join([_SYNTHETIC] * synthetic + [_UPPER_BOUND] * upper_bound + [_BOTH_SPEAKERS] * both)


def method_notes(data: Data, target_cut_in: float) -> list[str]:
    """What the figures rest on."""
    dialogues = "1 dialogue" if data.dialogues == 1 else f"{data.dialogues:,} dialogues"
    notes = [f"Scored on {data.pauses:,} pauses ({data.ends:,} ends, {data.holds:,} holds) in {dialogues}."]
    if data.resampled_count > 1:
        notes.append(
            f"Brackets are 95% intervals from a paired bootstrap over {data.resampled_count:,} {data.resampled}, "
            "with the timer tuned again in each resample."
        )
    if 0 < data.holds * target_cut_in < 10:
        notes.append(f"Holds are few: each one moves the cut-in rate by {100 / data.holds:.1f} points.")
    if data.recognizer_lag_s is not None and not data.upper_bound:
        source = "the transcript's" if data.transcripts else "a recognizer's timed hypotheses"
        lag = f", delayed by a recognizer lag of {MS.number(data.recognizer_lag_s)} ms" * data.transcripts
        notes.append(f"Words are {source}{lag}.")
    return notes


def _headline(findings: Figures, where: str, gain: Estimate, share: float | None) -> str:
    data, name = findings.data, findings.model.name
    if not data.ends or not data.holds:
        return f"No verdict: the scored pauses have no {'holds' if data.ends else 'ends'}."
    if gain.value is None:
        return f"{where}, {name} does not beat the timer: none of its settings has so few cut-ins."
    direction = 1 if gain.value >= 0 else -1
    size = f"{MS.number(abs(gain.value))} ms" + ("" if share is None else f" ({abs(share):.0%})")
    difference = f"{size} {_OUTCOMES[direction]}"
    if gain.low is None or gain.high is None:
        why = "a single test dialogue gives no interval" if data.resampled_count == 1 else "the data give no interval"
        return f"No verdict: {why}. {where}, {name} measured {difference} than the best timer, which may be chance."
    low, high = sorted([direction * gain.low, direction * gain.high])
    span = f"{MS.number(low)} to {MS.number(high)} ms"
    if gain.sign:
        return f"{where}, {name} answers {difference} than the best timer (95% interval {span})."
    return (
        f"{where}, {name} is not shown to beat the best timer: it measured {difference}, with a 95% interval of {span}."
    )


def _gave(point: OperatingPoint) -> str:
    share, interval = PERCENT.parts(point.cut_in)
    mean, p90 = MS.number(point.mean_latency_s.value), MS.number(point.p90_latency_s)
    rate = f"{share}% {interval}".strip()
    return f"cut in on {rate} of holds and answered in {mean} ms on average (90th percentile {p90} ms)"


def _departs(replay: Replayed, offline: OperatingPoint) -> bool:
    return abs((replay.operating_point.cut_in.value or 0) - (offline.cut_in.value or 0)) > REPLAY_TOLERANCE + 1e-9
