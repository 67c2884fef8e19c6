"""Shows that a device computes what the exporting machine did. A copy of this file goes into every deploy folder.

The inputs are generated, since the folder is handed to others and the training data may be private.
"""

from pathlib import Path
from typing import Any

import numpy as np

from turn_models.runtime.audio.vad import FRAME_S
from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.inputs.declared import AUDIO, TIMES, WORDS, Moment
from turn_models.runtime.inputs.timing import Context, Speech, Word
from turn_models.runtime.model_file import StepModel

_RATE = 24_000  # neither the model's nor the VAD's, so that both resamplers are used
_TEXT = "Well, it's the 2nd door. えーと、駅まで歩いて行きます。"
_STEPS = 8
_FORMANTS_HZ = ((730, 1090, 2440), (390, 1990, 2550), (570, 840, 2410), (530, 1840, 2480))
# Another processor rounds differently, and may see a boundary a frame or two away.
_TOLERANCES = {"p_end": 0.02, "boundaries_s": 2.5 * FRAME_S}


def observe(source: Path | bytes) -> dict[str, list[Any]]:
    """What the network, the tokenizer and the whole detector make of the generated inputs."""
    model = StepModel(source)
    spec, state, p_end = model.info.inputs, model.initial_state, []
    context = Context()
    for number in range(_STEPS):
        window = babble(1 + spec.window_s, spec.sample_rate or _RATE, 100 + 15 * number)[: spec.window_samples]
        words = (Word(" ".join([*spec.vocabulary[number::_STEPS][:9], _TEXT[: 5 * number]]), 0.0),)
        speech = Speech(number % 3 > 0, 3.0 * number, 3.3 * number + 0.5, words)
        moment, context = Moment(speech, context, window), context.after(speech)
        step = model.step(spec.values(moment, WORDS, TIMES) | model.listen(spec.values(moment, AUDIO)), state)
        state = step.state
        p_end.append(round(float(step.p_end[0]), 5))

    detector = TurnDetector(model, _RATE)
    events = detector.push_silence(0.5) + detector.push_audio(babble(1.5, _RATE, 120))
    detector.push_text(_TEXT, final=True)
    events += detector.finish()
    return {
        "p_end": p_end,
        "tokens": spec.tokens(speech) if detector.reads_text else [],
        "events": [event.event for event in events],
        "boundaries_s": [round(event.boundary_s, 3) for event in events],
    }


def differences(expected: dict[str, list[Any]], observed: dict[str, list[Any]]) -> list[str]:
    def agree(name: str) -> bool:
        if name not in _TOLERANCES or len(expected[name]) != len(observed[name]):
            return expected[name] == observed[name]
        return np.allclose(expected[name], observed[name], rtol=0, atol=_TOLERANCES[name])

    return [f"{name}: expected {expected[name]}, but got {observed[name]}" for name in expected if not agree(name)]


def babble(duration_s: float, sample_rate: int, pitch_hz: float) -> np.ndarray:
    """Vowels that glide into each other, which a VAD takes for speech."""
    time_s = np.arange(round(duration_s * sample_rate)) / sample_rate
    pitch = pitch_hz * (1 + 0.15 * np.sin(5 * time_s))
    phase = 2 * np.pi * np.cumsum(pitch) / sample_rate
    places = np.arange(len(_FORMANTS_HZ))
    formants = [np.interp(4 * time_s, places, row, period=len(places)) for row in np.transpose(_FORMANTS_HZ)]
    voice = np.zeros(len(time_s))
    for harmonic in range(1, int(3300 / pitch_hz)):
        gain = sum(1 / (1 + ((harmonic * pitch - formant) / 80) ** 2) for formant in formants)
        voice += gain / harmonic * np.sin(harmonic * phase)
    voice *= 0.3 + np.sin(4 * np.pi * time_s) ** 2
    return (0.3 * voice / np.abs(voice).max()).astype(np.float32)
