"""Simulates how a written dialogue might have been spoken: word times, hesitations, fillers and backchannels."""

import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from tools.pretrain.texts import Turn
from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.runtime.inputs.text import normalize

# The chance of a pause after a word, by what follows it in writing.
_PAUSES = {";": 0.9, "|": 0.8, ".": 0.65, ",": 0.35, "phrase": 0.1, "": 0.045}
_BREAKS_OFF = 0.03  # of the pauses in a turn, at which the other takes over

Word = tuple[str, str]  # with its key in _PAUSES, or "?" for the end of a question


@dataclass(frozen=True)
class Language:
    words: Callable[[str], list[Word]]
    duration_s: Callable[[str], float]
    fillers: tuple[str, ...]
    backchannels: tuple[str, ...]
    backchannel_share: float  # of the holds


def _english_words(text: str) -> list[Word]:
    found = re.findall(r"([\w'’]+)([^\w'’]*)", text)
    return [(normalize(word), _mark(after)) for word, after in found if normalize(word)]


@cache
def _japanese_words(text: str) -> list[Word]:
    import nagisa

    words: list[Word] = []
    for run, after in re.findall(r"(\w+)(\W*)", text):
        tagged = nagisa.tagging(run)
        marks = ["phrase" if tag in ("助詞", "接続詞", "副詞", "感動詞") else "inside" for tag in tagged.postags]
        words += zip(map(normalize, tagged.words), [*marks[:-1], _mark(after)], strict=True)
    return words


def _mark(after: str) -> str:
    for pattern, mark in ((";", ";"), (r"\|", "|"), ("[?？]", "?"), ("[.!。！]", "."), ("[,、]", ",")):
        if re.search(pattern, after):
            return mark
    return ""


LANGUAGES = {
    "en": Language(
        _english_words,
        lambda word: 0.3 * len(word) if word.isdecimal() else 0.08 + 0.05 * len(word),
        ("um", "uh", "um", "uh", "er", "like", "you know", "and uh"),
        ("okay", "mm hmm", "yeah", "right"),
        0.06,
    ),
    "ja": Language(
        _japanese_words,
        lambda word: sum(0.115 if "ぁ" <= letter <= "ヿ" else 0.22 for letter in word),
        ("えーと", "えっと", "あの", "あのー", "えー", "まあ", "うーん", "その", "なんか"),
        ("はい", "うん", "ええ"),
        0.15,
    ),
}


def spoken(name: str, turns: list[Turn], language: Language, chance: random.Random) -> Dialogue:
    """The acts keep a short answer from being taken for a backchannel."""
    pace, patience, hesitancy = (chance.lognormvariate(*law) for law in ((0, 0.15), (0.1, 0.4), (-0.1, 0.5)))
    segments: list[Segment] = []
    time_s, sentence = 0.0, 0

    def say(speaker: str, word: str, stretch: float, act: str) -> None:
        nonlocal time_s
        start_s, time_s = time_s, time_s + language.duration_s(word) * pace * stretch * chance.lognormvariate(0, 0.22)
        segments.append(Segment(speaker, round(start_s, 3), round(time_s, 3), word, act, str(sentence)))

    def hold(speaker: str, median_s: float, backchannel_share: float = language.backchannel_share) -> None:
        nonlocal time_s
        gap_s = 0.21 + patience * chance.lognormvariate(math.log(median_s), 0.75)
        other = next((who for who, _ in turns if who != speaker), None)
        if other and gap_s > 0.5 and chance.random() < backchannel_share:
            segments.append(Segment(other, time_s + 0.15, time_s + 0.45, chance.choice(language.backchannels), "b"))
        time_s += gap_s

    for speaker, text in turns:
        words = language.words(text)
        act = "question" if words and words[-1][1] == "?" else "statement"
        if chance.random() < 0.12 * hesitancy and speaker != "robot":
            say(speaker, chance.choice(language.fillers), 2, act)
            if chance.random() < 0.6:
                hold(speaker, 0.55)
        for number, (word, mark) in enumerate(words, 1):
            mark, last = mark.replace("?", "."), number == len(words)
            share = _PAUSES.get(mark, 0.004) * (1 if mark in (";", "|", ".") else hesitancy)
            pauses = not last and chance.random() < share
            say(speaker, word, 1.35 if last or pauses else 1, act)
            sentence += mark in (";", ".") or last
            if pauses and mark == ";":
                hold(speaker, 0.8, 0.45)
                continue
            if pauses and mark != "|" and speaker != "robot" and chance.random() < 0.3:
                say(speaker, chance.choice(language.fillers), 2, act)
            if pauses and mark != "|" and chance.random() < _BREAKS_OFF:
                break
            if pauses:
                hold(speaker, 0.6 if mark == "|" else 0.35)
        time_s += max(0.05, patience * chance.gauss(0.7, 0.45))
    return Dialogue(name, tuple(sorted(segments, key=lambda row: row.start_s)), scenario="written", synthetic=True)
