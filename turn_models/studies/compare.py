"""Runs that differ in one flag: Lala's Figure 6 and the comparisons of Section 3."""

from turn_models.evaluation.held_out import on_common_pauses
from turn_models.evaluation.report.document import Report
from turn_models.studies.contrast import contrast
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.runs import RunScores, recipe, train_run
from turn_models.studies.settings import StudySettings


def run(settings: StudySettings, corpus: StudyCorpus) -> Report:
    splits = corpus.splits(settings.folds)
    recipes = {name: recipe(corpus, splits, **change) for name, change in settings.changes().items()}
    results = [
        RunScores.join(
            [
                RunScores.of(train_run(flags, name, split, fold if settings.folds else None), split.test, name)
                for fold, split in enumerate(splits)
            ]
        )
        for name, flags in recipes.items()
    ]
    common = on_common_pauses([result.scored for result in results])
    aligned = {
        each.name: RunScores(each, result.raw.on(each.pauses)) for each, result in zip(common, results, strict=True)
    }
    model = "" if settings.vary == "model" else f" in the {settings.model} model"
    return contrast(f"The effect of --{settings.vary}{model}", aligned, list(recipes.values()))
