"""Each speech encoder as a TFLite graph: the small one as shipped, and a Whisper converted once and cached."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from turn_models import cache
from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import DEMO, CorpusSettings
from turn_models.models.encoders import whisper
from turn_models.tflite import flatbuffer
from turn_models.tflite.converter import to_tflite

PRETRAINED = Path(__file__).parents[2] / "data" / "pretrained"
WHISPER_HEAD = PRETRAINED / "whisper_base_head.npz"
SMALL = "small"
_VERSION = 2  # part of the cache key
_log = logging.getLogger(__name__)


def encoder_file(name: str, speech_encoder: str) -> bytes:
    """For the input `sound` or `whisper`."""
    if name == "sound":
        return (PRETRAINED / "sound.tflite").read_bytes()
    model = whisper.Whisper.load(speech_encoder)
    description = ["whisper", _VERSION, model.digest, cache.content_hash(WHISPER_HEAD)]
    return cache.entry(cache.default_folder(), description, lambda: _whisper_file(model))


def convert_encoder(
    name: str, samples: int, log_mel: Callable[..., tf.Tensor], network: Callable[..., tf.Tensor]
) -> bytes:
    """The network with 8-bit weights, behind its front end in float."""
    front = to_tflite(lambda samples: {"frames": log_mel(samples)}, {"samples": tf.TensorSpec((1, samples))})
    signature = {"frames": tf.TensorSpec(log_mel(tf.zeros((1, samples))).shape)}
    return flatbuffer.pack(
        flatbuffer.join([front], to_tflite(lambda frames: {name: network(frames)}, signature, "dynamic")), None
    )


def _whisper_file(model: whisper.Whisper) -> bytes:
    """Whisper-base has a pretrained head. Any other scores 0, and the user's data alone teaches what it hears."""
    _log.info("Converting Whisper, which is done once.")
    network = model.network()
    with np.load(WHISPER_HEAD) as head:
        if head["digest"] == model.digest:
            mean, spread, weights = head["mean"], head["spread"], head["weights"]
        else:
            endings = network.predict(model.log_mel(tf.constant(_some_speech())), verbose=0)["ending"]
            mean, spread, weights = endings.mean(0), endings.std(0), np.zeros(endings.shape[1], np.float32)

    def sound(frames: tf.Tensor) -> tf.Tensor:
        features = (network(frames)["ending"] - mean) / spread
        return tf.concat([tf.reduce_sum(features * weights, 1, keepdims=True), features], 1)

    return convert_encoder("whisper", whisper.WINDOW_SAMPLES, model.log_mel, sound)


def _some_speech() -> np.ndarray:
    [dialogue, *_] = load_corpus(CorpusSettings(corpus=DEMO)).dialogues
    spans = [(ipu.end_s - whisper.WINDOW_SAMPLES / whisper.SAMPLE_RATE, ipu.end_s) for ipu in dialogue.ipus]
    sides = [list(read_spans(track, spans, whisper.SAMPLE_RATE)) for track in dialogue.tracks.values()]
    return np.sum(sides, 0)
