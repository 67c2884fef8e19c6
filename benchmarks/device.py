"""What the detector costs on a device, beside Silero with Smart Turn v3.2. CPU time on one thread, on Linux.

python -m benchmarks.device [--corpus=PATH] [--streaming=FILE] [--acoustic=FILE --fusion=FILE] [--hours=8]

Models that are not given are trained on the corpus, whose audio is also what the detectors hear, at 16 kHz.
"""

import argparse
import gc
import logging
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from tabulate import tabulate

from turn_models.corpus.acoustics.audio import stream
from turn_models.corpus.dialogue import Ipu
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.peers.smart_turn import SmartTurn
from turn_models.evaluation.replay import script
from turn_models.runtime import TurnDetector, TurnEvent
from turn_models.runtime.audio.vad import FRAME, FRAME_S, PauseSegmenter
from turn_models.runtime.inputs.text import _japanese_words
from turn_models.runtime.io.playback import announce
from turn_models.runtime.io.timed_lines import TimedEvent
from turn_models.runtime.policy import PAUSE_S

RATE, CHUNK = 16_000, 320
DIALOGUES = 6

# Each is run in a process of its own, which imports nothing else, and here.
OURS = """
import numpy as np
from turn_models.runtime import TurnDetector
detector = TurnDetector(path)
detector.push_audio(np.zeros(320, np.int16))
def decide(samples):
    detector.push_audio(samples), detector.finish()
"""
THEIRS = """
import runpy, numpy as np, onnxruntime
from pathlib import Path
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
silero = onnxruntime.InferenceSession(Path(path).parents[3] / "vad/data/silero_vad.onnx", options)
turn = onnxruntime.InferenceSession(path, options)
features = runpy.run_path(str(Path(path).parents[1] / "_whisper_features.py"))["compute_whisper_log_mel_features"]
def vad(frame, state):
    return silero.run(None, {"input": frame[None], "state": state, "sr": np.array(16000)})
def decide(samples):
    vad(samples[:576], np.zeros((2, 1, 128), np.float32))
    turn.run(None, {"input_features": features(samples)[None]})
"""
MEASURED = """
import sys, time
path = sys.argv[1]
{}
ready_s = time.process_time()
decide(np.load(sys.argv[2]))
print(ready_s, next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@dataclass(frozen=True)
class Side:
    """One speaker of a dialogue as the user."""

    samples: np.ndarray
    lines: list[TimedEvent]
    ipus: list[Ipu]

    def spoken(self, ipu: Ipu) -> np.ndarray:
        return self.samples[round(ipu.start_s * RATE) : round(ipu.end_s * RATE)]


def read_sides(corpus: str) -> list[Side]:
    return [
        Side(
            np.concatenate(list(stream(track, RATE))),
            script(dialogue, user, PAUSE_S),
            [ipu for ipu in dialogue.ipus if ipu.speaker == user],
        )
        for dialogue in load_corpus(CorpusSettings(corpus=corpus)).dialogues[:DIALOGUES]
        for user, track in dialogue.tracks.items()
        if dialogue.user in ("", user)
    ]


def train(corpus: str, model: str, folder: Path) -> Path:
    small = [f"--corpus={corpus}", f"--model={model}", "--epochs=3", "--calibration_folds=0"]
    for line in (["train", *small], ["export"]):
        subprocess.run([sys.executable, "-m", "turn_models", *line, f"--run_dir={folder}"], check=True, stdout=2)
    return folder / "model.tflite"


def cpu_ms(work: Callable[[], object]) -> float:
    start_s = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start_s)


def chunks(detector: TurnDetector, side: Side) -> Iterator[tuple[float, list[TurnEvent]]]:
    """The milliseconds and events of each 20 ms, with the text and announcements that arrive in it."""
    lines = deque(side.lines)
    for start in range(0, len(side.samples), CHUNK):
        chunk, before_s = side.samples[start : start + CHUNK], time.thread_time()
        while lines and lines[0].time_s * RATE <= start:
            announce(detector, lines.popleft())
        events = detector.push_audio(chunk)
        yield 1000 * (time.thread_time() - before_s), events


def whole_decisions_ms(path: Path, sides: list[Side]) -> list[float]:
    """From an IPU's samples and text to the wait, with nothing done ahead and no VAD."""
    detector, times_ms = TurnDetector(path, RATE, own_vad=True), []
    silence = np.zeros(round(PAUSE_S * RATE), np.float32)
    for side in sides:
        for ipu in side.ipus:
            detector.push_audio(side.spoken(ipu), True)
            _japanese_words.cache_clear()  # the other measurements have read this text already
            text_ms = cpu_ms(partial(detector.push_text, ipu.text, True))
            times_ms.append(text_ms + cpu_ms(partial(detector.push_audio, silence, False)))
    return times_ms


def peer_ms(peer: SmartTurn, side: Side) -> tuple[float, list[float]]:
    """The total for Pipecat's Silero, and each of Smart Turn's decisions, one for each pause."""
    names: dict = {"path": peer.path}
    exec(THEIRS, names)
    state, segmenter, total_ms, decisions_ms = np.zeros((2, 1, 128), np.float32), PauseSegmenter(), 0.0, []
    for stop in range(2 * FRAME, len(side.samples), FRAME):
        before_s = time.thread_time()
        speech, state = names["vad"](side.samples[stop - FRAME - 64 : stop], state)
        total_ms += 1000 * (time.thread_time() - before_s)
        if (boundary := segmenter.push(speech.item(), stop / FRAME * FRAME_S)) and boundary.kind == "pause":
            decisions_ms.append(cpu_ms(partial(peer, side.samples[:stop])))
    return total_ms, decisions_ms


def own_process(code: str, path: Path | None, samples: Path) -> tuple[float, float]:
    """Seconds of CPU until it is ready, at best of three, and peak megabytes after a decision."""
    line = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-c", MEASURED.format(code), str(path), str(samples)]
    ready_s, kilobytes = min(list(map(float, subprocess.check_output(line).split())) for _ in range(3))
    return ready_s, kilobytes / 1024


def growth_mb(detector: TurnDetector, sides: list[Side], hours: float) -> float:
    """From the end of the first round of the recordings, with no reset."""
    resident = []
    for side in cycle(sides):
        deque(chunks(detector, side), 0)
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20)
        if detector.time_s > 3600 * hours and len(resident) > len(sides):
            break
    return resident[-1] - resident[len(sides) - 1]


def measure(paths: dict[str, Path], sides: list[Side], hours: float, scratch: Path) -> Iterator[tuple[str, str, str]]:
    peer, detector = SmartTurn(), TurnDetector(paths["streaming"], RATE)
    ours, peer_vad_ms, peer_decisions_ms = [], 0.0, list[float]()
    whole: dict[str, list[float]] = {name: [] for name in paths}
    for side in sides:  # in turns, so that a busy machine slows both alike
        detector.reset()
        ours += list(chunks(detector, side))
        vad_ms, decisions_ms = peer_ms(peer, side)
        peer_vad_ms, peer_decisions_ms = peer_vad_ms + vad_ms, peer_decisions_ms + decisions_ms
        for name, path in paths.items():
            whole[name] += whole_decisions_ms(path, [side])
    decision_ms, minutes = np.median(peer_decisions_ms), len(ours) * CHUNK / RATE / 60

    def beside(what: str, own: float, theirs: float, unit: str) -> tuple[str, str, str]:
        return what, f"{own:.3g} {unit}", f"{theirs:.4g} {unit} ({theirs / own:.4g}x)"

    for kind in ("turn_end", "pause"):
        times_ms = [ms for ms, events in ours if any(event.event == kind for event in events)]
        yield beside(
            f"The chunk that gives `{kind}`, median of {len(times_ms)}", np.median(times_ms), decision_ms, "ms"
        )
    for name, times_ms in whole.items():
        yield beside(f"A whole decision, {name}, median", np.median(times_ms), decision_ms, "ms")
    all_ms = np.array([ms for ms, _ in ours])
    yield (
        "A 20 ms chunk: median, p99, costliest",
        "{:.3f}, {:.2f}, {:.2f} ms".format(*np.percentile(all_ms, [50, 99, 100])),
        "",
    )
    peer_total_ms = peer_vad_ms + sum(peer_decisions_ms)
    yield beside(f"CPU per minute, over {minutes:.0f} minutes", all_ms.sum() / minutes, peer_total_ms / minutes, "ms")

    np.save(samples := scratch / "samples.npy", sides[0].samples[: 8 * RATE])
    peer_ready_s, peer_mb = own_process(THEIRS, peer.path, samples)
    for name in ("acoustic", "streaming"):
        ready_s, megabytes = own_process(OURS, paths[name], samples)
        yield beside(f"Peak memory of a process, {name}", megabytes, peer_mb, "MB")
        yield beside(f"Start-up, {name}", ready_s, peer_ready_s, "s")
    gc.enable()
    detector.reset()
    yield f"Growth in memory over {hours:g} hours", f"{growth_mb(detector, sides, hours):.1f} MB", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="demo")
    parser.add_argument("--hours", type=float, default=8)
    for name in ("streaming", "acoustic", "fusion"):
        parser.add_argument(f"--{name}", type=Path)
    given = parser.parse_args()
    gc.disable()  # or a chunk would pay for walking through this script's own records
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        streaming = given.streaming or train(given.corpus, "streaming", Path(scratch, "streaming"))
        fusion = given.fusion or train(given.corpus, "fusion", Path(scratch, "fusion"))
        acoustic = given.acoustic or fusion.with_name("acoustic.tflite")
        paths = {"streaming": streaming, "acoustic": acoustic, "fusion": fusion}
        rows = measure(paths, read_sides(given.corpus), given.hours, Path(scratch))
        print(tabulate(rows, ["", "turn_models", "Silero and Smart Turn v3.2"], "github"))


if __name__ == "__main__":
    main()
