"""The ready-made model as a Keras network: where training starts, and what it is compared with."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from turn_models import files
from turn_models.features.sound import SpeechEncoder
from turn_models.models import streaming
from turn_models.models.encoders.files import PRETRAINED
from turn_models.models.family import Blueprint
from turn_models.runtime.inputs.text import base_language
from turn_models.runtime.ready_made import LANGUAGES
from turn_models.training.calibration import Tuning
from turn_models.training.folder import READY_MADE
from turn_models.training.run import Head
from turn_models.training.settings import DEFAULTS, TrainSettings

# Logits for each unit of an encoder's score. No open corpus has both sound and words to fit them on. They are what
# is right for a score whose ends and holds lie about one standard deviation apart.
SCORE_WEIGHTS = {("sound",): (1.0,), ("sound", "whisper"): (0.4, 0.8)}


def ready_settings(
    language: str, inputs: str, run_dir: Path = Path(), speech_encoder: str | None = None
) -> TrainSettings:
    chosen: dict[str, Any] = (
        DEFAULTS | streaming.FAMILY.defaults | ({"speech_encoder": speech_encoder} if speech_encoder else {})
    )
    return TrainSettings(corpus="", run_dir=run_dir, language=language, inputs=inputs, **chosen)


def knows_words(language: str | None) -> bool:
    return base_language(language or "") in LANGUAGES


def ready_head(blueprint: Blueprint, with_reader: bool = True) -> Head:
    """With the blueprint's inputs. In a language whose words it does not know, they start with no effect."""
    language = base_language(blueprint.inputs.language)
    model = streaming.build(replace(blueprint, settings=replace(blueprint.settings, intention_weight=0))).heads[
        "streaming"
    ]
    with np.load(_path(language if knows_words(language) else "en")) as stored:
        for layer in (layer for layer in model.layers if with_reader and f"{layer.name}/0" in stored):
            weights = [stored[f"{layer.name}/{number}"] for number in range(len(layer.weights))]
            if knows_words(language) or layer.name not in ("piece_vectors", "words_to_speech"):
                layer.set_weights(weights)
            elif layer.name == "words_to_speech":
                layer.set_weights([0 * weights[0]])
        tuning = Tuning.from_json(json.loads(str(stored["tuning"])))
    scored = tuple(each.name for each in blueprint.front_ends if isinstance(each, SpeechEncoder) and each.has_score)
    for name, weight in zip(scored, SCORE_WEIGHTS.get(scored, ()), strict=False):
        model.get_layer(f"{name}_score").set_weights([np.array([[weight / streaming.SCORE_SCALE]])])
    return Head(READY_MADE, "ready_made", model, tuning)


def save_reader(language: str, model: keras.Model, tuning: Tuning) -> None:
    """The calibration's line goes into the last layer, so that sound can be added to a calibrated logit."""
    arrays = {f"{layer.name}/{n}": each for layer in model.layers for n, each in enumerate(layer.get_weights())}
    line = tuning.calibrator
    arrays["streaming_end/0"] *= line.slope
    arrays["streaming_end/1"] = line.slope * arrays["streaming_end/1"] + line.intercept
    fields = json.dumps(replace(tuning, calibrator=replace(line, slope=1.0, intercept=0.0)).to_json())
    with files.atomic(_path(language)) as scratch:
        np.savez_compressed(scratch, tuning=fields, **{name: each.astype(np.float16) for name, each in arrays.items()})


def _path(language: str) -> Path:
    return PRETRAINED / f"reader_{language}.npz"
