"""Turn ends with other voices and music behind the user, at several gains, and on sounds that are not speech.

python -m benchmarks.background [CORPUS ...]

The rules were chosen on SpokenWOZ. Each wait is held at 0.7 s, so that only the hearing is measured.
"""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
import soundfile
import soxr

from benchmarks.data import DATA, dialogues
from benchmarks.tables import print_table
from tools.sounds import RATE, music
from turn_models.corpus.acoustics.audio import read_span, stream
from turn_models.corpus.dialogue import Ipu, Track
from turn_models.runtime import TurnDetector
from turn_models.runtime.model_file import StepModel

_WAIT_S, _SAME_S = 0.7, 0.5


@dataclass(frozen=True)
class Side:
    samples: np.ndarray
    ipus: list[Ipu]
    turn_ends: list[Ipu]  # after which the speaker is silent for long enough

    @property
    def level(self) -> float:
        """The root mean square of the speech."""
        spoken = [self.samples[round(ipu.start_s * RATE) : round(ipu.end_s * RATE)] for ipu in self.ipus]
        return float(np.concatenate(spoken).std())


def sides(name: str) -> Iterator[Side]:
    for dialogue in dialogues(name):
        for speaker, track in dialogue.tracks.items():
            own = [ipu for ipu in dialogue.ipus if ipu.speaker == speaker]
            gaps_s = {ipu: later.start_s - ipu.end_s for ipu, later in pairwise(own)}
            ends = [each.ipu for each in dialogue.pauses if each.is_end and gaps_s.get(each.ipu, 0) > _WAIT_S + 1]
            yield Side(np.concatenate(list(stream(track, RATE))), own, ends)


@cache
def _timer() -> StepModel:
    model = TurnDetector().model
    model.info = replace(model.info, policy=replace(model.info.policy, min_wait_s=_WAIT_S, max_wait_s=_WAIT_S))
    return model


def turn_ends_s(samples: np.ndarray) -> np.ndarray:
    detector = TurnDetector(_timer(), RATE)
    events = detector.push_audio(samples.astype(np.float32)) + detector.finish()
    return np.array([event.time_s for event in events if event.event == "turn_end"])


def _answer_s(ipu: Ipu, ends_s: np.ndarray) -> float:
    return next(iter(ends_s[(ends_s > ipu.end_s) & (ends_s < ipu.end_s + _WAIT_S + 1)]), np.nan)


def talkers(size: int, number: int, count: int) -> np.ndarray:
    """Read sentences with hardly a break, by one person after another."""
    path = DATA / "speech" / "english01.opus"
    starts_s = 40.0 * (number + 7 * np.arange(count)) % 1500
    return np.sum([read_span(Track(path), start_s, start_s + size / RATE + 1, RATE)[:size] for start_s in starts_s], 0)


def cafe(size: int, number: int) -> np.ndarray:
    samples, rate = soundfile.read(DATA / "noise" / "coffee-shop.ogg", dtype="float32", always_2d=True)
    return np.resize(np.roll(soxr.resample(samples[:, 0], rate, RATE), number * RATE), size)


BACKGROUNDS: dict[str, tuple[Callable[[int, int], np.ndarray], float]] = {
    "A talker 20 dB down": (lambda size, number: talkers(size, number, 1), 20),
    "A talker 30 dB down": (lambda size, number: talkers(size, number, 1), 30),
    "Six talkers at 15 dB SNR": (lambda size, number: talkers(size, number, 6), 15),
    "A coffee shop at 15 dB SNR": (cafe, 15),
    "Synthetic music at 15 dB SNR": (lambda size, number: np.resize(music(20, number), size), 15),
}


def rows(name: str) -> Iterator[list[object]]:
    heard = list(sides(name))
    for gain_db in (6, -20, 0):
        quiet = [turn_ends_s(side.samples * 10 ** (gain_db / 20)) for side in heard]
        quiet_s = np.array(
            [_answer_s(ipu, ends) for side, ends in zip(heard, quiet, strict=True) for ipu in side.turn_ends]
        )
        yield [name, f"Quiet, gain {gain_db} dB", len(quiet_s), 100 * np.isfinite(quiet_s).mean(), sum(map(len, quiet))]
    for title, (background, under_db) in BACKGROUNDS.items():
        answers_s, total = list[float](), 0
        for number, side in enumerate(heard):
            behind = background(len(side.samples), number)
            ends_s = turn_ends_s(side.samples + behind * side.level / behind.std() / 10 ** (under_db / 20))
            answers_s, total = answers_s + [_answer_s(ipu, ends_s) for ipu in side.turn_ends], total + len(ends_s)
        same = (np.abs(answers_s - quiet_s) <= _SAME_S)[np.isfinite(quiet_s)]
        yield [name, title, len(same), 100 * same.mean(), total]


def not_speech() -> str:
    """Each of Harper Valley's rows that holds only noise, a cough or laughter, in the course of its recording."""
    false = total = 0
    for dialogue in dialogues("harper_valley"):
        assert dialogue.source
        rows = json.loads(dialogue.source.read_bytes())
        for speaker, track in dialogue.tracks.items():
            detector = TurnDetector(_timer(), RATE)
            events = detector.push_audio(np.concatenate(list(stream(track, RATE)))) + detector.finish()
            starts = [event for event in events if event.event in ("speech_start", "turn_end", "turn_dropped")]
            turns = [
                (a.boundary_s, b.boundary_s)
                for a, b in zip(starts[::2], starts[1::2], strict=True)
                if b.event == "turn_end"
            ]
            own = [ipu for ipu in dialogue.ipus if ipu.speaker == speaker]
            wordless = [turn for turn in turns if not any(ipu.start_s < turn[1] and ipu.end_s > turn[0] for ipu in own)]
            for row in (row for row in rows if row["speaker_role"] == speaker):
                if set(row["human_transcript"].split()) <= {"[noise]", "[cough]", "[laughter]"}:
                    start_s = row["start_ms"] / 1000 + track.offset_s
                    total += 1
                    false += any(
                        first < start_s + row["duration_ms"] / 1000 and last > start_s for first, last in wordless
                    )
    return f"False turn ends on Harper Valley's noise, cough and laughter rows: {false} of {total}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    table = [row for name in sys.argv[1:] or ["harper_valley", "spokenwoz"] for row in rows(name)]
    print_table(table, ["", "", "Turns", "Ended on time %", "All turn ends"], 0)
    if not sys.argv[1:]:
        print(not_speech())
