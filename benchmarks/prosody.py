"""Pitch and power against Praat's on real speech, and the speed of Aldeneh's features. Needs praat-parselmouth."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

from turn_models.features.front_end import FRAMES_PER_S, LOWEST_HZ
from turn_models.features.prosody import HIGHEST_PITCH_HZ, aldeneh_features, pitch_and_power

_AUDIBLE_DB = -50
_PRAAT_REFERENCE_DB = 20 * np.log10(2e-5)


@dataclass(frozen=True)
class Agreement:
    voiced_frames: int  # by both
    same_voicing: float  # among audible frames
    gross_errors: float  # the share of voiced frames that differ by over 20%
    median_pitch_error: float
    median_power_error_db: float


def agreement(recordings: Sequence[np.ndarray], sample_rate: int) -> Agreement:
    pitch_hz, power_db, praat_hz, praat_db = np.concatenate([_beside(each, sample_rate) for each in recordings]).T
    voiced, audible = (pitch_hz > 0) & (praat_hz > 0), praat_db > _AUDIBLE_DB
    errors = np.abs(pitch_hz[voiced] / praat_hz[voiced] - 1)
    return Agreement(
        int(voiced.sum()),
        float(np.mean(((pitch_hz > 0) == (praat_hz > 0))[audible])),
        float(np.mean(errors > 0.2)),
        float(np.median(errors)),
        float(np.median(np.abs(power_db - praat_db)[audible])),
    )


def _beside(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """[frames, 4] Our pitch and power, and Praat's at the middle of what each of ours hears."""
    ours = pitch_and_power(samples, sample_rate)
    end_s = (np.arange(len(ours)) + 3) / FRAMES_PER_S
    sound = parselmouth.Sound(samples.astype(float), sample_rate)
    pitch = sound.to_pitch_ac(time_step=0.01, pitch_floor=LOWEST_HZ, pitch_ceiling=HIGHEST_PITCH_HZ)
    nearest = np.clip(np.round((end_s - 0.025 - pitch.x1) / pitch.dx).astype(int), 0, pitch.nx - 1)
    intensity = sound.to_intensity(minimum_pitch=160, time_step=0.005, subtract_mean=False)
    praat_db = np.interp(end_s - 0.0125, intensity.xs(), intensity.values[0]) + _PRAAT_REFERENCE_DB
    return np.column_stack([ours, pitch.selected_array["frequency"][nearest], praat_db])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds WAV files at 8 kHz")
    for folder in parser.parse_args().folders:
        files = (soundfile.read(path, dtype="float32", always_2d=True)[0] for path in sorted(folder.rglob("*.wav")))
        channels = [channel for each in files for channel in each.T]
        spans = [span for each in channels for span in np.array_split(each, len(each) // 16_000)]
        started_s = time.process_time()
        for span in spans:
            aldeneh_features(span, 8000)
        speed = sum(map(len, spans)) / 8000 / (time.process_time() - started_s)
        print(f"{folder.name}: {agreement(channels, 8000)}, {speed:.0f} times real time in spans of 2 s")


if __name__ == "__main__":
    main()
