"""The tables of a report. One that does not apply has no rows."""

from dataclasses import astuple

from turn_models.evaluation.comparison import OperatingPoint
from turn_models.evaluation.report.figures import Figures
from turn_models.evaluation.report.tables import (
    COUNT,
    MS,
    MS_GAIN,
    PERCENT,
    SCORE,
    SCORE_GAIN,
    TEXT,
    Cell,
    Table,
    percent,
)
from turn_models.evaluation.report.wording import rate_columns
from turn_models.metrics.classification import Classification
from turn_models.metrics.intervals import Estimate


def report_tables(figures: Figures) -> list[Table]:
    makers = _classification, _latency, _gains, _operating_point, _comparison, _late_words, _intentions, _eot_bench
    return [make(figures) for make in makers] + [_breakdown(figures, by) for by in figures.breakdowns]


def _classification(figures: Figures) -> Table:
    def cells(of: Classification) -> list[Cell]:
        return [of.precision, of.recall, of.f1, of.macro_f1, of.accuracy]

    return Table(
        "classification",
        "End or hold, 200 ms into the pause (Lala's Table 2)",
        [("Model", TEXT), *((name, SCORE) for name in ("Precision", "Recall", "F1", "Macro F1", "Accuracy", "AUC"))],
        [
            ["Random", *cells(figures.random), figures.random.auc],
            *([each.name, *cells(each.classification), each.auc] for each in figures.detectors),
        ],
        "A pause is called an end where p_end is above 0.5. Random guesses as many ends as there are.",
    )


def _row(name: str, by_rate: dict[float, Estimate]) -> list[Cell]:
    return [name, *by_rate.values()]


def _latency(figures: Figures) -> Table:
    return Table(
        "latency",
        "Mean latency in ms at each cut-in rate (Lala's Table 3)",
        [("Policy", TEXT), *rate_columns(list(figures.timer.latency_s), MS)],
        [
            _row("Timer", figures.timer.latency_s),
            _row(f"{figures.model.name}, label-based", figures.label_based.latency_s),
            _row(figures.model.name, figures.model.latency_s),
            *(_row(each.name, each.latency_s) for each in figures.others),
        ],
        "Each figure is the best that any setting gave on these very pauses, as in the paper. Label-based answers at "
        "once where p_end is above 0.5, and otherwise waits as a timer does. N/A: no setting has so few cut-ins.",
    )


def _gains(figures: Figures) -> Table:
    gains = [(f"{figures.model.name}, label-based", figures.label_based.over_timer.sooner_s)]
    gains += [(each.name, each.over_timer.sooner_s) for each in figures.detectors]
    return Table(
        "sooner_than_timer",
        "Sooner than the best timer, in ms",
        [("Policy", TEXT), *rate_columns(list(figures.timer.latency_s), MS_GAIN)],
        [_row(name, gain) for name, gain in gains if any(each.value is not None for each in gain.values())],
        "These intervals are paired, so judge a difference by them and not by the overlap of those above.",
    )


def _operating_point(figures: Figures) -> Table:
    points: list[tuple[str, OperatingPoint]] = [("Timer", figures.timer.operating_point)]
    points += [(each.name, each.operating_point) for each in figures.detectors]
    caption = "The setting was fixed before these pauses were seen, so this is what to expect in use."
    if replay := figures.replay:
        points.insert(2, (f"{figures.model.name}, replayed", replay.operating_point))
        caption += " In the replay a missed turn counts as the policy's longest wait."
    return Table(
        "operating_point",
        f"What each detector did, set for {percent(figures.target_cut_in)} cut-ins",
        [("Detector", TEXT), ("Cut-ins (%)", PERCENT), ("Mean latency (ms)", MS), ("90th percentile (ms)", MS)],
        [[name, point.cut_in, point.mean_latency_s, point.p90_latency_s] for name, point in points],
        caption,
    )


def _comparison(figures: Figures) -> Table:
    rate, main = figures.target_cut_in, figures.model.name
    return Table(
        "comparison",
        f"Other detectors on the same pauses, at {percent(rate)} cut-ins",
        [
            ("Detector", TEXT),
            ("Sooner than the timer (ms)", MS_GAIN),
            (f"Sooner than {main} (ms)", MS_GAIN),
            (f"AUC above {main}", SCORE_GAIN),
        ],
        [
            [each.name, each.over_timer.sooner_s[rate], each.over_model.sooner_s[rate], each.over_model.auc]
            for each in figures.others
            if each.over_model
        ],
        "Positive favours the row. A difference counts only where its interval excludes zero.",
    )


def _late_words(figures: Figures) -> Table:
    return Table(
        "late_words",
        "AUC before and after late words arrive",
        [("Model", TEXT), ("At 200 ms", SCORE), ("With all words", SCORE)],
        [[each.name, each.auc, each.auc_with_all_words] for each in figures.detectors if each.auc_with_all_words],
        "The waits use each word from the moment that it arrives.",
    )


def _intentions(figures: Figures) -> Table:
    heads = [(each.name, each.intentions) for each in figures.detectors if each.intentions]
    names = list(heads[0][1].recall) if heads else []
    return Table(
        "intentions",
        "Recall of intentions, in %",
        [("Model", TEXT), *((name, PERCENT) for name in ["Unweighted average", "Chance", *names])],
        [[name, head.unweighted_average_recall, head.chance, *head.recall.values()] for name, head in heads],
        "Over the intentions that occur in these pauses.",
    )


def _eot_bench(figures: Figures) -> Table:
    return Table(
        "eot_bench",
        "By the eot-bench protocol",
        [
            ("Detector", TEXT),
            *((f"Cut-ins at {latency_ms} ms (%)", PERCENT) for latency_ms in (300, 600)),
            *((f"Latency at {rate}% (ms)", MS) for rate in (5, 10)),
        ],
        [
            ["Timer", *astuple(figures.timer.eot_bench)],
            *([each.name, *astuple(each.eot_bench)] for each in figures.detectors),
        ],
        "Holds of 0.2 to 5 s count. The threshold, delay and timeout are the best for these very pauses, "
        "which flatters a detector when they are few.",
    )


def _breakdown(figures: Figures, by: str) -> Table:
    parts, label = figures.breakdowns[by], by.replace("ipu_", "IPU ")
    gains = [(f"Sooner than its best timer at {percent(figures.target_cut_in)} (ms)", MS_GAIN)]
    if not any(part.sooner_s for part in parts):
        gains = []
    return Table(
        f"by_{by}",
        f"By {label}",
        [
            (label[0].upper() + label[1:], TEXT),
            ("Pauses", COUNT),
            ("Ends (%)", PERCENT),
            ("AUC", SCORE),
            ("Cut-ins (%)", PERCENT),
            ("Latency (ms)", MS),
            ("Timer's cut-ins (%)", PERCENT),
            ("Timer's latency (ms)", MS),
            *gains,
        ],
        [list(vars(part).values())[: 8 + len(gains)] for part in parts if len(parts) > 1],
    )
