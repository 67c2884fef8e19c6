"""Transcripts against a recognizer's timed hypotheses, which Lala et al. name as their weak point."""

from dataclasses import replace

from turn_models.evaluation.report.document import Report
from turn_models.runtime.errors import InputError
from turn_models.studies.contrast import contrast
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.runs import RunScores, reads_words, recipe, train_run
from turn_models.studies.settings import StudySettings

# For each file name: what it is called, what it is trained on and what it is tested on.
_ARMS = {
    "transcripts": ("transcripts", "transcripts", "transcripts"),
    "mismatched": ("hypotheses in the test only", "transcripts", "hypotheses"),
    "hypotheses": ("hypotheses throughout", "hypotheses", "hypotheses"),
}


def run(settings: StudySettings, corpus: StudyCorpus) -> Report:
    sources = {"transcripts": StudyCorpus.read(replace(corpus.settings, hypotheses=None)), "hypotheses": corpus}
    splits = {source: each.splits(settings.folds) for source, each in sources.items()}
    recipes = {source: recipe(each, splits[source]) for source, each in sources.items()}
    if not all(map(reads_words, recipes.values())):
        raise InputError("This study needs a transcript, and a model that reads words, such as --model=fusion.")
    folds: dict[str, list[RunScores]] = {arm: [] for arm in _ARMS}
    for source, flags in recipes.items():
        for fold, split in enumerate(splits[source]):
            trained = train_run(flags, source, split, fold if settings.folds else None)
            for arm, (name, trained_on, tested_on) in _ARMS.items():
                if trained_on == source:
                    folds[arm].append(RunScores.of(trained, splits[tested_on][fold].test, name))
    results = {arm: RunScores.join(parts) for arm, parts in folds.items()}
    return contrast("Transcripts against a recognizer's hypotheses", results, list(recipes.values()))
