"""Aldeneh's protocol: folds by dialogue, a grid search in each, and an ensemble of seeds."""

from dataclasses import replace

import numpy as np

from turn_models.corpus.intentions import NO_INTENTIONS
from turn_models.corpus.splits import Split
from turn_models.evaluation.held_out import on_common_pauses
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.report.tables import Cell
from turn_models.evaluation.scored import Scored
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import Scores
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.multitask_report import multitask_report
from turn_models.studies.runs import RunScores, recipe, train_run
from turn_models.studies.settings import METHODS, StudySettings
from turn_models.training.run import Run
from turn_models.training.settings import TrainSettings

FOLDS = 5
VALIDATION_SHARE = 1 / 3
_CHANGES: dict[str, dict] = {
    "forest": {"model": "forest", "inputs": None},
    "lstm": {"model": "multitask", "intention_weight": 0.0},
    "mt_lstm": {"model": "multitask"},
}


def run(settings: StudySettings, corpus: StudyCorpus) -> Report:
    if not any(pause.intention for dialogue in corpus.dialogues for pause in dialogue.pauses):
        raise InputError(NO_INTENTIONS)
    splits = corpus.splits(settings.folds or FOLDS, VALIDATION_SHARE)
    # The paper judges the networks' own scores, so no more is trained for calibration.
    recipes = {
        method: recipe(corpus, splits, calibration_folds=0, **changes)
        for method, changes in _CHANGES.items()
        if method in settings.methods
    }
    grid: list[list[Cell]] = []
    methods = []
    for method, flags in recipes.items():
        folds = []
        for fold, split in enumerate(splits):
            if method == "forest":
                runs = [train_run(flags, method, split, fold)]
            else:
                runs, tried = _search(settings, flags, method, split, fold)
                grid += tried
            folds.append(_ensemble([RunScores.of(each, split.test, METHODS[method]).raw for each in runs]))
        methods.append(Scored.join(folds))
    return multitask_report(on_common_pauses(methods), splits, grid, recipes, settings.ensemble)


def _search(
    settings: StudySettings, flags: TrainSettings, method: str, split: Split, fold: int
) -> tuple[list[Run], list[list[Cell]]]:
    """The ensemble of the size that does best on validation, and a row for each size tried."""

    def member(size: tuple[int, int], number: int) -> Run:
        (layers, units), seed = size, (flags.seed + number) % 2**31
        name = f"{method}/{layers}x{units}-seed{seed}"
        return train_run(replace(flags, layers=layers, units=units, seed=seed), name, split, fold)

    tried = {size: member(size, 0) for size in settings.grid()}
    best = max(tried, key=lambda size: _validation_f1(tried[size]))
    rows: list[list[Cell]] = [
        [METHODS[method], fold + 1, *size, _validation_f1(each), "yes" if size == best else ""]
        for size, each in tried.items()
    ]
    return [tried[best], *(member(best, number) for number in range(1, settings.ensemble))], rows


def _validation_f1(trained: Run) -> float:
    [(head, epoch)] = trained.training["best_epochs"].items()
    return trained.training["epochs"][epoch - 1][f"validation_macro_f1/{head}"]


def _ensemble(members: list[Scored]) -> Scored:
    """The mean of the members' probabilities."""
    intentions = [each.intentions for each in members if each.intentions is not None]
    scores = Scores.constant(np.mean([each.scores.p_end for each in members], 0))
    return replace(members[0], scores=scores, intentions=np.mean(intentions, 0) if intentions else None)
