import av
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


def save_container(path, codec, rate, start_s=0, **options):
    samples = sweeps(rate, 6).astype(np.float32)
    with av.open(str(path), "w", options=options) as file:
        track = file.add_stream(codec, rate, layout="stereo")
        track.bit_rate = 192_000
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "stereo")
        frame.sample_rate, frame.pts = rate, start_s * rate
        file.mux(track.encode(frame) + track.encode(None))


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("a.m4a", "aac", 44_100, {}),
        ("a.m4a", "alac", 16_000, {}),
        ("a.mp4", "aac", 32_000, {"start_s": 1}),
        ("a.mov", "pcm_s16le", 48_000, {}),
        ("a.webm", "libopus", 48_000, {}),
        ("a.webm", "libopus", 48_000, {"live": "1"}),  # as a browser records, with no length and no index
        ("a.opus", "libopus", 48_000, {}),
    ],
)
def test_the_files_of_phones_and_meetings_give_the_sound_at_its_time(tmp_path, name, codec, rate, options):
    save_container(tmp_path / name, codec, rate, **options)
    start_s = options.get("start_s", 0)
    track, truth = Track(tmp_path / name, 1, -start_s), sweeps(8000, 6)[:, 1]
    info = audio_info(track.path)
    assert (info.channels, info.duration_s) == (2, pytest.approx(6 + start_s, abs=0.07))
    spans = [(0.5, 1), (4, 5), (2, 2.5), (2.25, 3)]
    heard = [*read_spans(track, spans, 8000), np.concatenate(list(stream(track, 8000)))[800:44_000]]
    for (first_s, last_s), samples in zip([*spans, (0.1, 5.5)], heard, strict=True):
        # WebM states times in milliseconds, so a seek may be a few samples off.
        shifted = (np.roll(truth, shift)[round(first_s * 8000) : round(last_s * 8000)] for shift in range(-8, 9))
        assert max(np.corrcoef(samples, expected)[0, 1] for expected in shifted) > 0.97
        assert samples.std() == pytest.approx(truth.std(), rel=0.1)


def test_a_recording_of_over_48_hours_or_a_damaged_one_is_refused(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(49 * 3600), 1)
    (tmp_path / "cut.m4a").write_bytes(b"\0\0\0\x18ftypM4A " + bytes(100))
    for name, cause in (("long.wav", "over 48 hours"), ("cut.m4a", "cannot be read")):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            audio_info(tmp_path / name)
