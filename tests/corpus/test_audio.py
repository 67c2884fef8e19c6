import numpy as np
import pytest
import soundfile

from turn_models.corpus.acoustics.audio import AudioInfo, audio_info, read_span, read_spans, stream, stream_together
from turn_models.corpus.dialogue import Track
from turn_models.runtime.errors import InputError


def sweeps(rate, seconds=12):
    times_s = np.arange(seconds * rate) / rate
    return 0.4 * np.stack([np.sin(2 * np.pi * (hertz + 10 * times_s) * times_s) for hertz in (200, 500)], axis=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.wav", {}), ("a.flac", {}), ("a.mp3", {}), ("a.ogg", {"subtype": "OPUS"}), ("a.sph", {"format": "NIST"})],
)
def test_spans_in_any_order_equal_slices_of_the_whole_file(tmp_path, name, options):
    path = tmp_path / name
    soundfile.write(path, sweeps(16_000), 16_000, **options)
    whole = np.pad(soundfile.read(path)[0][:, 1], 32_000)  # a timeline on which the file starts at 2 s
    spans = [(0, 1), (1.5, 3), (2.5, 4), (2.6, 2.8), (4.5, 5), (10, 11), (6, 7), (13.5, 15)]
    for (start_s, end_s), samples in zip(spans, read_spans(Track(path, 1, 2.0), spans, 16_000), strict=True):
        np.testing.assert_allclose(samples, whole[round(start_s * 16_000) : round(end_s * 16_000)], atol=5e-3)
    assert audio_info(path) == AudioInfo(16_000, 2, 12.0)


@pytest.mark.parametrize("rate", [8000, 11_025, 44_100, 48_000])
def test_any_rate_gives_the_same_sound_at_the_same_time(tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", sweeps(rate), rate)
    track, truth = Track(tmp_path / "a.wav", 0, -1.0), sweeps(16_000)[16_000:, 0]
    np.testing.assert_allclose(read_span(track, 2, 3, 16_000)[200:-200], truth[32_200:47_800], atol=2e-3)
    np.testing.assert_allclose(np.concatenate(list(stream(track, 16_000)))[200:-200], truth[200:-200], atol=2e-3)


def test_nothing_after_a_span_reaches_it_through_resampling(tmp_path):
    samples = sweeps(44_100, 2)
    soundfile.write(tmp_path / "a.wav", samples, 44_100)
    samples[44_100:] = 0.9
    soundfile.write(tmp_path / "b.wav", samples, 44_100)
    np.testing.assert_array_equal(*(read_span(Track(tmp_path / name), 0.5, 1, 16_000) for name in ("a.wav", "b.wav")))


def test_files_of_different_lengths_stream_side_by_side(tmp_path):
    for name, seconds in (("a.wav", 1), ("b.wav", 2)):
        soundfile.write(tmp_path / name, np.full(8000 * seconds, 0.5), 8000)
    blocks = stream_together([Track(tmp_path / "a.wav", 0, 0.5), Track(tmp_path / "b.wav")], 8000, 4000)
    assert [block.mean(axis=1).tolist() for block in blocks] == [[0, 0.5], [0.5, 0.5], [0.5, 0.5], [0, 0.5]]


def test_bad_audio_is_named(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", np.full(800, np.nan), 8000, "FLOAT")
    cases = ("none.wav", 0, "missing"), ("text.wav", 0, "cannot be read"), ("nan.wav", 1, "1 channel")
    for name, channel, cause in (*cases, ("nan.wav", 0, "not numbers")):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_span(Track(tmp_path / name, channel), 0, 1, 8000)
