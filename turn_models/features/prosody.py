"""Pitch, energy and Aldeneh's 42 features, on the log-mel's frames. No frame depends on a later sample."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from turn_models.features.front_end import FRAMES_PER_S, LOWEST_HZ, POWER_FLOOR

CEPSTRA = 16  # the paper gives no count, and 42 leaves this many
HIGHEST_PITCH_HZ = 500
_MEL_BANDS = 26
_PRE_EMPHASIS = 0.97
_QUIETEST = 1e-10  # mean square, about that of 16-bit rounding
_PITCH_RATE = 8000
_VOICED = 0.3  # the most aperiodicity that a voiced frame has
_AS_GOOD = 0.08  # a shorter period wins over its multiples if its aperiodicity is within this of theirs


def pitch_and_power(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """[frames, 2] Pitch in Hz, 0 where unvoiced, and power in dB of full scale."""
    power_db = 10 * np.log10(_intensity(_frames(samples, sample_rate)) + _QUIETEST)
    return np.column_stack([_pitch_hz(samples, sample_rate), power_db]).astype(np.float32)


def aldeneh_features(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """[frames, 42] Intensity, loudness, MFCCs 1 to 16, RMS energy, zero-crossing rate and pitch, then their changes."""
    frames = _frames(samples, sample_rate)
    intensity = _intensity(frames)
    values = np.column_stack(
        [
            intensity,
            (intensity / 1e-6) ** 0.3,  # Stevens's power law
            _cepstra(samples, sample_rate),
            np.sqrt(np.mean(frames**2, 1)),
            np.mean(np.diff(frames < 0), 1),
            _pitch_hz(samples, sample_rate),
        ]
    )
    return np.hstack([values, np.diff(values, axis=0, prepend=values[:1])]).astype(np.float32)


def _frames(samples: np.ndarray, sample_rate: int, earlier: int = 0) -> np.ndarray:
    """[frames, earlier + 25 ms] Each with that many earlier samples, which are zeros before the span."""
    hop = sample_rate // FRAMES_PER_S
    padded = np.concatenate([np.zeros(earlier, np.float32), samples], dtype=np.float32)
    return sliding_window_view(padded[hop // 2 :], earlier + 5 * hop // 2)[::hop]


def _intensity(frames: np.ndarray) -> np.ndarray:
    window = np.hamming(frames.shape[1]).astype(np.float32)
    return np.einsum("ft,ft,t->f", frames, frames, window / window.sum())


def _cepstra(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    frames = _frames(np.append(samples[:1], samples[1:] - _PRE_EMPHASIS * samples[:-1]), sample_rate)
    size = 1 << (frames.shape[1] - 1).bit_length()
    power = np.abs(fft.rfft(frames * np.hamming(frames.shape[1]).astype(np.float32), size)) ** 2
    return fft.dct(np.log(power @ _triangles(sample_rate, size) + POWER_FLOOR), norm="ortho")[:, 1 : CEPSTRA + 1]


@cache
def _triangles(sample_rate: int, size: int) -> np.ndarray:
    """[bins, bands], evenly spaced on the mel scale."""
    mels = np.log1p(fft.rfftfreq(size, 1 / sample_rate) / 700)
    edges, step = np.linspace(np.log1p(LOWEST_HZ / 700), mels[-1], _MEL_BANDS + 2, retstep=True)
    return np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 0).astype(np.float32)


def _pitch_hz(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """YIN (de Cheveigné and Kawahara 2002), smoothed by the median of a frame and the two before it."""
    low = signal.sosfilt(_harmonics_filter(sample_rate), samples)[:: sample_rate // _PITCH_RATE]
    difference, mean_square = _difference(low)
    lags = np.arange(difference.shape[1], dtype=np.float32)
    aperiodicity = (difference * lags + _QUIETEST) / (np.cumsum(difference, 1) + _QUIETEST)

    shortest = _PITCH_RATE // HIGHEST_PITCH_HZ
    inner = aperiodicity[:, shortest:-1]
    dips = np.where((inner <= aperiodicity[:, shortest - 1 : -2]) & (inner < aperiodicity[:, shortest + 1 :]), inner, 9)
    deepest = dips.min(1)
    lag = shortest + np.argmax(dips <= deepest[:, None] + _AS_GOOD, 1)
    before, at, after = (difference[np.arange(len(lag)), lag + step] for step in (-1, 0, 1))
    period = lag + np.clip((before - after) / (2 * np.maximum(before - 2 * at + after, _QUIETEST)), -1, 1)

    voiced = (deepest < _VOICED) & (mean_square > 100 * _QUIETEST)
    return ndimage.median_filter(np.where(voiced, _PITCH_RATE / period, 0), 3, origin=1, mode="nearest")


def _difference(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[frames, lags] The squared distance from each frame to what came that long before it, and its mean square."""
    longest = int(_PITCH_RATE / LOWEST_HZ) + 1
    spans = _frames(samples, _PITCH_RATE, longest)
    length, size = spans.shape[1] - longest, fft.next_fast_len(spans.shape[1], real=True)
    products = fft.irfft(fft.rfft(spans, size) * fft.rfft(spans[:, longest:], size).conj(), size)[:, longest::-1]
    sums = np.zeros((len(spans), spans.shape[1] + 1), np.float32)
    np.cumsum(spans**2, 1, out=sums[:, 1:])
    energy = (sums[:, length:] - sums[:, :-length])[:, ::-1]
    return np.maximum(energy[:, :1] + energy - 2 * products, 0), energy[:, 0] / length


@cache
def _harmonics_filter(sample_rate: int) -> np.ndarray:
    """The lowest harmonics are the most regular ones."""
    return signal.butter(2, [LOWEST_HZ, 900], "bandpass", fs=sample_rate, output="sos")
