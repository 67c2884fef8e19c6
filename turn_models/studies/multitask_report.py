"""Aldeneh's Tables 3 and 4, the paired t-test, and recall on smooth and overlapping switches."""

from collections.abc import Mapping, Sequence

import numpy as np

from turn_models.corpus.intentions import INTENTIONS
from turn_models.corpus.splits import Split
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.report.tables import COUNT, PERCENT, PERCENT_GAIN, TEXT, Cell, Table, Unit
from turn_models.evaluation.report.wording import basis, intervals_note, p_value, shown, stamp
from turn_models.evaluation.scored import Scored
from turn_models.metrics.classification import THRESHOLD, random_baseline
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.plots import bars_plot
from turn_models.metrics.significance import paired_t_test
from turn_models.studies.fold_figures import FIGURES, over_folds, resampled
from turn_models.studies.runs import about_words, is_upper_bound
from turn_models.training.settings import TrainSettings

_TIME, _P_END = Unit(1, 3), Unit(1, 9)
_FIGURE_COLUMNS = [(name, PERCENT) for name in FIGURES]


def multitask_report(
    methods: Sequence[Scored],
    splits: Sequence[Split],
    grid: list[list[Cell]],
    recipes: Mapping[str, TrainSettings],
    ensemble: int,
) -> Report:
    """`methods` hold uncalibrated scores on the same pauses, the most elaborate method last."""
    last, flags = methods[-1], list(recipes.values())[-1]
    comparison = Comparison(last.pauses)
    estimate = comparison.bootstrap.estimate
    figures = {each.name: over_folds(comparison, each) for each in methods}
    means = {name: [estimate(column, 0, 1) for column in draws.T] for name, (_, draws) in figures.items()}
    aucs = {name: row[-1] for name, row in means.items()}

    conclusion = []
    differences: list[list[Cell]] = []
    for other, name in reversed(list(zip(figures, list(figures)[1:], strict=False))):
        for column, figure in enumerate(FIGURES):
            (own_folds, own), (other_folds, others) = ([part[:, column] for part in figures[n]] for n in (name, other))
            gain, test = estimate(own - others, -1, 1), paired_t_test(own_folds, other_folds)
            differences.append([name, other, figure, gain, p_value(test)])
        finding = {1: "is better than", 0: "is not shown to differ from", -1: "is worse than"}[gain.sign]
        tested = f"; paired t-test over the folds, {p_value(test)}" if test else ""
        conclusion.append(f"{name} {finding} {other}: {shown(gain, PERCENT_GAIN)} points of AUC{tested}.")
    listed = ", ".join(f"{name} {shown(auc, PERCENT)}" for name, auc in aucs.items())
    conclusion.append(f"AUC, where chance is 50.0: {listed}.")
    table3: list[list[Cell]] = [["Random", *_random(comparison, last, splits, flags.unit)]]
    table3 += [[name, *row] for name, row in means.items()]
    table4, about_intentions = _by_intention(comparison, last)

    tables = [
        Table(
            "table3",
            "Switch or hold, in percent (Aldeneh's Table 3)",
            [("Method", TEXT), *_FIGURE_COLUMNS],
            table3,
            "Macro averages over switches and holds, then means over the folds. "
            "Random is what guessing by the training part's share of switches gives on average.",
        ),
        Table(
            "differences",
            "Paired differences, in points",
            [("Method", TEXT), ("Against", TEXT), ("Figure", TEXT), ("Difference", PERCENT_GAIN), ("t-test", TEXT)],
            differences,
            "A difference counts only where its interval excludes zero. The t-test pairs the folds.",
        ),
        table4,
        _by_overlap(comparison, methods),
    ]
    listings = [
        Table(
            "folds",
            "Each fold",
            [("Method", TEXT), ("Fold", COUNT), *_FIGURE_COLUMNS],
            [[name, n, *row] for name, (folds, _) in figures.items() for n, row in enumerate(folds.tolist(), 1)],
        ),
        Table(
            "grid",
            "The grid search",
            [
                ("Method", TEXT),
                *((name, COUNT) for name in ("Fold", "Layers", "Units")),
                *(("Validation F1", PERCENT), ("Chosen", TEXT)),
            ],
            grid,
        ),
        _predictions(methods),
    ]

    mark = stamp(last.pauses, is_upper_bound(flags))
    notes = [f"Scored on {basis(last.pauses, f'{flags.unit}s')}, in {len(splits)} fold(s). An end is a switch."]
    notes += [intervals_note(comparison.bootstrap.groups, comparison.resampled), *about_words(flags)]
    if grid:
        source = (
            f"audio ({flags.features} features)" if flags.inputs == "audio" else "words, where the paper's hear audio"
        )
        sizes = ", ".join(dict.fromkeys(f"{layers}x{units}" for _, _, layers, units, *_ in grid))
        notes.append(f"The LSTMs read {source}. Each is an ensemble of {ensemble}. Sizes tried on validation: {sizes}.")
    plot = bars_plot("auc", "Switch or hold", "AUC (%)", {"Random": Estimate(0.5), **aucs}, mark)
    title, plots = "Predicting switches, with and without intentions", [(plot, "Lines are 95% intervals.")]
    return Report(title, conclusion + about_intentions, mark, notes, tables, plots, listings=listings)


def _random(comparison: Comparison, scored: Scored, splits: Sequence[Split], unit: str) -> list[float]:
    rows = []
    for fold, split in enumerate(splits):
        trained = (pause for dialogue in split.train for pause in dialogue.pauses)
        guessed = np.mean([pause.is_end for pause in trained if pause.intention or unit == "ipu"])
        figures = random_baseline(comparison.outcomes.is_end[scored.policy_of == fold].mean(), float(guessed))
        rows.append([getattr(figures, name) for name in FIGURES.values()])
    return np.mean(rows, 0).tolist()


def _by_intention(comparison: Comparison, scored: Scored) -> tuple[Table, list[str]]:
    bootstrap, actual = comparison.bootstrap, np.array([pause.intention for pause in scored.pauses])
    guessed = None if scored.intentions is None else np.array(INTENTIONS)[scored.intentions.argmax(1)]
    rows: list[list[Cell]] = []
    recalls = []
    for name in INTENTIONS:
        if (among := actual == name).any():
            f1s = [bootstrap.estimate(each, 0, 1) for each in resampled(comparison, scored, among, ["f1", "hold_f1"]).T]
            rows.append([name, int(among.sum()), *f1s])
            if guessed is not None:
                rows[-1].append(bootstrap.rate(guessed[among] == name, among))
                recalls.append(bootstrap.means(guessed[among] == name, among))
    columns = [("Intention", TEXT), ("Count", COUNT), ("F1 of switches", PERCENT), ("F1 of holds", PERCENT)]
    sentences = []
    if recalls:
        columns.append(("Intention recalled", PERCENT))
        average = bootstrap.estimate(np.ma.masked_invalid(recalls).mean(0).filled(np.nan), 0, 1)
        rows.append(["unweighted average", "", "", "", average])
        sentences.append(
            f"{scored.name} names the intention with an unweighted average recall of {shown(average, PERCENT)}, "
            f"where chance among the {len(recalls)} that occur is {PERCENT.number(1 / len(recalls))}."
        )
    title = f"{scored.name} for each intention, in percent (Aldeneh's Table 4)"
    return Table("table4", title, columns, rows, "Over all folds' test pauses together."), sentences


def _by_overlap(comparison: Comparison, methods: Sequence[Scored]) -> Table:
    is_end, overlaps = comparison.outcomes.is_end, comparison.outcomes.gap_s < 0
    kinds = {"Smooth": is_end & ~overlaps, "Overlapping": is_end & overlaps}
    return Table(
        "switches",
        "Recall of switches, in percent",
        [("Method", TEXT), *((name, PERCENT) for name in kinds)],
        [
            [each.name, *(comparison.bootstrap.rate(each.scores.p_end[k] > THRESHOLD, k) for k in kinds.values())]
            for each in methods
        ],
        f"In {kinds['Overlapping'].sum():,} of {is_end.sum():,} switches, the next speaker starts before the end.",
    )


def _predictions(methods: Sequence[Scored]) -> Table:
    scores = np.array([each.scores.p_end for each in methods]).T.tolist()
    return Table(
        "predictions",
        "Every test pause",
        [
            *((name, TEXT) for name in ("dialogue", "speaker", "intention", "label")),
            ("fold", COUNT),
            *((name, _TIME) for name in ("start_s", "end_s", "gap_s")),
            *((each.name, _P_END) for each in methods),
        ],
        [
            [
                *(pause.dialogue.name, pause.ipu.speaker, pause.intention, "end" if pause.is_end else "hold"),
                *(fold + 1, pause.ipu.start_s, pause.ipu.end_s, pause.gap_s, *p_ends),
            ]
            for pause, fold, p_ends in zip(methods[0].pauses, methods[0].policy_of.tolist(), scores, strict=True)
        ],
    )
