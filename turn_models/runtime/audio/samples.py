"""The last of the microphone's samples, from which the VAD's frames and the model's window are cut."""

from typing import Any

import numpy as np
import soxr

from turn_models.runtime.audio.vad import FRAME, VAD_RATE
from turn_models.runtime.errors import InputError

RATE_RANGE = (4_000, 384_000)
_LOUDEST = 16.0  # a float sample beyond this is on the scale of integers
_BEFORE, _AFTER = 96, 32  # samples around a frame that fade in and out. With it they make 40 ms, whole at most rates
_PADDED = _BEFORE + FRAME + _AFTER


def as_samples(chunk: Any) -> np.ndarray:
    """float32[n] from int16 or float samples, or from the bytes of 16-bit PCM."""
    if isinstance(chunk, bytes | bytearray):
        if len(chunk) % 2:
            raise InputError(f"{len(chunk)} bytes are no whole number of 16-bit samples.")
        chunk = np.frombuffer(chunk, "<i2")
    samples = np.asarray(chunk)
    if samples.ndim == 2 and samples.shape[1] == 1:
        samples = samples[:, 0]
    if samples.ndim != 1:
        raise InputError(f"The audio has shape {samples.shape}. Give the user's channel alone, such as chunk[:, 0].")
    if samples.dtype.kind == "i" and samples.itemsize == 2:
        return samples * np.float32(1 / 32768)
    if samples.dtype.kind != "f":
        raise InputError(f"The audio has type {samples.dtype}. Give int16, or float32 from -1 to 1.")
    if len(samples) and not (peak := np.abs(samples).max()) <= _LOUDEST:
        if not np.isfinite(peak):
            raise InputError("The audio holds NaN or infinite samples. Leave this chunk out, or give silence for it.")
        raise InputError(f"The audio reaches {peak:g}, but floats run from -1 to 1. Divide by 32768, or give int16.")
    return samples.astype(np.float32, copy=False)


class RecentAudio:
    """Keeps `keep_s` seconds at the input's own rate. All before the first sample is silence."""

    def __init__(self, sample_rate: int, keep_s: float) -> None:
        self.sample_rate = sample_rate
        self.count = 0  # of all samples so far
        self._keep = self._filled = round(keep_s * sample_rate)
        self._samples = np.zeros(2 * self._keep, np.float32)
        size = round(_PADDED * sample_rate / VAD_RATE)
        ramps = np.interp(np.arange(size) * _PADDED / size, [0, _BEFORE, _BEFORE + FRAME, _PADDED], [0, 1, 1, 0])
        self._fade = (np.sin(ramps * np.pi / 2) ** 2 * _PADDED / size).astype(np.float32)

    def append(self, samples: np.ndarray) -> None:
        """Takes at most `keep_s` at a time."""
        if self._filled + len(samples) > len(self._samples):
            self._samples[: self._keep] = self._samples[self._filled - self._keep : self._filled]
            self._filled = self._keep
        self._samples[self._filled : self._filled + len(samples)] = samples
        self._filled += len(samples)
        self.count += len(samples)

    def frame(self) -> np.ndarray:
        """The VAD's frame that ends now. soxr's stream would hold back up to 100 ms, and this holds back 2."""
        if self.sample_rate == VAD_RATE:
            return self._samples[self._filled - FRAME : self._filled]
        spectrum = np.fft.rfft(self._samples[self._filled - len(self._fade) : self._filled] * self._fade)
        return np.fft.irfft(spectrum, _PADDED)[_BEFORE:-_AFTER]

    def window(self, end_s: float, size: int, sample_rate: int) -> np.ndarray:
        """float32[size] up to `end_s`, cut before it is resampled, as in training."""
        stop = self._filled - self.count + round(end_s * self.sample_rate)
        samples = self._samples[stop - round(size * self.sample_rate / sample_rate) : stop]
        if sample_rate != self.sample_rate:
            samples = soxr.resample(samples, self.sample_rate, sample_rate)[:size]
            if len(samples) == size:
                return samples
        window = np.zeros(size, np.float32)
        window[: len(samples)] = samples
        return window
