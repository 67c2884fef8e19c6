"""The flags that shape a model. Where one is left unset, the model's family supplies it."""

from dataclasses import dataclass
from pathlib import Path

from turn_models.options import Settings, option

MODELS = ("streaming", "acoustic", "linguistic", "fusion", "multitask", "forest")  # each is a module of this package


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    model: str = option("streaming", "The model family.", choices=MODELS)
    inputs: str | None = option(
        None,
        "What `streaming` and `multitask` read. By default `streaming` reads all that the corpus has.",
        choices=("audio", "text", "both", "timing"),
    )
    layers: int | None = option(None, "LSTM layers. 3 for Lala's models and 1 for `multitask`.", low=1, high=8)
    units: int | None = option(None, "Units in a recurrent layer. 128, and 64 for `streaming`.", low=4, high=1024)
    dropout: float | None = option(None, "The dropout rate. 0.2, and 0 for `multitask`.", low=0, high=0.9)
    initializer: str = option("he", "For the fusion layer.", choices=("he", "truncated_normal"))
    intention_weight: float | None = option(
        None, "The weight of the loss on intentions; 0 leaves that head out. 0.5 for `multitask`.", low=0, high=100
    )
    features: str = option(
        "log_mel", "The audio features. Only log_mel exports.", choices=("log_mel", "log_mel_prosody", "aldeneh")
    )
    speech_encoder: str | None = option(
        None, "For `streaming`: small (the default), or a Whisper's name or folder, such as openai/whisper-base."
    )
    window_ms: int | None = option(
        None,
        "How much of the IPU's end is heard; 0 is all of it, for studies. 500 for Lala's models, 2200 for `streaming`.",
        low=0,
        high=10000,
    )
    sample_rate: int | None = option(
        None, "The rate of the papers' models. 16000, or 8000 for telephone audio.", choices=(8000, 16000)
    )
    max_words: int = option(4000, "The most words in the vocabulary.", low=1, high=200_000)
    text_corpus: Path | None = option(None, "More text for Word2Vec: UTF-8, a sentence a line, also as .gz or .xz.")
    word_vectors: Path | None = option(None, "Vectors in the word2vec text or .bin format, in place of training them.")
    teacher: str | None = option(
        None, "A causal language model that `streaming` learns from, such as distilbert/distilgpt2 for English."
    )
    recognizer_lag_ms: int = option(
        200, "How long after a word is spoken your recognizer gives it. 0 is an upper bound.", low=0, high=1500
    )
