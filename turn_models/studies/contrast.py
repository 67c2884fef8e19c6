"""The report on several models that were scored on the same pauses, each against the first and the timer."""

from collections.abc import Mapping, Sequence

import numpy as np

from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.report.tables import MS, MS_GAIN, PERCENT, SCORE, SCORE_GAIN, TEXT, Cell, Table, percent
from turn_models.evaluation.report.wording import basis, intervals_note, rate_columns, shown, sooner, stamp
from turn_models.metrics.calibration import reliability
from turn_models.metrics.classification import classification
from turn_models.metrics.latency import TABLE_RATES
from turn_models.metrics.plots import Line, calibration_plot, curves_plot
from turn_models.studies.runs import RunScores, about_words, is_upper_bound
from turn_models.training.settings import TrainSettings

_SURE = 0.05  # a score this near to 0 or 1 leaves the FSTTM little more than a label


def contrast(title: str, results: Mapping[str, RunScores], recipes: Sequence[TrainSettings]) -> Report:
    """`results` are by file name."""
    scored = [result.scored for result in results.values()]
    pauses, target, folds = scored[0].pauses, recipes[0].target_cut_in, len(scored[0].policies)
    comparison = Comparison(pauses, (*TABLE_RATES, target), scored[0].min_wait_s)
    first, *others = measured = [comparison.measure(each) for each in scored]
    over_first = {each.name: comparison.gain(each, first) for each in others}
    over_timer = {each.name: comparison.gain(each, comparison.timer) for each in measured}

    def verdict(name: str, other: str, gains: Mapping) -> str:
        return f"At {percent(target)} cut-ins, {sooner(name, other, gains[name].sooner_s[target])}."

    conclusion = [
        f"{verdict(name, first.name, over_first)} Its AUC differs by {shown(gain.auc, SCORE_GAIN)}."
        for name, gain in over_first.items()
    ]
    conclusion += [verdict(name, "the best timer", over_timer) for name in over_timer]
    tables = [
        Table(
            "latency",
            "Mean latency in ms at each cut-in rate",
            [("Model", TEXT), *rate_columns(comparison.rates, MS)],
            [[each.name, *comparison.latencies(each).values()] for each in (comparison.timer, *measured)],
            "Every row is read off its own curve over the test pauses. N/A: no setting has so few cut-ins.",
        ),
        Table(
            "differences",
            "Paired differences: how much sooner in ms, and how much more AUC",
            [("Model", TEXT), ("Against", TEXT), *rate_columns(comparison.rates, MS_GAIN), ("AUC", SCORE_GAIN)],
            [
                [name, other, *gain.sooner_s.values(), gain.auc]
                for other, gains in ((first.name, over_first), ("Timer", over_timer))
                for name, gain in gains.items()
            ],
            "A difference counts only where its interval excludes zero.",
        ),
        _raw_table(comparison, list(results.values())),
    ]

    mark = stamp(pauses, any(map(is_upper_bound, recipes)))
    lines = [Line("Timer", comparison.timer.curve, baseline=True), *(Line(each.name, each.curve) for each in measured)]
    bins = [
        (each.raw.name, reliability(comparison.outcomes.is_end, each.raw.scores.p_end)) for each in results.values()
    ]
    plots = [
        (curves_plot("latency_curves", {title: lines}, target, mark), "Lower and further left is better."),
        (
            calibration_plot("raw_calibration", "Before calibration", bins, mark),
            "The networks' own scores. The curves above use calibrated ones.",
        ),
    ]
    notes = [
        f"Scored on {basis(pauses)}{f', in {folds} folds' if folds > 1 else ''}.",
        intervals_note(comparison.bootstrap.groups, comparison.resampled),
    ]
    notes += ["Each model was trained once on each split, so the intervals leave out the luck of the seed."]
    notes += dict.fromkeys(note for each in recipes for note in about_words(each))
    events = {f"events/{name}": each for name, each in zip(results, scored, strict=True)}
    return Report(title, conclusion, mark, notes, tables, plots, events)


def _raw_table(comparison: Comparison, results: Sequence[RunScores]) -> Table:
    def row(result: RunScores) -> list[Cell]:
        is_end, p_end = comparison.outcomes.is_end, result.raw.scores.p_end
        figures = classification(is_end, p_end)
        sure = float(np.mean(np.minimum(p_end, 1 - p_end) < _SURE))
        errors = [reliability(is_end, each.scores.p_end).error for each in (result.raw, result.scored)]
        return [result.raw.name, figures.precision, figures.recall, figures.macro_f1, figures.accuracy, sure, *errors]

    return Table(
        "raw_scores",
        "The networks' own scores, before calibration",
        [
            ("Model", TEXT),
            *((name, SCORE) for name in ("Precision", "Recall", "Macro F1", "Accuracy")),
            ("Sure (%)", PERCENT),
            ("Calibration error", SCORE),
            ("Once calibrated", SCORE),
        ],
        list(map(row, results)),
        f"A pause is called an end above 0.5. A sure score is under {_SURE} or over {1 - _SURE}.",
    )
