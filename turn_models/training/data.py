"""A run's dialogues: loading them as its flags say, and knowing them again later."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import astuple, replace

from turn_models.cache import content_hash, key_of
from turn_models.corpus.copies import Rhythm, Rhythms
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.labels import LabelRules, label_utterances
from turn_models.corpus.load import Corpus, load_corpus
from turn_models.training.settings import TrainSettings

_RHYTHM = "rhythm:"
_log = logging.getLogger(__name__)


def read_corpus(settings: TrainSettings, other: str | None = None, only: Collection[str] | None = None) -> Corpus:
    """The run's corpus or, read in the same way, another."""
    corpus = load_corpus(replace(settings, corpus=other) if other else settings, only)
    for note in corpus.notes:
        _log.info(note)
    if settings.unit == "ipu":
        return corpus
    rules = LabelRules.load(corpus.language, settings.backchannels, settings.intentions)
    return replace(corpus, dialogues=[label_utterances(each, rules) for each in corpus.dialogues])


def fingerprint(dialogue: LabelledDialogue) -> str:
    """The same for a dialogue that was moved, renamed or saved in another format."""
    rows = sorted((round(row.start_s, 2), round(row.end_s, 2), row.text) for row in dialogue.segments)
    paths = [] if dialogue.has_text else [track.path for track in dialogue.tracks.values()]
    return key_of([rows, sorted(map(content_hash, paths))])[:16]


def identifiers(dialogue: LabelledDialogue) -> set[str]:
    """What a run remembers a dialogue by: its content, its rhythm, and its file, in case that is corrected later."""
    found = {fingerprint(dialogue), _RHYTHM + json.dumps(astuple(Rhythm.of(dialogue)), separators=(",", ":"))}
    if path := dialogue.source or next((track.path for track in dialogue.tracks.values()), None):
        found.add(key_of([str(path.resolve()), dialogue.name])[:16])
    return found


def among(dialogues: Sequence[LabelledDialogue], seen: Collection[str]) -> list[LabelledDialogue]:
    """The dialogues that these identifiers stand for, and their copies."""
    stored = (json.loads(each.removeprefix(_RHYTHM)) for each in seen if each.startswith(_RHYTHM))
    rhythms = Rhythms(Rhythm(*map(tuple, fields)) for fields in stored)
    exact = {each for each in seen if not each.startswith(_RHYTHM)}
    return [each for each in dialogues if seen and (identifiers(each) & exact or rhythms.find(Rhythm.of(each)))]


def describe(dialogues: Sequence[LabelledDialogue], users_only: bool = False) -> str:
    labels = [pause.is_end for dialogue in dialogues for pause in dialogue.pauses if pause.of_user or not users_only]
    return f"{len(dialogues)} dialogues, {sum(labels):,} ends, {len(labels) - sum(labels):,} holds"
