"""The streaming model's measured accuracy on real dialogues, as docs/results.md gives it."""

import argparse
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from turn_models import EvaluateSettings, TrainSettings, evaluate, train
from turn_models.backend import start_tensorflow
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.splits import Split, split_dialogues
from turn_models.corpus.writers import write_annotation

CORPORA = ("maptask", "switchboard_words")
SEEDS = (0, 1, 2)
TEACHER = "distilbert/distilgpt2"


def trained(folder: Path, corpus: Path, **flags: Any) -> Path:
    if not (folder / "run.json").exists():
        start_tensorflow()
        with mock.patch("turn_models.training.one_run.language_model", _remembering):
            train(TrainSettings(corpus=str(corpus), run_dir=folder, **flags))
    return folder


@cache
def _remembering(name: str) -> Callable[[list[str]], np.ndarray]:
    """The teacher, reading each dialogue once however many seeds and folds ask for it."""
    from turn_models.features.teacher import language_model

    read = language_model(name)
    remembered = lru_cache(100)(lambda pieces: read(list(pieces)))
    return lambda pieces: remembered(tuple(pieces))


def scored(folder: Path, name: str = "report", **flags: Any) -> dict[str, Any]:
    if not (folder / name / "metrics.json").exists():
        evaluate(EvaluateSettings(run_dir=folder, report_dir=folder / name, report_audio=False, **flags))
    return json.loads((folder / name / "metrics.json").read_text())


def shown(estimate: dict[str, Any] | None, scale: float = 1, digits: int = 0) -> str:
    if not estimate or estimate["value"] is None:
        return "N/A"
    value, low, high = (
        f"{scale * estimate[key]:.{digits}f}" if estimate[key] is not None else "N/A"
        for key in ("value", "low", "high")
    )
    return f"{value} [{low}, {high}]"


def print_rows(label: str, metrics: dict[str, Any], others: bool = False) -> None:
    timer_ms = 1000 * metrics["timer"]["latency_s"]["0.1"]["value"]
    for detector in [metrics["model"], *metrics["others"] * others]:
        latency_s, point = detector["latency_s"]["0.1"]["value"], detector["operating_point"]
        cells = [
            f"{label}: {detector['name']}",
            f"AUC {shown(detector['auc'], digits=3)}, with all words {shown(detector['auc_with_all_words'], digits=3)}",
            f"{1000 * latency_s:.0f} ms against {timer_ms:.0f}" if latency_s else "N/A",
            f"sooner by {shown(detector['over_timer']['sooner_s']['0.1'], 1000)} ms",
            f"cut-ins {shown(point['cut_in'], 100, 1)}% at {shown(point['mean_latency_s'], 1000)} ms",
        ]
        if gain := detector["over_model"]:
            cells.append(f"against ours {shown(gain['sooner_s']['0.1'], 1000)} ms, AUC {shown(gain['auc'], digits=3)}")
        print(" | ".join(cells), flush=True)


def words(data: Path, out: Path, teacher: str | None = None) -> None:
    """Three seeds on one test part, which no design choice has seen."""
    for name, seed in product(CORPORA, SEEDS):
        label = f"{name}-{'taught-' * bool(teacher)}{seed}"
        folder = trained(out / label, data / name, seed=seed, split_seed=0, recognizer_lag_ms=300, teacher=teacher)
        print_rows(f"{label}, 300 ms lag", scored(folder), others=not teacher)
        print_rows(f"{label}, no lag", scored(folder, "no_lag", recognizer_lag_ms=0))


def taught(data: Path, out: Path) -> None:
    """Needs the `pretrained` extra, as do `starter`, `calls` and `ideas`."""
    words(data, out, TEACHER)


def paper(data: Path, out: Path) -> None:
    """Lala's linguistic model on the same test parts."""
    for name in CORPORA:
        print_rows(name, scored(trained(out / f"{name}-linguistic", data / name, model="linguistic")))


def calls_manifest(data: Path, out: Path) -> Path:
    path = out / "calls" / "manifest.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{(data / name).absolute()},{name}\n" for name in ("harper_valley", "spokenwoz"))
    path.write_text("annotation,scenario\n" + "".join(rows))
    return path


def _starter(data: Path, out: Path) -> Path:
    flags = {"test_corpus": str(data / "harper_valley"), "teacher": TEACHER, "recognizer_lag_ms": 300}
    return trained(out / "starter", data / "primock57", **flags)


def starter(data: Path, out: Path) -> None:
    """Would a model from the open transcripts serve on calls that it never heard?"""
    print_rows("primock57 on harper_valley", scored(_starter(data, out)), others=True)


def calls(data: Path, out: Path) -> None:
    """Five folds by group of speakers. SpokenWOZ has few holds, which flatters a pooled AUC; see each scenario too."""
    variants: dict[str, dict[str, Any]] = {
        "default": {},
        "audio": {"inputs": "audio"},
        "text": {"inputs": "text"},
        "warm": {"init_from": _starter(data, out), "teacher": TEACHER},
    }
    folders = [
        trained(out / f"calls-{name}", calls_manifest(data, out), folds=5, recognizer_lag_ms=300, **flags)
        for name, flags in variants.items()
    ]
    print_rows("calls", scored(folders[0], compare=("smart_turn", *folders[1:])), others=True)
    for folder in (folders[1], folders[3]):
        print_rows(folder.name, scored(folder, compare=("smart_turn",)), others=True)


def _split(data: Path, name: str) -> Split:
    return split_dialogues(load_corpus(CorpusSettings(corpus=str(data / name))).dialogues, 0)


def _written(dialogues: list[LabelledDialogue], folder: Path, until_s: float = np.inf) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    for dialogue in dialogues:
        rows = tuple(row for row in dialogue.segments if row.end_s <= until_s)
        cut = replace(dialogue, segments=rows, ipus=[ipu for ipu in dialogue.ipus if ipu.end_s <= until_s], pauses=[])
        write_annotation(cut, folder / f"{dialogue.name}.csv")
    return folder


def little(data: Path, out: Path) -> None:
    """Ten minutes in all, for training and validation: the first two minutes of five dialogues."""
    for name in CORPORA:
        split = _split(data, name)
        test = _written(split.test, out / f"{name}-test")
        for seed in SEEDS:
            drawn = [split.train[n] for n in np.random.default_rng(seed).choice(len(split.train), 5, replace=False)]
            corpus = _written(drawn, out / f"{name}-ten-minutes-{seed}", 120)
            folder = trained(
                out / f"{name}-little-{seed}", corpus, test_corpus=str(test), seed=seed, recognizer_lag_ms=300
            )
            holds = json.loads((folder / "run.json").read_text())["training"]["calibration_holds"]
            print_rows(f"{name}, draw {seed}, {holds} holds", scored(folder))


def _without() -> Iterator[tuple[str, dict[str, Any], AbstractContextManager[Any]]]:
    from turn_models.features import steps
    from turn_models.features.heard import Condition
    from turn_models.runtime import timing

    features = timing.Context.features
    yield "nothing", {}, nullcontext()
    yield "nothing, and with a teacher", {"teacher": TEACHER}, nullcontext()
    yield "words", {"inputs": "timing"}, nullcontext()
    alone = mock.patch.object(timing.Context, "features", lambda _, speech: features(timing.Context(), speech))
    yield "timing of earlier speech", {}, alone
    yield "dialogue acts", {}, mock.patch("turn_models.training.one_run.common_acts", lambda _: ())
    yield "sentence ends", {}, mock.patch.object(steps, "_sentence_ends", lambda _: set())
    yield "weight averaging", {"averaging": 0.0}, nullcontext()
    yield "mixed conditions", {}, mock.patch.object(steps.StepMaker, "conditions", [Condition.NORMAL] * 2)


def ideas(data: Path, out: Path) -> None:
    """Each idea left out in turn, on the validation part."""
    start_tensorflow()
    from turn_models.evaluation.scored import outcomes_of
    from turn_models.evaluation.scoring import score_head
    from turn_models.features.heard import Condition
    from turn_models.features.steps import Steps
    from turn_models.metrics.classification import auc
    from turn_models.metrics.latency import policy_curve, timer_curve
    from turn_models.runtime.policy import Scores, WaitPolicy
    from turn_models.training.run import Run

    def figures(run: Run, steps: Steps, fsttm: bool = False) -> tuple[float, float]:
        result = score_head(run.heads[0], steps)
        policy, scores, outcomes = result.policies[0], result.scores, outcomes_of(result.pauses)
        if fsttm:
            policy = WaitPolicy.fsttm(run.training["mean_hold_s"])
            scores = Scores.constant(scores.p_end)
        ours, timer = (
            curve.latencies_at([0.1])[0] for curve in (policy_curve(policy, scores, outcomes), timer_curve(outcomes))
        )
        return auc(outcomes.is_end, scores.p_end), 100 * (1 - ours / timer)

    for setting, cases in _settings(data, out).items():
        for idea, flags, change in _without():
            kind = "taught-" if "teacher" in flags else "" if idea == "nothing" else f"no-{idea.replace(' ', '-')}-"
            found: dict[str, list[tuple[float, float]]] = {}
            for name, corpus, seed, more, validation in cases:
                with change:
                    run = Run.load(trained(out / f"{name}-{kind}{seed}", corpus, seed=seed, **flags, **more)).with_lag(
                        0
                    )
                    steps = run.step_maker.steps(validation)
                found.setdefault(idea, []).append(figures(run, steps))
                if idea == "nothing":
                    found.setdefault("the hold-length forecast", []).append(figures(run, steps, fsttm=True))
                    afresh = replace(steps, previous=np.full(len(steps), -1))
                    found.setdefault("carried state, at test time", []).append(figures(run, afresh))
                if idea in ("nothing", "mixed conditions"):
                    with_less = run.step_maker.steps(validation, [Condition.NEITHER])
                    found.setdefault(f"{idea}, given no words or robot", []).append(figures(run, with_less))
            for label, values in found.items():
                area, sooner = np.mean(values, 0)
                print(f"{setting} without {label}: AUC {area:.3f}, {sooner:.1f}% under the timer", flush=True)


def _settings(data: Path, out: Path) -> dict[str, list[tuple[str, Path, int, dict[str, Any], list[LabelledDialogue]]]]:
    """The runs whose figures are averaged in each column: name, corpus, seed, flags and the dialogues to score."""
    settings: dict[str, list[Any]] = {"twenty minutes": []}
    for name in CORPORA:
        split = _split(data, name)
        seeds = SEEDS[: 1 if name == "maptask" else 2]  # the smaller corpus varies more
        settings[name] = [(name, data / name, seed, {"split_seed": 0}, split.validation) for seed in seeds]
        for seed in SEEDS[:2]:
            drawn = [
                split.train[n] for n in np.random.default_rng(10 + seed).choice(len(split.train), 8, replace=False)
            ]
            corpus = _written(drawn, out / f"{name}-twenty-minutes-{seed}", 150)
            settings["twenty minutes"].append(
                (f"{name}-short", corpus, seed, {"calibration_folds": 0}, split.validation)
            )
    return settings


PARTS: dict[str, Callable[[Path, Path], None]] = {
    part.__name__: part for part in (words, taught, paper, starter, calls, little, ideas)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"), help="finished runs in it are reused")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for name in arguments.only:
        PARTS[name](arguments.data, arguments.out)


if __name__ == "__main__":
    main()
