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
from turn_models.metrics.classification import Classification
from turn_models.metrics.intervals import Estimate


def report_tables(findings: Figures) -> dict[str, Table]:
    makers = _classification, _latency, _gains, _operating_point, _comparison, _late_words, _intentions, _eot_bench
    tables = [make(findings) for make in makers] + [_breakdown(findings, by) for by in findings.breakdowns]
    return {table.name: table for table in tables}


def _classification(findings: Figures) -> Table:
    def figures(of: Classification) -> list[Cell]:
        return [of.precision, of.recall, of.f1, of.macro_f1, of.accuracy]

    return Table(
        "classification",
        "End or hold, 200 ms into the pause (Lala's Table 2)",
        [("Model", TEXT), *((name, SCORE) for name in ("Precision", "Recall", "F1", "Macro F1", "Accuracy", "AUC"))],
        [
            ["Random", *figures(findings.random), findings.random.auc],
            *([each.name, *figures(each.classification), each.auc] for each in findings.detectors),
        ],
        "A pause is called an end where p_end is above 0.5. Random guesses as many ends as there are.",
    )


def _row(name: str, by_rate: dict[float, Estimate]) -> list[Cell]:
    return [name, *by_rate.values()]


def _latency(findings: Figures) -> Table:
    return Table(
        "latency",
        "Mean latency in ms at each cut-in rate (Lala's Table 3)",
        [("Policy", TEXT), *((f"At {percent(rate)}", MS) for rate in findings.timer.latency_s)],
        [
            _row("Timer", findings.timer.latency_s),
            _row("Label-based", findings.label_based.latency_s),
            _row(findings.policy, findings.model.latency_s),
            *(_row(each.name, each.latency_s) for each in findings.others),
        ],
        f"Label-based and {findings.policy} both use the scores of {findings.model.name}. Every row is read off "
        "its own curve over these pauses. N/A: no setting has so few cut-ins. "
        "A figure has no interval where resamples often miss that rate.",
    )


def _gains(findings: Figures) -> Table:
    return Table(
        "sooner_than_timer",
        "Sooner than the best timer, in ms",
        [("Policy", TEXT), *((f"At {percent(rate)}", MS_GAIN) for rate in findings.timer.latency_s)],
        [
            _row("Label-based", findings.label_based.over_timer.sooner_s),
            _row(findings.policy, findings.model.over_timer.sooner_s),
            *(_row(each.name, each.over_timer.sooner_s) for each in findings.others),
        ],
        "These intervals are paired, so judge a difference by them and not by the overlap of those above.",
    )


def _operating_point(findings: Figures) -> Table:
    points: list[tuple[str, OperatingPoint]] = [("Timer", findings.timer.operating_point)]
    points += [(each.name, each.operating_point) for each in findings.detectors]
    caption = "The setting was fixed before these pauses were seen, so this is what to expect in use."
    if replay := findings.replay:
        points.insert(2, (f"{findings.model.name}, replayed", replay.operating_point))
        caption += " In the replay a missed turn counts as the policy's longest wait."
    return Table(
        "operating_point",
        f"What the setting chosen on validation for {percent(findings.target_cut_in)} cut-ins gave",
        [("Detector", TEXT), ("Cut-ins (%)", PERCENT), ("Mean latency (ms)", MS), ("90th percentile (ms)", MS)],
        [[name, point.cut_in, point.mean_latency_s, point.p90_latency_s] for name, point in points],
        caption,
    )


def _comparison(findings: Figures) -> Table:
    rate, main = findings.target_cut_in, findings.model.name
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
            for each in findings.others
            if each.over_model
        ],
        "Positive favours the row. A difference counts only where its interval excludes zero.",
    )


def _late_words(findings: Figures) -> Table:
    return Table(
        "late_words",
        "AUC before and after late words arrive",
        [("Model", TEXT), ("At 200 ms", SCORE), ("With all words", SCORE)],
        [[each.name, each.auc, each.auc_with_all_words] for each in findings.detectors if each.auc_with_all_words],
        "The waits use each word from the moment that it arrives.",
    )


def _intentions(findings: Figures) -> Table:
    heads = [(each.name, each.intentions) for each in findings.detectors if each.intentions]
    names = list(heads[0][1].recall) if heads else []
    return Table(
        "intentions",
        "Recall of intentions, in %",
        [("Model", TEXT), *((name, PERCENT) for name in ["Unweighted average", "Chance", *names])],
        [[name, head.unweighted_average_recall, head.chance, *head.recall.values()] for name, head in heads],
        "Over the intentions that occur in these pauses.",
    )


def _eot_bench(findings: Figures) -> Table:
    return Table(
        "eot_bench",
        "By the eot-bench protocol",
        [
            ("Detector", TEXT),
            *((f"Cut-ins at {latency_ms} ms (%)", PERCENT) for latency_ms in (300, 600)),
            *((f"Latency at {rate}% (ms)", MS) for rate in (5, 10)),
        ],
        [
            ["Timer", *astuple(findings.timer.eot_bench)],
            *([each.name, *astuple(each.eot_bench)] for each in findings.detectors),
        ],
        "Holds of 0.2 to 5 s count. The threshold, delay and timeout are the best for these very pauses, "
        "which flatters a detector when they are few.",
    )


def _breakdown(findings: Figures, by: str) -> Table:
    parts, label = findings.breakdowns[by], by.replace("ipu_", "IPU ")
    gains = any(part.sooner_s for part in parts)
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
            *[(f"Sooner than its best timer at {percent(findings.target_cut_in)} (ms)", MS_GAIN)] * gains,
        ],
        [[*astuple(part)[:-1], *[part.sooner_s] * gains] for part in parts],
    )
