"""The figures in plain words. A win or a loss is claimed only where the interval excludes zero."""

from dataclasses import dataclass

from turn_models.evaluation.comparison import OperatingPoint
from turn_models.evaluation.report.figures import Figures
from turn_models.evaluation.report.tables import MS, PERCENT, percent
from turn_models.evaluation.report.wording import shown, sooner
from turn_models.training.folder import READY_MADE

_OUTCOMES = {1: "sooner", 0: "undecided", -1: "later"}
_NOTICEABLE_S = 0.03  # a timer is itself a little later than the best timer that cuts in as often
_MANY_MISSED = 0.1  # of the turns


@dataclass(frozen=True)
class Verdict:
    """About the setting that is exported, since that is what a robot will do."""

    outcome: str  # sooner, later or undecided, against a timer that cuts in as often
    basis: str  # setting or replay
    headline: str
    speed: str
    interruptions: str
    advice: str
    details: list[str]


def deployed(figures: Figures) -> OperatingPoint:
    """A replay, where there is one, is nearer to the robot than the annotated pauses."""
    return figures.replay.operating_point if figures.replay else figures.model.operating_point


def verdict(figures: Figures, small_encoder: bool = False) -> Verdict:
    data, point, replay = figures.data, deployed(figures), figures.replay
    basis = "replay" if replay else "setting"
    if not data.ends or not data.holds:
        lack = f"No verdict: the scored pauses have no {'holds' if data.ends else 'ends'}."
        return Verdict("undecided", basis, lack, "Not known.", "Not known.", "Record more dialogues.", [])
    gain, missed = point.sooner_than_timer_s, replay.missed_turns if replay else 0
    headline = f"{sooner(figures.model.name, 'a timer that interrupts as often', gain)}."
    outcome = _OUTCOMES[gain.sign if abs(gain.value or 0) > _NOTICEABLE_S else 0]
    if missed > _MANY_MISSED * data.ends:
        outcome, headline = "later", f"{figures.model.name} missed {missed} of {data.ends} turns."
    speed = (
        f"It answers in {MS.number(point.mean_latency_s.value)} ms on average, and 9 times in 10 within "
        f"{MS.number(point.p90_latency_s)} ms. That timer takes {MS.number(point.matched_timer_s)} ms."
    )
    interruptions = (
        f"It interrupts {PERCENT.number(point.cut_in.value)}% of the pauses in which the speaker had not finished. "
        f"You asked for {percent(figures.target_cut_in)}."
    )
    if _interrupts_too_often(figures):
        interruptions += " That is clearly more."
    details = []
    if replay:
        offline = figures.model.operating_point
        details.append(
            f"These figures are from a replay of the recordings. Missed turns: {missed} of {data.ends}. Turn ends "
            f"outside any labelled pause: {replay.stray_turn_ends}. On the annotated pauses it interrupts "
            f"{shown(offline.cut_in, PERCENT)}% and answers in {MS.number(offline.mean_latency_s.value)} ms."
        )
    opening = "In replay, " if replay else "As exported, "
    advice = _advice(figures, outcome, missed > _MANY_MISSED * data.ends, small_encoder)
    return Verdict(outcome, basis, opening + headline, speed, interruptions, advice, details)


def _interrupts_too_often(figures: Figures) -> bool:
    return (deployed(figures).cut_in.low or 0) > figures.target_cut_in


def _advice(figures: Figures, outcome: str, misses_turns: bool, small_encoder: bool) -> str:
    ready = next((each.over_model for each in figures.others if each.name == READY_MADE), None)
    if figures.data.synthetic:
        return "Record real people. Synthetic speech cannot show how the model will do with them."
    if misses_turns:
        return "Check the recordings: noise or other voices hide the pauses. Put the microphone nearer to the user."
    if ready and ready.sooner_s[figures.target_cut_in].sign > 0:
        return "Keep the ready-made model, which is clearly sooner here. Record more before you train again."
    larger = " Training with --speech_encoder=openai/whisper-base may gain more." if small_encoder else ""
    if outcome == "sooner" and _interrupts_too_often(figures):
        return "Record more: it beats a timer, but interrupts too often. Until then, give a lower --target_cut_in."
    if outcome == "sooner":
        return f"Deploy it: export.py writes the file for your robot.{larger}"
    if deployed(figures).sooner_than_timer_s.low is None:
        return "Record more: the test part is too small to judge by. Until then, train with --folds=5 to test on all."
    return f"Record more, since it is not yet clearly better than a timer.{larger}"
