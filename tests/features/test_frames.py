import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import soundfile
import soxr

from turn_models import cache
from turn_models.corpus.dialogue import Dialogue, Segment, Track
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.features.audio import AudioStore
from turn_models.features.frames import FrameSpec
from turn_models.runtime.inputs.spec import InputSpec

SPEC = FrameSpec("log_mel", 8000, 50)
NOISE = np.random.default_rng(0).normal(0, 0.1, 5 * 8000)


def frames_of(path, folder):
    # user   |-----|     |-----|
    # robot                       |-----|
    rows = (Segment("user", 0.5, 1.5), Segment("user", 2, 3), Segment("robot", 3.5, 4.8))
    dialogue = label_dialogue(Dialogue("a", rows, {"user": Track(path)}), LabelRules.load("en"))
    with mock.patch.dict(os.environ, TURN_MODELS_CACHE=str(folder)):
        store = AudioStore(dialogue.pauses, SPEC, InputSpec(("samples",), 8000, SPEC.window_samples))
    return store.windows(np.arange(2))["frames"].numpy()


@pytest.fixture
def recording(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, 8000)
    return tmp_path / "a.wav"


def test_a_second_run_reads_the_cache(recording, tmp_path, monkeypatch):
    first = frames_of(recording, tmp_path / "cache")
    monkeypatch.setattr("turn_models.features.audio.read_spans", None)
    assert first.shape == (2, 50, 40)
    assert np.array_equal(frames_of(recording, tmp_path / "cache"), first)


def test_entries_are_private_and_can_be_written_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(lambda _: cache.entry(tmp_path, "same", lambda: bytes(10**6)), range(32)))
    assert found == {bytes(10**6)}
    assert [path.stat().st_mode & 0o077 for path in tmp_path.iterdir()] == [0]


def test_a_changed_file_is_not_served_stale_even_with_its_old_size_and_date(recording, tmp_path):
    first, status = frames_of(recording, tmp_path / "cache"), recording.stat()
    soundfile.write(recording, NOISE / 2, 8000)
    os.utime(recording, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.allclose(frames_of(recording, tmp_path / "cache"), first - np.log(4), atol=0.03)


@pytest.mark.parametrize(
    "damage", [lambda content: content[:100], lambda content: b"\1\2" + content[2:], lambda _: b""]
)
def test_a_damaged_entry_is_rebuilt(recording, tmp_path, damage):
    first = frames_of(recording, tmp_path / "cache")
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert np.array_equal(frames_of(recording, tmp_path / "cache"), first)


@pytest.mark.parametrize("rate", [16000, 22050, 44100, 48000])
def test_any_sample_rate_gives_the_same_frames(recording, tmp_path, rate):
    soundfile.write(tmp_path / "b.wav", soxr.resample(NOISE, 8000, rate), rate)
    difference = frames_of(tmp_path / "b.wav", tmp_path / "cache") - frames_of(recording, tmp_path / "cache")
    assert np.abs(difference[..., :-1]).mean() < 0.01  # resampling takes the edge off the top band
