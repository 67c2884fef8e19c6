"""Training and scoring one of a study's runs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split
from turn_models.evaluation.report.wording import words_note
from turn_models.evaluation.scored import Scored
from turn_models.evaluation.scoring import score_head
from turn_models.studies.corpus import StudyCorpus
from turn_models.training.one_run import train_once
from turn_models.training.plan import settle
from turn_models.training.run import Run
from turn_models.training.settings import TrainSettings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunScores:
    """One model's scores on test pauses."""

    scored: Scored
    raw: Scored  # before calibration, as the papers' networks gave them

    @classmethod
    def of(cls, run: Run, dialogues: Sequence[LabelledDialogue], name: str) -> "RunScores":
        head, steps = run.heads[0], run.step_maker.steps(dialogues)
        scored, predictions = replace(score_head(head, steps), name=name), head.predict(steps)
        return cls(scored, replace(scored, scores=predictions.scores(predictions.outputs["end"])))

    @classmethod
    def join(cls, folds: "Sequence[RunScores]") -> "RunScores":
        return cls(Scored.join([fold.scored for fold in folds]), Scored.join([fold.raw for fold in folds]))


def recipe(corpus: StudyCorpus, splits: Sequence[Split], **changes: Any) -> TrainSettings:
    """The shared flags with these changes, settled. Made before any training, so that a mistake costs no time."""
    fitted = [*splits[0].train, *splits[0].validation] if len(splits) == 1 else corpus.dialogues  # folds fit on all
    return settle(replace(corpus.settings, folds=None, **changes), fitted, None, corpus.dialogues)


def train_run(settings: TrainSettings, name: str, split: Split, fold: int | None = None) -> Run:
    """The run in runs/`name`, which is trained unless it is there."""
    name += f"/fold{fold + 1}" if fold is not None else ""
    _log.info("Run %s.", name)
    keras.backend.clear_session()  # a study has up to hundreds of runs, whose graphs would pile up
    return train_once(replace(settings, run_dir=settings.run_dir / "runs" / name), split)


def reads_words(settings: TrainSettings) -> bool:
    return settings.inputs in ("text", "both")


def is_upper_bound(settings: TrainSettings) -> bool:
    return reads_words(settings) and not settings.hypotheses and not settings.recognizer_lag_ms


def about_words(settings: TrainSettings) -> list[str]:
    return words_note(settings.recognizer_lag_ms / 1000 if reads_words(settings) else None, not settings.hypotheses)
