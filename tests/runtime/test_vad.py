import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import onnxruntime
import pytest

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.dialogue import Track
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.audio.vad import CONTEXT, FRAME, FRAME_S, VAD_RATE, PauseSegmenter, Vad


def boundaries(probabilities):
    segmenter = PauseSegmenter()
    pushed = ((segmenter.push(p, count * FRAME_S), count * FRAME_S) for count, p in enumerate(probabilities, 1))
    return [(*boundary, now_s) for boundary, now_s in pushed if boundary]


def drawn(picture):
    return boundaries(mark == "#" for mark in picture)


@pytest.fixture(scope="module")
def speech():
    """The user's first two answers in a demo dialogue: five IPUs of synthetic speech."""
    return read_span(Track(CorpusSettings(corpus="demo").corpus_path / "guide01.ogg", 1), 0, 14.4, VAD_RATE)


def hear(samples, vad=None):
    vad = vad or Vad()
    return [vad(frame) for frame in samples.astype(np.float32).reshape(-1, FRAME)]


def test_a_short_silence_is_no_pause():
    assert [kind for kind, *_ in drawn("...#####..#####.......")] == ["start", "silence", "resume", "silence", "pause"]


def test_one_frame_of_speech_is_an_ipu_and_its_pause_comes_200_ms_after_its_end():
    (_, start_s, _), (_, silent_s, _), (kind, end_s, now_s) = drawn("....#..........")
    assert kind == "pause"
    assert start_s < end_s == silent_s
    assert 0.2 <= now_s - end_s < 0.2 + FRAME_S


def test_finishing_closes_an_open_ipu_once():
    segmenter = PauseSegmenter()
    segmenter.push(True, 1.0)
    assert (segmenter.finish(1.5), segmenter.finish(1.6)) == (("pause", 1.5), None)


@pytest.mark.parametrize(("gain", "hum"), [(1, 0), (0.05, 0), (0.3, 0.1)])
def test_ipus_end_where_the_words_do_for_quiet_voices_and_under_a_hum(speech, gain, hum):
    samples = gain * speech + hum * np.sin(2 * np.pi * 62.5 * np.arange(len(speech)) / VAD_RATE)
    ends_s = [time_s for kind, time_s, _ in boundaries(hear(samples)) if kind == "pause"]
    assert ends_s == pytest.approx([3.87, 5.72, 7.41, 11.51, 13.46], abs=0.15)


def test_steady_noise_skips_the_model():
    probabilities = hear(np.random.default_rng(0).normal(0, 0.01, 300 * FRAME))
    assert max(probabilities) < 0.5
    assert not any(probabilities[100:])


def test_a_reset_forgets_everything(speech):
    vad = Vad()
    first = hear(speech[: 150 * FRAME], vad)
    vad.reset()
    assert hear(speech[: 150 * FRAME], vad) == first


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_it_starts_no_thread():
    script = """
import os, numpy
from turn_models.runtime.audio.vad import Vad
threads = len(os.listdir("/proc/self/task"))
Vad()(numpy.ones(512, "float32"))
print(len(os.listdir("/proc/self/task")) - threads)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n"


def test_it_agrees_with_sileros_own_file(speech):
    [folder] = find_spec("pipecat").submodule_search_locations
    silero, state = onnxruntime.InferenceSession(f"{folder}/audio/vad/data/silero_vad.onnx"), np.zeros((2, 1, 128), "f")
    padded, theirs = np.pad(speech, (CONTEXT, 0)), []
    for first in range(0, len(speech), FRAME):
        given = {"input": padded[None, first : first + CONTEXT + FRAME], "state": state, "sr": np.array(VAD_RATE)}
        probability, state = silero.run(None, given)
        theirs.append(probability.item())
    assert 0.3 < np.mean(np.array(theirs) > 0.5) < 0.7
    assert np.mean((np.array(hear(speech)) > 0.5) != (np.array(theirs) > 0.5)) < 0.02
