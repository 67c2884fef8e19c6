"""Trains the streaming model's reader of words and timing, and sets its waits."""

import logging
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from tools.pretrain import dialogues, phrases
from tools.pretrain.committee import Committee, Diet
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.features.steps import StepMaker, common_acts
from turn_models.training.calibration import Calibrator, Predictions, Tuning
from turn_models.training.plan import blueprint_of
from turn_models.training.ready_made import ready_settings

_HAZARD_SHARE = 0.55  # what it knows of the lengths of holds carries over only in part to a new place
_log = logging.getLogger(__name__)


def train_reader(data: Path, language: str, work: Path, english: keras.Model | None) -> tuple[keras.Model, Tuning]:
    """Japanese has no open timed corpus. It starts from the English reader, and keeps meetings for their timing."""
    settings = replace(ready_settings(language, "text"), halve_rate=True, patience=0, dropout=0.25, averaging=0.99)
    blueprint = blueprint_of(settings, [])
    text_model = _phrases(data, language, work / f"phrases_{language}.keras", english)
    meetings = dialogues.recorded(data, "icsi")
    recorded = (
        [meetings, dialogues.recorded(data, "primock57")]
        if english is None
        else [tuple(part[::3] for part in meetings)]
    )
    for dialogue in (each for part in recorded for each in (*part[0], *part[1]) if english):
        dialogue.words_placed = False
    sources = [*recorded, dialogues.simulated(data, language)]
    train, held_out = ([each for part in parts for each in part] for parts in zip(*sources, strict=True))
    written_meetings = [] if english else dialogues.simulated_meetings(data)

    step_maker = StepMaker(blueprint.inputs)
    steps = step_maker.steps(train + written_meetings, step_maker.conditions, common_acts(meetings[0]))
    validation = step_maker.steps(held_out)
    every_row, is_recorded = np.ones(len(steps), bool), steps.dialogue < sum(len(part[0]) for part in recorded)
    diets = [Diet(steps.dialogue < len(train), every_row)]
    if written_meetings:
        diets.append(Diet(every_row, hold_lengths=is_recorded))
    committee = Committee(settings, steps, validation, work / f"reader_{language}")
    predictor = committee.pupil([english, text_model] if english else [text_model], diets)

    predictions = Predictions.of(validation, predictor(validation))
    outcomes = predictions.outcomes
    calibrator = replace(Calibrator.fit(predictions, trust=0), hazard_slope=_HAZARD_SHARE)
    tuning = Tuning.with_calibrator(calibrator, predictions, outcomes.gap_s, float(np.mean(outcomes.holds_s)), settings)
    _log.info("%s %s", tuning, tuning.calibrator)
    return predictor.model, tuning


def _phrases(data: Path, language: str, path: Path, english: keras.Model | None) -> keras.Model:
    if not path.exists():
        sources = {"en": ("text/meetings_en", "text/orders_en"), "ja": ("text/hotels_ja", "ja_chat/utterances")}
        turns = [
            turn for name in sources[language] for turn in phrases.written_turns(data / f"{name}.txt.xz", language)
        ]
        if language == "en":
            meetings = load_corpus(CorpusSettings(corpus=str(data / "icsi"))).dialogues
            turns += phrases.transcribed_turns(
                [each for n, each in enumerate(meetings) if n % dialogues.HELD_OUT_EVERY]
            )
        phrases.train_phrases(turns, language, english).save(path)
    return keras.saving.load_model(path, compile=False)
