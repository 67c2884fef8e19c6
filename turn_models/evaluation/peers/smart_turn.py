"""Smart Turn v3.2 (Pipecat, BSD-2), a ready-made detector to compare with. It is an optional install."""

import importlib.util
import runpy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.dialogue import Pause, Track
from turn_models.corpus.labels import BACKCHANNEL, INSIDE
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import PAUSE_S, Scores

SMART_TURN = "Smart Turn v3.2"
SMART_TURN_NOTE = "hears audio only, and was not trained on this corpus."
_WINDOW_S = 8
_LEAD_IN_S = 0.5  # Pipecat keeps this much from before the turn's first speech


class SmartTurn:
    """From a turn's samples at 16 kHz to the probability that it is complete, on one thread."""

    sample_rate = 16_000

    def __init__(self) -> None:
        # Two of Pipecat's files are enough, so it is never imported and may be installed with --no-deps.
        package = importlib.util.find_spec("pipecat")
        folder = Path(package.origin).parent / "audio" / "turn" / "smart_turn" if package and package.origin else None
        self.path = folder / "data" / "smart-turn-v3.2-cpu.onnx" if folder else None
        if not (folder and self.path and self.path.is_file() and importlib.util.find_spec("onnxruntime")):
            raise InputError(f"{SMART_TURN} is not installed. Run `pip install onnxruntime pipecat-ai`.")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        self._features = runpy.run_path(str(folder / "_whisper_features.py"))["compute_whisper_log_mel_features"]

    def __call__(self, samples: np.ndarray) -> float:
        size = _WINDOW_S * self.sample_rate
        window = np.pad(samples[-size:], (max(0, size - len(samples)), 0))
        # The output is named `logits`, but is a probability.
        return float(self._session.run(None, {"input_features": self._features(window)[None]})[0].item())


def score_smart_turn(pauses: Sequence[Pause]) -> Scores:
    """Its score 200 ms into each pause, from the speaker's own channel and the turn so far."""
    by_track: dict[Track, list[int]] = defaultdict(list)
    for number, pause in enumerate(pauses):
        dialogue, speaker = pause.dialogue, pause.ipu.speaker
        if speaker not in dialogue.tracks:
            raise InputError(f"{SMART_TURN} needs audio, and {dialogue.name} has none for {speaker}. Leave it out.")
        by_track[dialogue.tracks[speaker]].append(number)
    model, p_end = SmartTurn(), np.full(len(pauses), 0.5)
    with progress(None, SMART_TURN, len(pauses), unit="pause") as bar:
        for track, numbers in by_track.items():
            spans = (turn_so_far(pauses[number]) for number in numbers)
            for number, samples in zip(numbers, read_spans(track, spans, model.sample_rate), strict=True):
                if pauses[number].audible:
                    p_end[number] = model(_with_silence(samples, model.sample_rate))
                bar.update()
    return Scores.constant(p_end)


def turn_so_far(pause: Pause) -> tuple[float, float]:
    """The span from just before the speaker took the turn to the end of this IPU, at most the model's window."""
    dialogue, ipu = pause.dialogue, pause.ipu
    start_s, earliest_s = ipu.start_s, ipu.end_s + PAUSE_S - _WINDOW_S
    for index in reversed(range(pause.index)):
        earlier = dialogue.ipus[index]
        if start_s < earliest_s:
            break
        if dialogue.dropped.get(index) in (BACKCHANNEL, INSIDE):
            continue
        if earlier.speaker != ipu.speaker:
            break
        start_s = earlier.start_s
    return max(start_s - _LEAD_IN_S, earliest_s), ipu.end_s


def _with_silence(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Follows the turn with its own quietest stretch. The real pause could hold the reply, by crosstalk or mixing."""
    size = round(PAUSE_S * sample_rate)
    stretches = sliding_window_view(samples, size)[:: size // 4]
    return np.concatenate([samples, stretches[np.square(stretches).sum(1).argmin()]])
