"""Asks Whisper and Smart Turn about every ending. This is the slowest stage."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tools.pretrain.endings import AFTER_S, Ending, endings, quietest_near
from tools.pretrain.surroundings import RATE, Surroundings
from turn_models.evaluation.peers.smart_turn import SmartTurn
from turn_models.models.encoders.whisper import FULL, WINDOW_SAMPLES, Pace, Whisper
from turn_models.progress import progress
from turn_models.runtime.audio.vad import VAD_RATE
from turn_models.runtime.policy import logit
from turn_models.tflite.converter import to_tflite

WHISPER = "openai/whisper-base"
WHISPER_HARSHNESS = 0.6
AFTER_SAMPLES = round(AFTER_S * RATE)
# Ends come late in a clip and holds often early, so more ends lose their start: length must not tell the label.
_SHORTENED = {True: 0.45, False: 0.2}


def ask_teachers(path: Path, noise_folder: Path) -> dict[str, Any]:
    """Arrays with a row for each ending in an audio file."""
    chance = np.random.default_rng(zlib.crc32(path.name.encode()))
    found = list(endings(path, chance))
    windows = np.stack([_window(ending, chance) for ending in found])
    surroundings, smart_turn, whisper = Surroundings(noise_folder, windows), SmartTurn(), whisper_at(FULL)
    answers = defaultdict(list)
    for ending, window in zip(progress(found, path.name), windows, strict=True):
        # Smart Turn gets its best case. Whisper hears what it will hear in use, since a head is fitted on it.
        answers["smart_turn"].append(logit(smart_turn(ending.samples)))
        states = whisper(surroundings.apply(window, chance, WHISPER_HARSHNESS))
        answers["ending"].append(states["ending"][0])
        for name, steps in (("layer2", 2), ("layer3", 4)):
            [layer] = states[name]
            answers[name].append(layer.reshape(-1, steps, layer.shape[1]).mean(1).astype(np.float16))
    labels = {"is_end": [ending.is_end for ending in found], "is_cut": [ending.is_cut for ending in found]}
    return answers | labels | {"samples": windows.astype(np.float16)}


def _window(ending: Ending, chance: np.random.Generator) -> np.ndarray:
    """WINDOW_SAMPLES up to the pause, and AFTER_SAMPLES of it."""
    size = WINDOW_SAMPLES + AFTER_SAMPLES
    samples = soxr.resample(ending.samples[-2 * size :], VAD_RATE, RATE)
    samples = np.pad(samples, (max(0, size - len(samples)), 0))[-size:]
    if chance.random() < _SHORTENED[ending.is_end]:
        start_s = quietest_near(samples, chance.uniform(0.3, WINDOW_SAMPLES / RATE - 0.6), RATE)
        samples *= np.clip((np.arange(size) / RATE - start_s) / 0.02, 0, 1)
    return samples / (np.abs(samples).max() + 1e-6)


@cache
def whisper_at(pace: Pace) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """From a window to Whisper's states, rounded as they are on a device."""
    whisper = Whisper.load(WHISPER)
    network = whisper.network(pace)
    samples, frames = tf.TensorSpec((1, WINDOW_SAMPLES)), tf.TensorSpec((1, *network.input.shape[1:]))
    graphs = (
        to_tflite(lambda samples: {"frames": whisper.log_mel(samples)}, {"samples": samples}),
        to_tflite(lambda frames: network(frames), {"frames": frames}, "dynamic"),
    )
    log_mel, states = (Interpreter(model_content=graph, num_threads=1).get_signature_runner() for graph in graphs)
    return lambda window: states(frames=log_mel(samples=window[None, :WINDOW_SAMPLES])["frames"])
