"""A run's dialogues: loading them as its flags say, and knowing them again later."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.labels import LabelRules, label_utterances
from turn_models.corpus.load import Corpus, load_corpus
from turn_models.features.cache import content_hash, key_of
from turn_models.training.settings import TrainSettings

_log = logging.getLogger(__name__)


def read_corpus(settings: TrainSettings, other: str | None = None) -> Corpus:
    """The run's corpus or, read in the same way, another."""
    corpus = load_corpus(replace(settings, corpus=other) if other else settings)
    for note in corpus.notes:
        _log.info(note)
    if settings.unit == "ipu":
        return corpus
    rules = LabelRules.load(corpus.language, settings.backchannels, settings.intentions)
    return replace(corpus, dialogues=[label_utterances(each.recording, rules) for each in corpus.dialogues])


def fingerprint(dialogue: LabelledDialogue) -> str:
    """The same for a dialogue that was moved, renamed or saved in another format."""
    recording = dialogue.recording
    rows = sorted((round(row.start_s, 2), round(row.end_s, 2), row.text) for row in recording.segments)
    paths = [] if recording.has_text else [track.path for track in recording.tracks.values()]
    return key_of([rows, sorted(map(content_hash, paths))])[:16]


def marks(dialogue: LabelledDialogue) -> set[str]:
    """What a run remembers a dialogue by: its content, and its file, in case that is corrected later."""
    recording = dialogue.recording
    path = recording.source or next((track.path for track in recording.tracks.values()), None)
    return {fingerprint(dialogue), *([key_of([str(path.resolve()), recording.name])[:16]] if path else [])}


def describe(dialogues: Sequence[LabelledDialogue]) -> str:
    labels = [pause.is_end for dialogue in dialogues for pause in dialogue.pauses]
    return f"{len(dialogues)} dialogues, {sum(labels):,} ends, {len(labels) - sum(labels):,} holds"
