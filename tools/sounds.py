"""Synthetic sounds that are not speech, at 16 kHz and with a root mean square of 1."""

import numpy as np

RATE = 16_000


def _unit(samples: np.ndarray) -> np.ndarray:
    return (samples / samples.std()).astype(np.float32)


def hum(seconds: float, hertz: float = 120) -> np.ndarray:
    times_s = np.arange(round(seconds * RATE)) / RATE
    return _unit(np.sum([np.sin(2 * np.pi * hertz * n * times_s) / n for n in range(1, 12)], 0))


def pluck(seconds: float, hertz: float) -> np.ndarray:
    times_s = np.arange(round(seconds * RATE)) / RATE
    return _unit(
        np.sum([np.sin(2 * np.pi * hertz * n * times_s) * np.exp(-times_s * (2 + n)) / n for n in range(1, 9)], 0)
    )


def music(seconds: float, seed: int = 0) -> np.ndarray:
    """A plucked tune over a bass line."""
    chance, samples = np.random.default_rng(seed), np.zeros(round((seconds + 2) * RATE))
    for lowest_hz, beat_s in ((220, 0.25), (82.5, 0.5)):
        for start in range(0, round(seconds * RATE), round(beat_s * RATE)):
            samples[start : start + RATE] += pluck(1, lowest_hz * 2 ** (chance.choice([0, 2, 4, 7, 9, 12]) / 12))
    return _unit(samples[: round(seconds * RATE)])
