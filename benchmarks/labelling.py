"""Measures labelling: counts, agreement of labels from audio with transcripts', speed and memory.

python -m benchmarks.labelling [counts] [agreement] [speed] [long]
"""

import os
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from benchmarks.data import DATA
from turn_models.corpus.acoustics.activity import find_speech
from turn_models.corpus.acoustics.audio import audio_info, stream_together
from turn_models.corpus.acoustics.channels import check_channels
from turn_models.corpus.dialogue import Dialogue, Pause, Segment, Track
from turn_models.corpus.labels import LabelRules, find_ipus, label_dialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings

CALLS = ("harper_valley", "spokenwoz")
RATE = 8000
MATCH_S = 0.5  # SpokenWOZ pads the ends of its utterances by about 0.3 s


def recordings(corpus: str | Path) -> list[Dialogue]:
    return list(load_corpus(CorpusSettings(corpus=str(corpus))).dialogues)


def samples_of(dialogue: Dialogue) -> np.ndarray:
    """[speakers, samples] at `RATE`."""
    return np.concatenate(list(stream_together(list(dialogue.tracks.values()), RATE, RATE)), axis=1)


def with_audio(dialogue: Dialogue, samples: np.ndarray, path: Path) -> Dialogue:
    soundfile.write(path, samples.T / max(1.0, np.abs(samples).max()), RATE)
    return replace(dialogue, tracks={speaker: Track(path, row) for row, speaker in enumerate(dialogue.tracks)})


def with_crosstalk(dialogue: Dialogue, path: Path, level_db: float = -15, room: bool = False) -> Dialogue:
    """Each channel also hears the other, directly or 10 ms later through a room that rings for 0.4 s."""
    samples = samples_of(dialogue)
    leak = samples[::-1]
    if room:
        times_s = np.arange(round(0.4 * RATE)) / RATE
        response = np.random.default_rng(0).normal(size=len(times_s)) * 1e-3 ** (times_s / 0.4) * (times_s > 0.01)
        response /= np.linalg.norm(response)
        response[RATE // 100] = 1
        size = 1 << (leak.shape[1] + len(response)).bit_length()
        spectrum = np.fft.rfft(leak, size) * np.fft.rfft(response / np.linalg.norm(response), size)
        leak = np.fft.irfft(spectrum)[:, : leak.shape[1]]
    return with_audio(dialogue, samples + 10 ** (level_db / 20) * leak, path)


def matched(ours: Sequence[Pause], theirs: Sequence[Pause]) -> list[tuple[Pause, Pause]]:
    """Pauses of the same speaker that begin within `MATCH_S`, nearest first and each used once."""
    near = sorted(
        (abs(one.ipu.end_s - other.ipu.end_s), i, j)
        for i, one in enumerate(ours)
        for j, other in enumerate(theirs)
        if one.ipu.speaker == other.ipu.speaker and abs(one.ipu.end_s - other.ipu.end_s) <= MATCH_S
    )
    pairs: dict[int, int] = {}
    for _, i, j in near:
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return [(ours[i], theirs[j]) for i, j in pairs.items()]


def agreement(dialogues: Sequence[Dialogue], listen: Callable[[Dialogue], Sequence[Segment]]) -> dict[str, float]:
    """Compares the labels of the segments that `listen` gives with those of the transcripts."""
    rules = LabelRules.load("en")
    pairs, heard_count, written_count = [], 0, 0
    for dialogue in dialogues:
        heard = label_dialogue(replace(dialogue, segments=tuple(listen(dialogue))), rules).pauses
        written = label_dialogue(dialogue, rules).pauses
        pairs += matched(heard, written)
        heard_count, written_count = heard_count + len(heard), written_count + len(written)
    ends = np.mean([written.is_end for _, written in pairs])
    return {
        "matched": len(pairs),
        "agree": np.mean([heard.is_end == written.is_end for heard, written in pairs]).item(),
        "commonest_label": max(ends, 1 - ends).item(),
        "transcript_unmatched": 1 - len(pairs) / written_count,
        "audio_unmatched": 1 - len(pairs) / heard_count,
        "end_error_ms": 1000 * np.mean([heard.ipu.end_s - written.ipu.end_s for heard, written in pairs]).item(),
    }


def as_utterances(dialogue: Dialogue, longest_pause_s: float = 2.0) -> Dialogue:
    """A row for all that a speaker says until the other starts or a long pause comes."""
    rows: list[Segment] = []
    for ipu in find_ipus(dialogue.segments):
        row = Segment(ipu.speaker, ipu.start_s, ipu.end_s, ipu.text)
        if rows and rows[-1].speaker == ipu.speaker and ipu.start_s - rows[-1].end_s <= longest_pause_s:
            earlier = rows.pop()
            row = replace(row, start_s=earlier.start_s, text=f"{earlier.text} {row.text}")
        rows.append(row)
    return replace(dialogue, segments=tuple(rows))


def _show(title: str, figures: Mapping[str, Any]) -> None:
    print(f"{title:<38}", ", ".join(f"{name} {value:.5g}" for name, value in figures.items()), flush=True)


def report_counts(_: Path) -> None:
    for name in ("maptask", "switchboard_words"):
        annotated = recordings(DATA / name)
        for title, blank in (("", {}), (", no acts", {"act": ""})):
            labelled = [label_dialogue(_edited(item, **blank), LabelRules.load("en")) for item in annotated]
            pauses = [pause for item in labelled for pause in item.pauses]
            holds_ms = [1000 * pause.gap_s for pause in pauses if not pause.is_end]
            figures = {"pauses": len(pauses), "ends": 1 - len(holds_ms) / len(pauses), "hold_ms": np.mean(holds_ms)}
            figures |= {f"timer@{rate}": np.percentile(holds_ms, 100 - rate) for rate in (20, 15, 10, 5)}
            _show(name + title, figures | Counter(why for item in labelled for why in item.dropped.values()))
        _show(f"{name}, times alone", agreement(annotated, lambda item: _edited(item, act="", text="").segments))


def _edited(dialogue: Dialogue, **fields: Any) -> Dialogue:
    return replace(dialogue, segments=tuple(replace(segment, **fields) for segment in dialogue.segments))


def report_agreement(scratch: Path) -> None:
    path = scratch / "mixed.wav"
    conditions: dict[str, Callable[[Dialogue], Dialogue]] = {
        "as recorded": lambda item: item,
        "crosstalk -15 dB": lambda item: with_crosstalk(item, path),
        "the same in a room": lambda item: with_crosstalk(item, path, room=True),
        "crosstalk -6 dB": lambda item: with_crosstalk(item, path, -6),
    }
    for name in CALLS:
        dialogues = recordings(DATA / name)
        for title, change in conditions.items():
            heard = {item: find_speech(change(item).tracks) for item in dialogues}
            _show(f"{name}, {title}", agreement(dialogues, heard.__getitem__))
        _show(f"{name}, -15 dB, plain VAD", agreement(dialogues, lambda item: _each_alone(with_crosstalk(item, path))))


def _each_alone(dialogue: Dialogue) -> list[Segment]:
    return [segment for speaker, track in dialogue.tracks.items() for segment in find_speech({speaker: track})]


def report_speed(scratch: Path) -> None:
    call, rate = soundfile.read(DATA / "spokenwoz" / "audio" / "MUL1423.wav", dtype="float32")
    opus = scratch / "48_khz.opus"
    soundfile.write(opus, soxr.resample(call, rate, 48_000), 48_000, format="OGG", subtype="OPUS")
    for corpus in (*(DATA / name for name in CALLS), Path("demo"), opus):
        dialogues = recordings(corpus)
        audio_s = sum(max(audio_info(track.path).duration_s for track in item.tracks.values()) for item in dialogues)
        figures = {}
        for title, work in (("labelling", lambda item: find_speech(item.tracks)), ("channel check", check_channels)):
            started_s = time.process_time()
            for dialogue in dialogues:
                work(dialogue)
            figures[title] = round(audio_s / (time.process_time() - started_s))
        _show(f"{corpus.name}, times real time", figures)


def report_long(scratch: Path) -> None:
    """Three hours of one call over and over. Run it alone, since the peak memory is the whole process's."""
    call, rate = soundfile.read(DATA / "spokenwoz" / "audio" / "MUL1423.wav", dtype="int16")
    with soundfile.SoundFile(scratch / "long.wav", "w", rate, 2) as file:
        while file.frames < 3 * 3600 * rate:
            file.write(call)
    started_s = time.process_time()
    segments = find_speech({"a": Track(scratch / "long.wav", 0), "b": Track(scratch / "long.wav", 1)})
    speed = round(3 * 3600 / (time.process_time() - started_s))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    _show("3 hours", {"ipus": len(segments), "times real time": speed, "peak_mb": round(peak_mb)})


REPORTS = {
    "counts": report_counts,
    "agreement": report_agreement,
    "speed": report_speed,
    "long": report_long,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TURN_MODELS_CACHE"] = os.devnull  # or nothing would be listened to twice
        for chosen in sys.argv[1:] or list(REPORTS)[:-1]:
            REPORTS[chosen](Path(folder))
