"""Speaks demo_dialogues.txt with Open JTalk, and writes the embedded demo corpus.

    apt install open-jtalk open-jtalk-mecab-naist-jdic hts-voice-nitech-jp-atr503-m001 ffmpeg
    python -m tools.build_demo

The voice is in Debian's contrib component.
"""

import math
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr

from turn_models import files
from turn_models.corpus.dialogue import Segment
from turn_models.corpus.intentions import INTENTIONS
from turn_models.corpus.readers.tables import write_table
from turn_models.progress import progress

SCRIPT = Path(__file__).with_name("demo_dialogues.txt")
CORPUS = Path(__file__).parent.parent / "turn_models" / "data" / "demo"
DICTIONARY = "/var/lib/mecab/dic/open-jtalk/naist-jdic"
VOICE = "/usr/share/hts-voice/nitech-jp-atr503-m001/nitech_jp_atr503_m001.htsvoice"
SAMPLE_RATE = 16_000
SPEAKERS = ("robot", "user")  # in the order of their channels
ACTS = dict(zip("sogxbqa", INTENTIONS, strict=True))
MORA_ENDS = {*"aiueoAIUEON", "cl"}
TAIL_S = 0.06  # of the synthesizer's silence is kept around a phrase, so that it does not click


@dataclass(frozen=True)
class Voice:
    speaker: str
    speed: float
    half_tones: float
    all_pass: float  # a lower value is a shorter vocal tract
    gain: float


@dataclass(frozen=True)
class Phrase:
    """Speech between two pauses. Its words' times count from the start of the first."""

    samples: np.ndarray
    words: list[Segment]


def speak(sentence: str, voice: Voice, random: np.random.Generator) -> list[Phrase]:
    """The sentence is spoken whole and then cut, so that each phrase keeps the prosody of its place."""
    with tempfile.TemporaryDirectory() as folder:
        wave, trace = Path(folder, "speech.wav"), Path(folder, "trace.txt")
        options = {"x": DICTIONARY, "m": VOICE, "ow": wave, "ot": trace, "a": voice.all_pass, "g": -6}
        options |= {"r": voice.speed * random.uniform(0.92, 1.08), "fm": voice.half_tones + random.normal(0, 0.7)}
        arguments = [str(part) for name, value in options.items() for part in (f"-{name}", value)]
        subprocess.run(["open_jtalk", *arguments], input=sentence.encode(), check=True)
        samples, rate = soundfile.read(wave, dtype="float32")
        phrases = _timed_words(trace.read_text("utf-8"), voice.speaker)
    samples = soxr.resample(samples, rate, SAMPLE_RATE)
    samples *= voice.gain * random.uniform(0.8, 1.2) / np.abs(samples).max()
    return [_cut(samples, words) for words in phrases]


def _timed_words(trace: str, speaker: str) -> list[list[Segment]]:
    """The words of each phrase, timed by counting their morae along the synthesizer's phonemes."""
    analysis, labels = (section.splitlines()[1:] for section in trace.split("\n\n")[:2])
    phonemes = (
        (int(start) / 1e7, int(end) / 1e7, re.split("[-+]", label)[1]) for start, end, label in map(str.split, labels)
    )
    spoken = (phoneme for phoneme in phonemes if phoneme[2] not in ("sil", "pau"))
    words: list[Segment | None] = []
    for fields in (line.split(",") for line in analysis):
        morae, times_s = int(fields[10].partition("/")[2]), list[float]()
        while morae:
            start_s, end_s, phoneme = next(spoken)
            times_s += start_s, end_s
            morae -= phoneme in MORA_ENDS
        words.append(Segment(speaker, times_s[0], times_s[-1], fields[0]) if times_s else None)
    if next(spoken, None):
        raise ValueError(f"The morae do not add up in {analysis}")
    return [list(filter(None, run)) for is_word, run in groupby(words, bool) if is_word]


def _cut(samples: np.ndarray, words: list[Segment]) -> Phrase:
    start_s, tail = words[0].start_s, round(TAIL_S * SAMPLE_RATE)
    piece = samples[round(start_s * SAMPLE_RATE) - tail : round(words[-1].end_s * SAMPLE_RATE) + tail].copy()
    piece[:tail] *= np.linspace(0, 1, tail)
    piece[-tail:] *= np.linspace(1, 0, tail)
    return Phrase(piece, [_shifted(word, -start_s) for word in words])


def _shifted(word: Segment, by_s: float) -> Segment:
    return replace(word, start_s=word.start_s + by_s, end_s=word.end_s + by_s)


class Recording:
    """Lays a dialogue's phrases on a timeline, with pauses of random length."""

    def __init__(self, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        height = random.uniform(-1, 1)
        self.voices = {
            "r": Voice("robot", 1.1, 5.0, 0.5, 0.5),
            "u": Voice(
                "user", random.uniform(0.95, 1.2), 1 + 4 * height, 0.54 - 0.03 * height, random.uniform(0.3, 0.7)
            ),
        }
        self.hesitancy = random.uniform(0.8, 1.25)
        self.placed: list[tuple[float, Phrase]] = []
        self.words: list[Segment] = []
        self.sentences = 0
        self.now_s = 0.6

    def add_turn(self, line: str) -> None:
        role, *sentences = line.split()
        listener = self.voices["u" if role == "r" else "r"]
        for sentence in sentences:
            self.sentences += 1
            utterance = self.sentences
            texts = sentence[1:].split("、")
            phrases = speak(re.sub(r"\{.*?\}", "", sentence[1:]), self.voices[role], self.random)
            for index, (text, phrase) in enumerate(zip(texts, phrases, strict=True)):
                if not index and sentence is sentences[0]:
                    self._take_turn(phrase)
                elif response := re.match(r"\{(.*?)\}", text):
                    self._respond(response[1], listener)
                else:
                    self.now_s += 0.24 + self.hesitancy * self.random.lognormal(math.log(0.3 if index else 0.45), 0.7)
                self._place(phrase, ACTS[sentence[0]], utterance)

    def _take_turn(self, phrase: Phrase) -> None:
        if self.words:
            overlaps = self.random.random() < 0.08 and phrase.words[-1].end_s > 0.6
            self.now_s += -self.random.uniform(0, 0.15) if overlaps else self.random.uniform(0.2, 1.0)

    def _respond(self, text: str, listener: Voice) -> None:
        self.sentences += 1
        self.now_s += self.random.uniform(0.1, 0.4)
        self._place(speak(text, listener, self.random)[0], "backchannel", self.sentences)
        self.now_s += self.random.uniform(0.0, 0.5)

    def _place(self, phrase: Phrase, act: str, utterance: int) -> None:
        self.placed.append((self.now_s, phrase))
        self.words += [replace(_shifted(word, self.now_s), act=act, utterance=str(utterance)) for word in phrase.words]
        self.now_s += phrase.words[-1].end_s

    def write(self, stem: Path) -> None:
        shape = round((self.now_s + 1.5) * SAMPLE_RATE), len(SPEAKERS)
        audio = self.random.normal(0, self.random.uniform(2e-4, 6e-4), shape)  # a microphone is never silent
        for start_s, phrase in self.placed:
            start = round((start_s - TAIL_S) * SAMPLE_RATE)
            audio[start : start + len(phrase.samples), SPEAKERS.index(phrase.words[0].speaker)] += phrase.samples
        with files.atomic(stem.with_suffix(".ogg")) as scratch:
            # Mapping family 255 codes the channels apart. As stereo, each speaker would leak into the other's.
            command = f"ffmpeg -v error -f f32le -ar {SAMPLE_RATE} -ac 2 -i - -c:a libopus -mapping_family 255"
            command += " -application voip -b:a 20k -frame_duration 60 -bitexact"
            subprocess.run([*command.split(), scratch], input=audio.astype("<f4").tobytes(), check=True)
        rows = [(w.speaker, f"{w.start_s:.3f}", f"{w.end_s:.3f}", w.text, w.act, w.utterance) for w in self.words]
        write_table(stem.with_suffix(".csv"), ("speaker", "start", "end", "text", "act", "utterance"), rows)


def read_script() -> Iterator[tuple[str, str, list[str]]]:
    """Each dialogue's name, scenario and turns."""
    counts: dict[str, int] = defaultdict(int)
    for block in SCRIPT.read_text("utf-8").split("\n= ")[1:]:
        scenario, *turns = block.strip().splitlines()
        counts[scenario] += 1
        yield f"{scenario}{counts[scenario]:02}", scenario, turns


def main() -> None:
    dialogues = list(read_script())
    for seed, (name, _, turns) in enumerate(progress(dialogues, "Speaking")):
        recording = Recording(seed)
        for turn in turns:
            recording.add_turn(turn)
        recording.write(CORPUS / name)
    rows = [(name, scenario, "user", "true") for name, scenario, _ in dialogues]
    write_table(CORPUS / "manifest.csv", ("dialogue", "scenario", "user", "synthetic"), rows)


if __name__ == "__main__":
    main()
