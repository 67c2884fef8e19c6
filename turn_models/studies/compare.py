"""Runs that differ in one flag: Lala's Figure 6 and the comparisons of Section 3."""

from turn_models.evaluation.contest import on_common_pauses
from turn_models.studies.contrast import contrast
from turn_models.studies.material import Material
from turn_models.studies.report import StudyReport
from turn_models.studies.runs import Trial, recipe, train_run
from turn_models.studies.settings import StudySettings


def run(settings: StudySettings, material: Material) -> StudyReport:
    recipes = {name: recipe(material, **change) for name, change in settings.changes().items()}
    splits = material.splits(settings.folds)
    trials = [
        Trial.join(
            [
                Trial.of(train_run(flags, name, split, fold if settings.folds else None), split.test, name)
                for fold, split in enumerate(splits)
            ]
        )
        for name, flags in recipes.items()
    ]
    common = on_common_pauses([trial.scored for trial in trials])
    aligned = {each.name: Trial(each, trial.raw.on(each.pauses)) for each, trial in zip(common, trials, strict=True)}
    model = "" if settings.vary == "model" else f" in the {settings.model} model"
    return contrast(f"The effect of --{settings.vary}{model}", aligned, list(recipes.values()))
