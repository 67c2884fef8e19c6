"""The models that come with the package, and that work before any training."""

import re
from dataclasses import replace
from pathlib import Path

from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.inputs.text import base_language
from turn_models.runtime.model_file import StepModel

FOLDER = Path(__file__).parent / "models"
LANGUAGES = ("en", "ja")  # whose words they read
_OTHER_CODES = {"eng": "en", "jpn": "ja", "jp": "ja"}


def open_model(model: str | Path | bytes | StepModel | None, language: str | None) -> StepModel:
    """The model given or, with none, the ready-made one for the language."""
    if model is not None:
        if language is not None:
            raise InputError("`language` picks a ready-made model, and yours has its own. Give only one of the two.")
        return model if isinstance(model, StepModel) else StepModel(model)
    code = base_language(str(language or "en"))
    if not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"The language {language!r} is not a language code. Give one such as en, ja or de.")
    code = _OTHER_CODES.get(code, code)
    ready = StepModel(FOLDER / f"{code if code in LANGUAGES else 'en'}.tflite")
    if code not in LANGUAGES:
        spec = ready.info.inputs
        without_words = spec.only(tuple(name for name in spec.names if name not in spec.needs(WORDS)))
        ready.absent = spec.values(spec.blank, WORDS)
        ready.info = replace(ready.info, inputs=replace(without_words, language=code))
    return ready
