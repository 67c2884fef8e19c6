"""The timed dialogues from which the reader of words and timing learns."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from tools.pretrain import service_talk
from tools.pretrain.spoken import LANGUAGES, spoken
from tools.pretrain.texts import Turn, read_dialogues
from turn_models.corpus.dialogue import Dialogue, LabelledDialogue
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.policy import PAUSE_S

_PIECE_S, _PIECE_TURNS = 300, 80  # meetings are cut to the length of a call
HELD_OUT_EVERY = 12  # of the meetings and other dialogues
_YES_OR_NO = {
    "en": r"(Do|Does|Did|Is|Are|Was|Can|Could|Shall|Should|Would|Will|Have|Has) (?!.* or )[\w ',]{8,70}\?",
    "ja": r"(?!.*(何|なに|なん|ど[んこれちうの]|いつ|誰))[\w、]{4,30}か[？?]",
}

Parts = tuple[list[LabelledDialogue], list[LabelledDialogue]]  # to train on, and held out


def recorded(data: Path, name: str) -> Parts:
    chance, rules = random.Random(name), LabelRules.load("en")
    dialogues = load_corpus(CorpusSettings(corpus=str(data / name))).dialogues
    return _divided([[label_dialogue(piece, rules) for piece in _pieces(each, chance)] for each in dialogues])


def simulated(data: Path, language: str) -> Parts:
    chance, rules = random.Random(language), LabelRules.load(language)
    if language == "en":
        orders = read_dialogues(data / "text" / "orders_en.txt.xz")
        talk = service_talk.ENGLISH.asking(
            _questions(orders + read_dialogues(data / "text" / "meetings_en.txt.xz"), "en")
        )
        written = [talk.dialogue(chance) for _ in range(900)] + [talk.confirming(chance) for _ in range(5000)]
        written += [service_talk.EXPLAINING.dialogue(chance) for _ in range(300)]
        written += [[turn for order in orders[first : first + 4] for turn in order] for first in range(0, 1600, 4)]
    else:
        chats = read_dialogues(data / "ja_chat" / "utterances.txt.xz")
        talk = service_talk.JAPANESE.asking(_questions(chats, "ja"))
        written = [talk.dialogue(chance) for _ in range(900)] + [talk.confirming(chance) for _ in range(1500)]
        written += read_dialogues(data / "text" / "hotels_ja.txt.xz")
        written += [_some_joined(chat, chance) for chat in chance.sample(chats, 600)]
    made = (spoken(f"{language}{number}", turns, LANGUAGES[language], chance) for number, turns in enumerate(written))
    return _divided([[label_dialogue(dialogue, rules)] for dialogue in made])


def simulated_meetings(data: Path) -> list[LabelledDialogue]:
    """English meetings of which only the text is at hand."""
    chance, rules = random.Random("meetings"), LabelRules.load("en")
    meetings = read_dialogues(data / "text" / "meetings_en.txt.xz")
    pieces = (turns[first : first + _PIECE_TURNS] for turns in meetings for first in range(0, len(turns), _PIECE_TURNS))
    made = (spoken(f"meeting{number}", turns, LANGUAGES["en"], chance) for number, turns in enumerate(pieces))
    return [labelled for dialogue in made if (labelled := label_dialogue(dialogue, rules)).pauses]


def _questions(written: list[list[Turn]], language: str) -> list[str]:
    texts = (text for dialogue in written for _, text in dialogue)
    return [text for text in texts if re.fullmatch(_YES_OR_NO[language], text)][:3000]


def _divided(groups: list[list[LabelledDialogue]]) -> Parts:
    parts: Parts = [], []
    for number, group in enumerate(groups):
        parts[number % HELD_OUT_EVERY == 0].extend(dialogue for dialogue in group if dialogue.pauses)
    return parts


def _some_joined(chat: list[Turn], chance: random.Random) -> list[Turn]:
    """A typed line is always answered, but people who talk often go on after a whole sentence."""
    turns, speaker = [], 0
    for _, text in chat:
        turns.append(("AB"[speaker], text))
        speaker ^= chance.random() < 0.8
    return [(who, "。".join(text for _, text in lines)) for who, lines in groupby(turns, lambda turn: turn[0])]


def _pieces(dialogue: Dialogue, chance: random.Random) -> Iterator[Dialogue]:
    """Each with its silences made longer or shorter, so that the model learns to notice how slow its speakers are."""
    for number, rows in groupby(dialogue.segments, lambda row: row.start_s // _PIECE_S):
        stretch = chance.lognormvariate(0.1, 0.4)
        moved, shift_s, heard_until_s = [], 0.0, None
        for row in rows:
            if heard_until_s is not None:
                shift_s += (stretch - 1) * max(row.start_s - heard_until_s - PAUSE_S, 0)
            heard_until_s = max(heard_until_s or 0, row.end_s)
            moved.append(replace(row, start_s=row.start_s + shift_s, end_s=row.end_s + shift_s))
        yield Dialogue(f"{dialogue.name}-{number:.0f}", tuple(moved))
