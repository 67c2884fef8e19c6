"""What the ready-made detectors cost on a device, beside Pipecat's Silero with Smart Turn v3.2.

CPU time on one thread, on Linux, for six Harper Valley calls at 16 kHz in chunks of 20 ms.
"""

import gc
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.data import dialogues
from benchmarks.tables import LAG_S, print_table
from turn_models.corpus.acoustics.audio import stream
from turn_models.corpus.dialogue import Ipu
from turn_models.evaluation.peers.smart_turn import SmartTurn
from turn_models.evaluation.replay import script
from turn_models.runtime import TurnDetector
from turn_models.runtime.inputs.pieces import units
from turn_models.runtime.io.playback import announce
from turn_models.runtime.io.timed_lines import TimedEvent
from turn_models.runtime.policy import PAUSE_S
from turn_models.runtime.ready_made import FOLDER

RATE, CHUNK, HOURS = 16_000, 320, 2
_PAUSE = np.zeros(round(PAUSE_S * RATE), np.int16)
_ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_OWN_PROCESS = """
import sys, time
from turn_models.runtime import TurnDetector
detector = TurnDetector(sys.argv[1])
ready_s = time.process_time()
detector.push_text("はい yes"), detector.push_audio(open(sys.argv[2], "rb").read(640_000)), detector.finish()
print(ready_s, next(int(line.split()[1]) / 1024 for line in open("/proc/self/status") if "VmHWM" in line))
"""


@dataclass(frozen=True)
class Side:
    """One speaker of a dialogue as the user."""

    samples: np.ndarray  # int16
    lines: list[TimedEvent]
    ipus: list[Ipu]


def read_sides() -> list[Side]:
    return [
        Side(
            (np.clip(np.concatenate(list(stream(track, RATE))), -1, 1) * 32767).astype(np.int16),
            script(dialogue, user, LAG_S),
            [ipu for ipu in dialogue.ipus if ipu.speaker == user],
        )
        for dialogue in dialogues("harper_valley")[:6]
        for user, track in dialogue.tracks.items()
    ]


def live_ms(detector: TurnDetector, side: Side) -> float:
    """With the text and the robot's announcements."""
    lines, before_s = deque(side.lines), time.thread_time()
    for start in range(0, len(side.samples), CHUNK):
        while lines and lines[0].time_s * RATE <= start:
            announce(detector, lines.popleft())
        detector.push_audio(side.samples[start : start + CHUNK])
    return 1000 * (time.thread_time() - before_s)


def decisions_ms(paths: list[Path], sides: list[Side]) -> list[float]:
    """The median for each model, and then for Smart Turn. From samples and text to the wait, nothing done ahead."""
    detectors, peer = [TurnDetector(path, RATE, own_vad=True) for path in paths], SmartTurn()
    times_s: list[list[float]] = [[] for _ in range(len(paths) + 1)]
    for side in sides:  # in turns, so that a busy machine slows all alike
        spoken = [side.samples[round(ipu.start_s * RATE) : round(ipu.end_s * RATE)] for ipu in side.ipus]
        for detector, own_s in zip(detectors, times_s, strict=False):
            for ipu, samples in zip(side.ipus, spoken, strict=True):
                detector.push_audio(samples, True)
                units.cache_clear()
                before_s = time.thread_time()
                detector.push_text(ipu.text, True)
                detector.push_audio(_PAUSE, False)
                own_s.append(time.thread_time() - before_s)
        for samples in spoken:
            before_s = time.thread_time()
            peer(samples / np.float32(32768))
            times_s[-1].append(time.thread_time() - before_s)
    return [1000 * float(np.median(each)) for each in times_s]


def own_process(path: Path, audio: Path) -> list[float]:
    """Seconds of CPU until it is ready, at best of three, and peak megabytes."""
    line = [sys.executable, "-c", _OWN_PROCESS, str(path), str(audio)]
    return min(list(map(float, subprocess.check_output(line, env=_ONE_THREAD).split())) for _ in range(3))


def growth_mb(sides: list[Side]) -> float:
    """From the end of the first round of the recordings, with no reset."""
    gc.unfreeze()
    gc.collect()  # or models that are no longer used would be freed meanwhile
    detector, resident = TurnDetector(), list[float]()
    for side in cycle(sides):
        live_ms(detector, side)
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20)
        if detector.time_s > 3600 * HOURS:
            break
    return resident[-1] - resident[len(sides) - 1]


def main(scratch: Path) -> None:
    for line in (["starter", "--speech_encoder=openai/whisper-base"], ["export"]):
        subprocess.run([sys.executable, "-m", "turn_models", *line, f"--run_dir={scratch}"], check=True, stdout=2)
    models = {"Small": FOLDER / "en.tflite", "Small, Japanese": FOLDER / "ja.tflite", "Large": scratch / "model.tflite"}
    sides, recordings = read_sides(), []
    for number, side in enumerate(sides):
        recordings.append(scratch / f"{number}.pcm")
        side.samples.tofile(recordings[-1])
    minutes = sum(len(side.samples) for side in sides) / RATE / 60

    with_pipecat = [
        sys.executable,
        "-m",
        "uv",
        "run",
        "--quiet",
        "--no-project",
        "--isolated",
        "--with=pipecat-ai==1.15.0",
    ]
    line = [*with_pipecat, str(Path(__file__).with_name("pipecat_peer.py")), *map(str, recordings)]
    peer_ms, *peer_process = json.loads(subprocess.run(line, env=_ONE_THREAD, capture_output=True, check=True).stdout)
    gc.freeze()  # or the detector would pay for walking through this script's own objects
    *own_ms, peer_decision_ms = decisions_ms(list(models.values()), sides)
    table = []
    for (name, path), decision_ms in zip(models.items(), own_ms, strict=True):
        total_ms = sum(live_ms(TurnDetector(path), side) for side in sides)
        decision = f"{decision_ms:.2f} ({peer_decision_ms / decision_ms:.1f}x)"
        cpu = f"{total_ms / minutes:.0f} ({peer_ms / total_ms:.1f}x)"
        table.append([name, path.stat().st_size / 1e6, decision, cpu, *own_process(path, recordings[0])])
    peer_mb = (SmartTurn().path or Path()).stat().st_size / 1e6
    table.append(
        ["Silero and Smart Turn", peer_mb, f"{peer_decision_ms:.1f}", f"{peer_ms / minutes:.0f}", *peer_process]
    )
    print_table(table, ["", "File, MB", "A whole decision, ms", "CPU for a minute, ms", "Start, s", "Memory, MB"])
    print(f"Growth in memory over {HOURS} hours: {growth_mb(sides):.1f} MB")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
