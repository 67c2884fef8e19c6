"""Synthetic speech for what read sentences lack: questions, short answers, fillers and phrases that break off."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from tools.pretrain.clips import RATE, write_clips
from tools.pretrain.texts import read_dialogues
from turn_models.progress import progress

PARTS, CLIPS_IN_PART = 10, 500
_VOICES = {  # Piper voices from public-domain recordings, with their shares
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx": 0.46,
    "en/en_US/john/medium/en_US-john-medium.onnx": 0.48,
    "en/en_GB/cori/high/en_GB-cori-high.onnx": 0.06,
}
_MOST_WORDS = 7  # the encoders hear only about two seconds
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")

# These lists are model-written.
_ANSWERS = (
    *("Yes.", "No.", "Yeah.", "Yep.", "Nope.", "Sure.", "Okay.", "Correct.", "Exactly.", "Yes please.", "No thanks."),
    *("Thank you.", "Thanks.", "No thank you.", "That's all.", "That's it.", "That's right.", "Goodbye.", "Bye."),
    *("You too.", "Hello?", "Sorry?", "What?", "Why?", "Really?", "Tomorrow.", "On Friday.", "Tuesday morning."),
    *("At nine.", "The first one.", "Not yet.", "I don't know.", "I think so.", "Of course.", "Sounds good."),
    *("How much is it?", "Can you repeat that?", "Is that okay?", "Twenty dollars.", "Two people.", "In London."),
)
_OPENERS = ("um", "uh", "so", "well", "and", "but", "yeah so", "okay so", "I mean", "let me see", "yes and", "hmm")
_TRAILERS = ("um", "uh", "um", "uh", "and", "but", "because", "so", "or", "like", "and um", "and then", "you know")


def synthesize(data: Path, folder: Path) -> list[Path]:
    """Audio files in the layout of the real speech. Each table has a further column, `is_end`."""
    paths = [folder / f"synthetic{part:02}.flac" for part in range(PARTS)]
    for part, path in enumerate(paths):
        if not path.exists():
            write_clips(path, _spoken(path.name, _lines(data, random.Random(part)), random.Random(part)))
    return paths


def _lines(data: Path, chance: random.Random) -> Iterator[tuple[str, bool]]:
    """Texts without end, each with whether it finishes a turn."""
    sources = [
        [text for dialogue in read_dialogues(data / "text" / name) for _, text in dialogue if len(text.split()) > 2]
        for name in ("orders_en.txt.xz", "meetings_en.txt.xz")
    ]
    while True:
        kind, sentence = chance.random(), chance.choice(chance.choice(sources))
        words = re.sub(r"[^\w' ]", "", sentence.replace("’", "'")).split()
        if kind < 0.12:
            yield chance.choice(["", "", "", "Um, ", "Uh ", "Oh "]) + chance.choice(_ANSWERS), True
        elif kind < 0.17:
            is_end = chance.random() < 0.5
            yield " ".join(chance.choices(_DIGITS, k=chance.choice([3, 4]))) + ("." if is_end else ","), is_end
        elif kind < 0.23:
            yield chance.choice(_OPENERS) + ",", False
        elif kind < 0.58:
            if sentence[-1] in ".?!" and words[-1].lower() not in _TRAILERS:
                yield " ".join(words[-_MOST_WORDS:]) + sentence[-1], True
        elif len(words) > 2:
            stop = chance.randint(1, len(words) - 2)
            said = words[:stop] + ([chance.choice(_TRAILERS)] if chance.random() < 0.4 else [])
            yield " ".join(said[-_MOST_WORDS:]) + chance.choice([",", ",", ",", ""]), False


def _spoken(
    title: str, lines: Iterator[tuple[str, bool]], chance: random.Random
) -> Iterator[tuple[np.ndarray, str, bool]]:
    from piper import SynthesisConfig

    voices = [_voice(name) for name in _VOICES]
    for _, (text, is_end) in zip(progress(range(CLIPS_IN_PART), title), lines, strict=False):
        [voice] = chance.choices(voices, list(_VOICES.values()))
        style = SynthesisConfig(length_scale=chance.uniform(0.85, 1.2), noise_w_scale=chance.uniform(0.7, 1.1))
        spoken = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, style)])
        # Another rate moves pitch and formants, which makes three voices into many.
        yield soxr.resample(spoken, voice.config.sample_rate * chance.uniform(0.87, 1.15), RATE), text, is_end


def _voice(name: str) -> Any:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", f"{name}.json")).read_bytes())
    session = onnxruntime.InferenceSession(hf_hub_download("rhasspy/piper-voices", name), options)
    return PiperVoice(session=session, config=PiperConfig.from_dict(config))
