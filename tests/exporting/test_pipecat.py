import json
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from turn_models.runtime import TurnDetector
from turn_models.runtime.io.playback import play
from turn_models.runtime.io.timed_lines import TimedEvent

RATE, CHUNK, CUT_IN = 16_000, 320, 0.3


def test_a_pipeline_ends_turns_when_the_detector_does(runs, data, environment, tmp_path):
    run = runs("streaming_calls")
    samples, rate = soundfile.read(min((data / "harper_valley").rglob("caller/*.wav")))
    samples = np.pad(soxr.resample(samples[: 40 * rate], rate, RATE), (0, 5 * RATE))
    audio = (np.clip(samples, -1, 1) * 32767).astype("<i2")
    audio.tofile(tmp_path / "call.pcm")
    # A recognizer that has finished each stretch of speech by the time its pause is seen.
    events = TurnDetector(run / "model.tflite", RATE).push_audio(audio)
    times_s = [round(event.time_s * 50 - 1) / 50 for event in events if event.event == "pause"]
    lines = [{"time_s": time_s, "text": f"thank you {n}", "final": True} for n, time_s in enumerate(times_s)]
    lines += [{"time_s": time_s - 0.1, "text": "thank", "final": False} for time_s in times_s]
    lines.sort(key=lambda line: line["time_s"])
    detector = TurnDetector(run / "model.tflite", RATE, cut_in=CUT_IN)
    alone = play(detector, [audio], deque(TimedEvent(**line) for line in lines))
    ends = [event for event in alone if event.event == "turn_end"]
    assert len(ends) >= 3

    environment.pip("install", "pipecat-ai==1.15.0", run / "deploy")
    script = Path(__file__).with_name("pipecat_pipeline.py")
    result = environment.run("python", script, tmp_path / "call.pcm", json.dumps(lines), CUT_IN, timeout=300)
    silent, answering, unheard_s = json.loads(result.stdout)

    assert [turn["time_s"] for turn in silent["turns"]] == pytest.approx([end.time_s for end in ends], abs=0.25)
    assert silent["p_end"] == pytest.approx([end.p_end for end in ends], abs=0.01)
    assert " ".join(turn["text"] for turn in silent["turns"]) == " ".join(x["text"] for x in lines if x["final"])
    assert all(turn["ours"] for turn in silent["turns"] + answering["turns"])
    assert not silent["announced"]
    assert answering["announced"].count("one moment please") >= 2
    assert unheard_s == pytest.approx([detector.info.timer_wait_s], abs=0.03)
