"""Gives real voices what read sentences lack: drawn-out words, "uh" and "um", and questions.

The WORLD vocoder (Morise et al. 2016) remakes each clip with another ending. It remakes plain ends too, so that its
own sound says nothing of the label. The result is synthetic speech.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from tools.pretrain.clips import HELD_OUT, RATE, read_clips, write_clips

_STEP_MS = 10
_CLIPS_FROM_FILE = 200  # half of them ends
_MOST_STEPS = 300  # that are kept before the ending


@dataclass(frozen=True)
class Voice:
    """Each array has a row for every step."""

    pitch_hz: np.ndarray  # 0 where unvoiced
    envelope: np.ndarray
    breathiness: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray) -> "Voice":
        import pyworld

        samples = samples.astype(np.float64)
        pitch_hz, times_s = pyworld.dio(samples, RATE, frame_period=_STEP_MS)
        given = samples, pyworld.stonemask(samples, pitch_hz, times_s, RATE), times_s, RATE
        return cls(given[1], pyworld.cheaptrick(*given), pyworld.d4c(*given))

    @property
    def samples(self) -> np.ndarray:
        import pyworld

        return pyworld.synthesize(self.pitch_hz, self.envelope, self.breathiness, RATE, _STEP_MS)

    @property
    def level_db(self) -> np.ndarray:
        """Under the loudest step."""
        power = self.envelope.sum(1)
        return 10 * np.log10(power / power.max())

    @property
    def vowels(self) -> np.ndarray:
        return np.flatnonzero((self.pitch_hz > 0) & (self.level_db > -22))

    def at(self, steps: np.ndarray) -> "Voice":
        return Voice(self.pitch_hz[steps], self.envelope[steps], self.breathiness[steps])

    def until(self, stop: int) -> "Voice":
        return self.at(np.arange(max(0, stop - _MOST_STEPS), stop))

    def then(self, other: "Voice") -> "Voice":
        return Voice(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def faded(self, rise: int, fall: int) -> "Voice":
        steps = np.arange(len(self.pitch_hz))
        gains = np.minimum(np.minimum((1 + steps) / rise, (len(steps) - steps) / fall), 1) ** 3
        return replace(self, envelope=self.envelope * gains[:, None])


def alter(source: Path, folder: Path) -> Path:
    """An audio file of altered clips, in the layout of the real speech."""
    path = folder / f"altered_{source.stem}.flac"
    if not path.exists():
        clips = [samples for samples, _ in read_clips(source)]
        made = _altered(clips[: round((1 - 2 * HELD_OUT) * len(clips))], np.random.default_rng(len(clips)))
        write_clips(path, islice(made, _CLIPS_FROM_FILE))
    return path


def _altered(clips: list[np.ndarray], chance: np.random.Generator) -> Iterator[tuple[np.ndarray, str, bool]]:
    for number in chance.permutation(len(clips)):
        voice = Voice.of(clips[number][-5 * RATE :])
        if len(vowels := voice.vowels) < 50 or vowels[-1] - vowels[0] < 100:
            continue
        whole = voice.until(min(vowels[-1] + 30, len(voice.pitch_hz)))
        if len(whole.vowels) < 20:
            continue
        if chance.random() < 0.4:
            yield _with_tune(whole, chance.uniform(4, 11), chance).samples, "question", True
        else:
            yield _with_tune(whole, chance.uniform(-3, 0), chance).samples, "statement", True
        begun = voice.until(_gap_between_words(voice, chance))
        if len(begun.vowels) < 8:
            continue
        if chance.random() < 0.5:
            yield _drawn_out(begun, chance).samples, "drawn out", False
        else:
            before = whole if chance.random() < 0.3 else begun.faded(1, 3)
            yield _with_filler(before, voice, chance).samples, "filler", False


def _gap_between_words(voice: Voice, chance: np.random.Generator) -> int:
    """The quietest step near a random one in the middle."""
    first = chance.integers(voice.vowels[0] + 20, voice.vowels[-1] - 60)
    return int(first + uniform_filter1d(voice.level_db, 3)[first : first + 30].argmin())


def _stretched(voice: Voice, added: int) -> Voice:
    """The last vowel takes most of the added steps."""
    steps, last = np.arange(len(voice.pitch_hz)), voice.vowels[-1]
    shares = np.exp(-0.5 * ((steps - last + 5) / 4) ** 2) * (voice.pitch_hz > 0) + 1e-9
    ends = np.cumsum(1 + added * shares / shares.sum())
    return voice.at(np.searchsorted(ends, np.arange(int(ends[-1]))))


def _with_tune(voice: Voice, semitones: float, chance: np.random.Generator) -> Voice:
    """Over the last syllable or two, the pitch moves this far. A rise takes the place of the speaker's own fall."""
    voice = _stretched(voice, int(chance.integers(0, 10)))
    last, length = voice.vowels[-1], chance.integers(18, 40)
    share = np.clip((np.arange(len(voice.pitch_hz)) - last) / length + 1, 0, 1)
    start_hz = np.median(voice.pitch_hz[voice.vowels[-60:]])
    pitch_hz = np.where((share > 0) & (voice.pitch_hz > 0) & (semitones > 0), start_hz, voice.pitch_hz)
    return replace(voice, pitch_hz=pitch_hz * 2 ** (semitones * share**1.5 / 12))


def _drawn_out(voice: Voice, chance: np.random.Generator) -> Voice:
    added = int(chance.integers(12, 45))
    voice = _stretched(voice, added)
    held = (np.arange(len(voice.pitch_hz)) > voice.vowels[-1] - added - 8) & (voice.pitch_hz > 0)
    pitch_hz = voice.pitch_hz.copy()
    pitch_hz[held] = _level_pitch(np.median(pitch_hz[held]), held.sum(), chance)
    return replace(voice, pitch_hz=pitch_hz).faded(1, int(chance.integers(3, 10)))


def _with_filler(before: Voice, voice: Voice, chance: np.random.Generator) -> Voice:
    """The speaker's most open central vowel, held. For "um" it closes into their most nasal sound."""
    vowels = voice.at(voice.vowels)
    hertz = np.linspace(0, RATE / 2, vowels.envelope.shape[1])

    def share(low_hz: float, high_hz: float) -> np.ndarray:
        return vowels.envelope[:, (hertz > low_hz) & (hertz < high_hz)].sum(1) / vowels.envelope.sum(1)

    opened = chance.choice(np.argsort(share(450, 850) * share(1100, 1900) ** 0.5)[-15:])
    closed, length = chance.choice(np.argsort(share(0, 400))[-8:]), int(chance.integers(25, 65))
    closing = np.clip((np.arange(length) - length * chance.uniform(0.4, 0.7)) / 4, 0, 1)[:, None] * chance.integers(2)
    logs = np.log(vowels.envelope[[opened, closed]])
    wavering = 2 * uniform_filter1d(uniform_filter1d(chance.standard_normal((length, len(hertz))), 8, 0), 16, 1)
    envelope = np.exp((1 - closing) * logs[0] + closing * logs[1] + wavering - chance.uniform(0.3, 1.8))
    pitch_hz = _level_pitch(np.percentile(vowels.pitch_hz, chance.uniform(15, 50)), length, chance)
    filler = Voice(pitch_hz, envelope, vowels.breathiness[[opened] * length]).faded(4, int(chance.integers(4, 14)))
    silence = voice.at(np.full(chance.choice([1, 1, 5, 15, 40, 80, 200]), voice.level_db.argmin()))
    return before.then(replace(silence, pitch_hz=0 * silence.pitch_hz)).then(filler)


def _level_pitch(start_hz: float, length: int, chance: np.random.Generator) -> np.ndarray:
    semitones = np.linspace(0, chance.uniform(-2, 0.3), length) + np.cumsum(chance.normal(0, 0.07, length))
    return start_hz * 2 ** (semitones / 12)
