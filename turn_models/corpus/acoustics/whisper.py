"""Words for IPUs from a local Whisper, which is an optional install."""

import math
from dataclasses import replace

import numpy as np

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.corpus.readers.conventions import clean
from turn_models.progress import progress
from turn_models.runtime.errors import InputError

_RATE = 16_000
_WINDOW_S = 30.0  # the most that Whisper hears at once
_MARGIN_S = 0.1  # around an IPU: under half a pause, so that it holds nothing of the next
_TOKENS_PER_S = 12  # more than anyone says, to cut short a model that repeats itself


class Whisper:
    """Hears each IPU by itself, so that no IPU can get a later one's words."""

    def __init__(self, model: str, language: str | None = None) -> None:
        """`model` is a folder, or a name on the Hugging Face hub."""
        try:
            import torch
            import transformers
        except ImportError:
            raise InputError(
                "--whisper needs PyTorch and Transformers: pip install '.[pretrained]' in a clone."
            ) from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.WhisperProcessor.from_pretrained(model)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                model, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"--whisper={model} cannot be loaded. Give a folder, or a name such as openai/whisper-small. "
                f"The cause: {str(error).splitlines()[0]}"
            ) from None
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")
        self._languages = getattr(self._model.generation_config, "lang_to_id", None) or {}
        if not getattr(self._model.generation_config, "is_multilingual", True):
            self._languages = {}
        if language and f"<|{language}|>" not in (self._languages or ["<|en|>"]):
            raise InputError(f"--whisper={model} does not know the language {language!r}. Check --language.")
        self._language = language

    def transcribe(self, dialogue: Dialogue) -> Dialogue:
        """The dialogue with a text for each segment."""
        options = {"language": self._language or self._language_of(dialogue)} if self._languages else {}
        segments = []
        for segment in progress(dialogue.segments, "Transcribing", unit="IPU"):
            texts = []
            for clip in _clips(dialogue, segment):
                most = 8 + round(_TOKENS_PER_S * len(clip) / _RATE)
                tokens = self._model.generate(self._features(clip), max_new_tokens=most, **options)
                texts += self._processor.batch_decode(tokens, skip_special_tokens=True)
            said = clean(" ".join(texts))
            segments.append(replace(segment, text=said.text if said else ""))
        return replace(dialogue, segments=tuple(segments))

    def _language_of(self, dialogue: Dialogue) -> str:
        """Told once, from the longest IPUs, since a short one could be any language."""
        longest = sorted(dialogue.segments, key=lambda segment: segment.start_s - segment.end_s)[:15]
        speech = np.concatenate([_clips(dialogue, segment)[0] for segment in longest])
        token = int(self._model.detect_language(self._features(speech))[0])
        return next(name for name, known in self._languages.items() if known == token)

    def _features(self, samples: np.ndarray) -> object:
        return self._processor(samples, sampling_rate=_RATE, return_tensors="pt").input_features.to(self._model.device)


def _clips(dialogue: Dialogue, segment: Segment) -> list[np.ndarray]:
    start_s, end_s = segment.start_s - _MARGIN_S, segment.end_s + _MARGIN_S
    samples = read_span(dialogue.tracks[segment.speaker], start_s, end_s, _RATE)
    return np.array_split(samples, math.ceil((end_s - start_s) / _WINDOW_S))
