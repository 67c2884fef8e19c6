"""Rooms, noise, microphones and telephone lines, put on clean speech."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import fft

RATE = 8000


class Surroundings:
    def __init__(self, noise_folder: Path, voices: np.ndarray) -> None:
        """`voices` are rows of speech, from which the babble of other people is mixed."""
        chance = np.random.default_rng(0)
        self._noises = [_read(path) for path in sorted(noise_folder.glob("*.ogg"))]
        white = chance.standard_normal(30 * RATE)
        tilt = np.maximum(fft.rfftfreq(len(white), 1 / RATE), 50)
        self._noises += [fft.irfft(fft.rfft(white) / tilt**power) for power in (0, 0.5, 1)]
        for talkers in (3, 6):
            self._noises.append(voices[chance.integers(len(voices), size=(talkers, 20))].sum(0, np.float32).ravel())
        self._noises = [(noise / noise.std()).astype(np.float32) for noise in self._noises]

    def apply(self, samples: np.ndarray, chance: np.random.Generator, harshness: float = 1.0) -> np.ndarray:
        """`harshness` scales how often there is a room or noise."""
        size = fft.next_fast_len(len(samples) + RATE // 2, real=True)
        spectrum = fft.rfft(samples, size) * _microphone(size, chance)
        if chance.random() < 0.3 * harshness:
            spectrum *= fft.rfft(room(chance.uniform(0.15, 0.8), chance.uniform(-3, 12), chance), size)
        samples = fft.irfft(spectrum, size)[: len(samples)]
        level = np.sqrt(np.percentile(np.square(samples[: len(samples) // 400 * 400]).reshape(-1, 400).mean(1), 85))
        if chance.random() < 0.6 * harshness:
            noise = self._noises[chance.integers(len(self._noises))]
            first = chance.integers(len(noise) - len(samples))
            samples += noise[first : first + len(samples)] * level * 10 ** (-chance.uniform(9, 40) / 20)
        if chance.random() < 0.15:  # too much gain
            samples = np.tanh(samples / (level * chance.uniform(1, 4) + 1e-9))
        return samples.astype(np.float32)


def room(reverberation_s: float, direct_db: float, chance: np.random.Generator) -> np.ndarray:
    """An impulse response: the direct sound, `direct_db` above a tail of decaying noise."""
    times_s = np.arange(RATE // 2) / RATE
    tail = chance.standard_normal(len(times_s)) * 10 ** (-3 * times_s / reverberation_s) * (times_s > 0.003)
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail.astype(np.float32)


def _microphone(size: int, chance: np.random.Generator) -> np.ndarray:
    """A smooth random response, which for half of the calls is cut to the band of a telephone."""
    hertz = fft.rfftfreq(size, 1 / RATE).astype(np.float32)
    gains = np.interp(hertz, [0, 200, 500, 1000, 2000, 3000, 4000], 10 ** (chance.normal(0, 3, 7) / 20))
    if chance.random() < 0.5:
        low, high = chance.uniform(120, 350), chance.uniform(3200, 3800)
        gains *= np.interp(hertz, [low / 3, low, high, high + 300], [0.01, 1, 1, 0.01])
    return gains.astype(np.float32)


def _read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples[:, 0], rate, RATE)
