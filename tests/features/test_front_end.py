import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import tensorflow as tf

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.dialogue import Track
from turn_models.corpus.settings import CorpusSettings
from turn_models.features.front_end import LOWEST_HZ, POWER_FLOOR, log_mel, samples_for, spec_augment_masks


def kaldi_mel_power(samples, rate):
    options = kaldi.FbankOptions()
    framing = {"samp_freq": rate, "dither": 0, "preemph_coeff": 0, "remove_dc_offset": False, "window_type": "hamming"}
    for name, value in framing.items():
        setattr(options.frame_opts, name, value)
    options.mel_opts.num_bins, options.mel_opts.low_freq, options.use_log_fbank = 40, LOWEST_HZ, False
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(rate, samples.tolist())
    bank.input_finished()
    return np.array([bank.get_frame(number) for number in range(bank.num_frames_ready)])


@pytest.mark.parametrize(("rate", "quick"), [(8000, False), (16000, False), (8000, True)])
def test_log_mel_agrees_with_kaldi_on_speech(rate, quick):
    samples = read_span(
        Track(CorpusSettings(corpus="demo").corpus_path / "guide01.ogg"), 0.5, 0.5 + samples_for(200, rate) / rate, rate
    )
    ours = log_mel(tf.constant(samples[None]), rate, quick).numpy()[0]
    # Our first frame starts 5 ms in, so that the last one ends at the last sample.
    theirs = np.log(kaldi_mel_power(samples[rate // 200 :], rate) + POWER_FLOOR)
    assert ours.shape == theirs.shape == (200, 40)
    assert np.ptp(ours) > 10
    assert np.abs(ours - theirs).max() < 0.01


def test_each_spec_augment_mask_hides_a_band_and_a_stretch_of_its_own():
    hidden = ~spec_augment_masks(50, 40)
    assert np.array_equal(hidden, hidden.all(1, keepdims=True) | hidden.all(2, keepdims=True))
    assert 0.05 < hidden.mean() < 0.25
    assert len({mask.tobytes() for mask in hidden}) > 200
