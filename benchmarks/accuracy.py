"""What training on a corpus gives, beside the ready-made model, the timer and Smart Turn v3.2.

python -m benchmarks.accuracy [words] [calls] [little] [seeds] [rows]

Finished runs in runs/accuracy are reused.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import DATA, dialogues
from benchmarks.labelling import as_utterances
from benchmarks.tables import LAG_S, print_table, shown
from turn_models import EvaluateSettings, TrainSettings, evaluate, train
from turn_models.corpus.dialogue import Dialogue, LabelledDialogue
from turn_models.corpus.discovery.manifest import write_manifest
from turn_models.corpus.labels import find_ipus
from turn_models.corpus.splits import split_dialogues
from turn_models.corpus.writers import write_annotation
from turn_models.evaluation.report.figures import Figures
from turn_models.metrics.intervals import Estimate

OUT = Path("runs/accuracy")
CORPORA = ("maptask", "switchboard_words")
_TITLES = ["", "", "AUC", "Latency, ms", "Under the timer, %", "The first is sooner by, ms", "Cut-ins as set, %"]


def trained(name: str, corpus: Path, **flags: Any) -> Path:
    if not (OUT / name / "run.json").exists():
        train(
            TrainSettings(corpus=str(corpus), run_dir=OUT / name, **{"recognizer_lag_ms": round(1000 * LAG_S)} | flags)
        )
    return OUT / name


def figures_of(folder: Path, **flags: Any) -> Figures:
    return evaluate(EvaluateSettings(run_dir=folder, report_audio=False, **flags)).figures


def table_rows(title: str, figures: Figures) -> list[list[str]]:
    rows = [[title, "Timer", "", shown(figures.timer.latency_s[0.1], 1000)]]
    for each in (each for each in (figures.model, *figures.others) if ", " not in each.name):
        later = each.over_model and each.over_model.sooner_s[0.1]
        sooner = later and Estimate(*(None if x is None else -x for x in (later.value, later.high, later.low)))
        auc, latency = shown(each.auc_with_all_words or each.auc, digits=2), shown(each.latency_s[0.1], 1000)
        gains = shown(each.over_timer.sooner_share[0.1], 100), shown(sooner, 1000) if sooner else ""
        rows.append(["", each.name, auc, latency, *gains, shown(each.operating_point.cut_in, 100)])
    return rows


def written(corpus: list[Any], folder: Path, until_s: float = np.inf) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    cut: list[Dialogue] = []
    for dialogue in corpus:
        rows = tuple(row for row in dialogue.segments if row.end_s <= until_s)
        cut.append(replace(dialogue, segments=rows))
        write_annotation(LabelledDialogue.of(cut[-1], find_ipus(rows)), folder / f"{dialogue.name}.csv")
    if any(dialogue.tracks for dialogue in cut):
        write_manifest(folder / "manifest.csv", [(each, [("", folder / f"{each.name}.csv")]) for each in cut])
    return folder


def words() -> None:
    """The test parts, and Map Task's validation group, which also chose the epoch and the setting."""
    table = [row for name in CORPORA for row in table_rows(name, figures_of(trained(name, DATA / name)))]
    split = split_dialogues(dialogues("maptask"), 0)
    group = written(split.validation, OUT / "maptask-validation")
    swapped = trained(
        "maptask-swapped", written(split.train + split.test, OUT / "maptask-rest"), test_corpus=str(group)
    )
    print_table(table + table_rows("maptask, its validation group as the test", figures_of(swapped)), _TITLES)


def calls() -> None:
    """Five folds by group of speakers. SpokenWOZ has few holds, which would flatter an AUC that pooled the two."""
    table = []
    for size, encoder in (("small", None), ("large", "openai/whisper-base")):
        folder = trained(f"calls-{size}", DATA / "harper_valley", folds=5, speech_encoder=encoder)
        table += table_rows(f"Harper Valley, {size}", figures_of(folder, compare=("smart_turn",)))
    print_table(table, _TITLES)


def little() -> None:
    """Ten minutes in all, for training and validation: the first two minutes of five dialogues."""
    table = []
    for name in CORPORA:
        split = split_dialogues(dialogues(name), 0)
        test = written(split.test, OUT / f"{name}-test")
        for seed in range(3):
            drawn = [split.train[n] for n in np.random.default_rng(seed).choice(len(split.train), 5, replace=False)]
            corpus = written(drawn, OUT / f"{name}-ten-minutes-{seed}", 120)
            folder = trained(f"{name}-little-{seed}", corpus, test_corpus=str(test), seed=seed)
            table += table_rows(f"{name}, draw {seed + 1}", figures_of(folder))
    print_table(table, _TITLES)


def seeds() -> None:
    """The README's recipe on twelve calls, where a few holds must not set a long wait."""
    runs = [
        figures_of(trained(f"recipe-{seed}", DATA / "harper_valley", user="caller", seed=seed)) for seed in range(10)
    ]
    print("Mean wait at ends, s:", *(f"{run.model.operating_point.mean_latency_s.value:.2f}" for run in runs))
    holds = sum(run.data.holds for run in runs)
    cut, by_timer = (
        sum((point.cut_in.value or 0) * run.data.holds for point, run in zip(points, runs, strict=True))
        for points in ([run.model.operating_point for run in runs], [run.timer.operating_point for run in runs])
    )
    print(f"Of {holds} test holds, the model cut in on {cut:.0f} and the timer on {by_timer:.0f}.", end="\n\n")


def rows() -> None:
    """The calls with a row for each turn. The report's cut-in rate, beside a replay that has the true word times."""
    corpus = written([as_utterances(each) for each in dialogues("harper_valley")], OUT / "turn-rows")
    folder = trained("turn-rows-run", corpus, folds=3, recognizer_lag_ms=200)  # the default, as it reads no words
    own, true = (figures_of(folder, corpus=each, replay=True) for each in (None, str(DATA / "harper_valley")))
    for title, figures in (("reported", own.model), ("in replay", own.replay), ("with true word times", true.replay)):
        assert figures
        print(f"Cut-ins {title}: {shown(figures.operating_point.cut_in, 100, 1)}%")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (words, calls, little, seeds, rows)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
