import numpy as np
import pytest
import soundfile
import soxr

from turn_models.features.front_end import samples_for
from turn_models.features.prosody import aldeneh_features, pitch_and_power

RATES = pytest.mark.parametrize("rate", [8000, 16000])


def voice(pitch_hz, rate, harmonics=range(1, 8), frames=50):
    time_s = np.arange(samples_for(frames, rate)) / rate
    return sum(0.1 / n * np.sin(2 * np.pi * n * pitch_hz * time_s) for n in harmonics).astype(np.float32)


@RATES
@pytest.mark.parametrize("frames", [1, 2, 50])
def test_silence_gives_finite_frames_like_the_log_mels(rate, frames):
    silence = np.zeros(samples_for(frames, rate), np.float32)
    assert pitch_and_power(silence, rate) == pytest.approx(np.tile([0, -100], (frames, 1)))
    assert aldeneh_features(silence, rate) == pytest.approx(np.zeros((frames, 42)), abs=1e-4)


@RATES
@pytest.mark.parametrize("pitch_hz", [70, 117, 233, 440])
@pytest.mark.parametrize("harmonics", [range(1, 8), range(2, 8)], ids=["whole", "as by telephone"])
def test_pitch_of_a_steady_voice(rate, pitch_hz, harmonics):
    assert pitch_and_power(voice(pitch_hz, rate, harmonics), rate)[5:, 0] == pytest.approx(pitch_hz, rel=0.01)


@RATES
def test_known_answers_for_a_sine(rate):
    features = aldeneh_features(voice(200, rate, [1]), rate)[10]
    intensity, loudness, *_, rms, crossings, pitch_hz = features[:21]
    assert (intensity, loudness, rms, pitch_hz) == pytest.approx((0.005, 5000**0.3, 0.005**0.5, 200), rel=0.01)
    assert crossings == pytest.approx(400 / rate, rel=0.11)


def test_noise_is_unvoiced_and_gain_moves_no_cepstrum():
    noise = np.random.default_rng(0).normal(0, 0.1, samples_for(200, 8000)).astype(np.float32)
    features = aldeneh_features(noise, 8000)
    assert not features[:, 20].any()
    assert aldeneh_features(3 * noise, 8000)[:, 2:18] == pytest.approx(features[:, 2:18], abs=0.01)
    assert features[1:, 21:] == pytest.approx(np.diff(features[:, :21], axis=0), abs=1e-4)


@RATES
@pytest.mark.parametrize("extract", [aldeneh_features, pitch_and_power])
def test_a_frame_hears_its_last_sample_and_nothing_later(rate, extract):
    samples = voice(150, rate)
    for frames in (1, 7, 30):
        end = samples_for(frames, rate)
        later, last = samples.copy(), samples.copy()
        later[end:] = voice(310, rate)[end:]
        last[end - 1] = 1
        assert np.array_equal(extract(later, rate)[:frames], extract(samples, rate)[:frames])
        assert not np.array_equal(extract(last, rate)[frames - 1], extract(samples, rate)[frames - 1])


@RATES
def test_pitch_and_power_agree_with_praat_on_real_calls(data, rate):
    pytest.importorskip("parselmouth")
    from benchmarks.prosody import agreement

    paths = sorted((data / "harper_valley" / "audio").glob("*/*.wav"))[::4]
    found = agreement([soxr.resample(*soundfile.read(path, dtype="float32"), rate) for path in paths], rate)
    assert found.voiced_frames > 3000
    assert found.same_voicing > 0.85
    assert found.gross_errors < 0.07
    assert found.median_pitch_error < 0.01
    assert found.median_power_error_db < 0.2
