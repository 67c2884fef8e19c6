"""The ready-made models, untrained, on corpora that their weights never met, beside Smart Turn v3.2 and the timer.

python -m benchmarks.ready_made [sound] [words] [answers]
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import fftconvolve

from benchmarks.data import DATA, dialogues
from benchmarks.tables import LAG_S, print_table, shown
from tools.pretrain.surroundings import RATE, room
from turn_models import StarterSettings, starter
from turn_models.backend import start_tensorflow
from turn_models.corpus.acoustics.audio import stream
from turn_models.corpus.dialogue import LabelledDialogue, Track
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.peers.policy import fit_peer
from turn_models.evaluation.peers.smart_turn import SMART_TURN, score_smart_turn
from turn_models.evaluation.scored import Scored
from turn_models.runtime import TurnDetector

start_tensorflow()
from turn_models.evaluation.held_out import without_longest_wait  # noqa: E402
from turn_models.evaluation.scoring import score_head  # noqa: E402
from turn_models.features.heard import Condition  # noqa: E402
from turn_models.training.run import Run  # noqa: E402

SIZES = {"Small": "small", "Large": "openai/whisper-base"}
_TITLES = ["", "", "AUC", "AUC above Smart Turn", "Latency, ms", "Under the timer, %"]
_SCRATCH = tempfile.TemporaryDirectory()


@cache
def ready(size: str, language: str) -> Run:
    folder = Path(_SCRATCH.name, f"{size}-{language}")
    return starter(StarterSettings(run_dir=folder, language=language, speech_encoder=SIZES[size])).with_lag(LAG_S)


def scored(run: Run, name: str, corpus: Sequence[LabelledDialogue], condition: Condition = Condition.NORMAL) -> Scored:
    return replace(score_head(run.heads[0], run.step_maker.steps(corpus, [condition])), name=name)


def rows(title: str, detectors: list[Scored], with_peer: bool = False) -> Iterator[list[str]]:
    """A model that reads words is judged once they have all come."""
    pauses = detectors[0].pauses
    comparison, title = Comparison(pauses, [0.1]), f"{title}, {len(pauses):,} pauses"
    if with_peer:
        detectors = [fit_peer(SMART_TURN, [], None, pauses, score_smart_turn(pauses), 0.1), *detectors]
    aucs = [comparison.aucs(each.scores.logits[each.scores.last_rows, 0]) for each in detectors]
    yield [title, "Timer", "", "", shown(comparison.latencies(comparison.timer)[0.1], 1000), ""]
    for detector, auc in zip(detectors, aucs, strict=True):
        measured, estimate = comparison.measure(detector), comparison.bootstrap.estimate
        above = shown(estimate(auc - aucs[0]), digits=2) if with_peer and auc is not aucs[0] else ""
        sooner = comparison.gain(measured, comparison.timer).sooner_share[0.1]
        latency = shown(comparison.latencies(measured)[0.1], 1000)
        yield ["", detector.name, shown(estimate(auc, 0, 1), digits=2), above, latency, shown(sooner, 100)]


def _noisy(samples: np.ndarray, level: float, number: int) -> np.ndarray:
    paths = sorted((DATA / "noise").glob("*.ogg"))
    noise, rate = soundfile.read(paths[number % len(paths)], dtype="float32", always_2d=True)
    noise = np.resize(soxr.resample(noise[:, 0], rate, RATE), len(samples))
    return samples + noise * level / noise.std() / 10 ** (15 / 20)


def _in_a_room(samples: np.ndarray, level: float, number: int) -> np.ndarray:
    """It rings for 0.5 s, as loud in all as the direct sound."""
    return fftconvolve(samples, room(0.5, 0, np.random.default_rng(number)))[: len(samples)]


def changed(name: str, change: Callable[[np.ndarray, float, int], np.ndarray]) -> Iterator[LabelledDialogue]:
    for number, dialogue in enumerate(dialogues(name)):
        tracks = {}
        for speaker, track in dialogue.tracks.items():
            samples = np.concatenate(list(stream(track, RATE)))
            own = [ipu for ipu in dialogue.ipus if ipu.speaker == speaker]
            level = np.concatenate([samples[round(ipu.start_s * RATE) : round(ipu.end_s * RATE)] for ipu in own]).std()
            tracks[speaker] = Track(Path(_SCRATCH.name, f"{change.__name__}-{number}-{speaker}.wav"))
            soundfile.write(tracks[speaker].path, change(samples, level, number), RATE, "FLOAT")
        copy = replace(dialogue, tracks=tracks)
        copy.pauses = [replace(pause, dialogue=copy) for pause in dialogue.pauses]
        yield copy


def sound() -> None:
    def audio_only(corpus: Sequence[LabelledDialogue]) -> list[Scored]:
        return [scored(ready(size, "en"), f"{size}, no words", corpus, Condition.NO_WORDS) for size in SIZES]

    calls = dialogues("harper_valley")
    with_words = [scored(ready(size, "en"), f"{size}, with words", calls) for size in SIZES]
    alone = [scored(ready(size, "en"), f"{size}, no words or robot", calls, Condition.NEITHER) for size in SIZES]
    table = [*rows("Harper Valley", audio_only(calls) + alone + with_words, True)]
    table += rows("Repair calls", audio_only(dialogues("repair_calls")), True)
    for title, change in (("Harper Valley, noise at 15 dB", _noisy), ("Harper Valley, in a room", _in_a_room)):
        table += rows(title, audio_only(list(changed("harper_valley", change))), True)
    print_table(table, _TITLES)


def words() -> None:
    table: list[list[str]] = []
    for name, language in (("switchboard_words", "en"), ("maptask", "en"), ("jcre3", "ja")):
        table += rows(
            name, [without_longest_wait(scored(ready("Small", language), "Words and timing", dialogues(name)))]
        )
    print_table(table, _TITLES)


def waits_s(language: str, question: str, groups: Sequence[str]) -> list[float]:
    """The live detector's wait after each group of words, with 1 s between them and no sound to go by."""
    detector, waits, said = TurnDetector(language=language, own_vad=True), [], ""
    detector.robot_started(question)
    detector.push_silence(2)
    detector.robot_stopped()
    detector.push_silence(0.6)
    for group in groups:
        events = detector.push_audio(np.zeros(round(16_000 * (0.25 + 0.045 * len(group.encode()))), np.int16), True)
        events += detector.push_silence(LAG_S)
        detector.push_text(said := f"{said} {group}")
        events += detector.push_silence(1 - LAG_S)
        waits.append(next(event.wait_s for event in reversed(events) if event.wait_s))
    return waits


ANSWERS = (  # model-written, and not among the questions of pretraining
    ("en", "Shall I switch the heating off?", ["yes"]),
    ("en", "Did the parcel arrive on time?", ["no"]),
    ("ja", "暖房を消しましょうか", ["はい"]),
    ("en", "Which number can the driver ring?", ["four one five", "five five five", "two six seven one"]),
    ("ja", "運転手からかける番号をお願いします", ["090", "1234", "5678"]),
)


def answers() -> None:
    table = [[case[1], " / ".join(case[2]), " / ".join(f"{s:.2f}" for s in waits_s(*case))] for case in ANSWERS]
    print_table(table, ["The robot", "The user", "Wait, s"])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sound", "words", "answers"]:
        {"sound": sound, "words": words, "answers": answers}[part]()
