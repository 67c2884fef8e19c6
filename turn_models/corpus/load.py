"""Reads, checks and labels a corpus."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from turn_models.corpus.activity import find_speech, split_utterances
from turn_models.corpus.channels import check_channels
from turn_models.corpus.collection import Collector, Entry
from turn_models.corpus.dialogue import Dialogue, LabelledDialogue
from turn_models.corpus.discovery import known_endings
from turn_models.corpus.findings import Findings
from turn_models.corpus.folders import FileIndex, list_files
from turn_models.corpus.groups import connect
from turn_models.corpus.hypotheses import read_hypotheses
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.names import find_name, some, unique_names
from turn_models.corpus.settings import CorpusSettings
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.text import detect_language

MAX_LISTED_PROBLEMS = 200


@dataclass
class Corpus:
    dialogues: list[LabelledDialogue]  # sorted by name
    language: str
    found: Findings = field(default_factory=Findings)
    entries: list[Entry] = field(default_factory=list)  # every dialogue as it was paired, those with problems too

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed, for the user to see."""
        return self.found.notes()


def load_corpus(settings: CorpusSettings) -> Corpus:
    """The labelled dialogues. One InputError lists the problems of every file."""
    corpus = survey_corpus(settings)
    if problems := corpus.found.problems:
        raise InputError(describe_problems(problems))
    return corpus


def describe_problems(problems: Sequence[str]) -> str:
    if len(problems) == 1:
        return problems[0]
    listed = [f"The corpus has {len(problems):,} problems:", *problems[:MAX_LISTED_PROBLEMS]]
    if len(problems) > MAX_LISTED_PROBLEMS:
        listed.append(f"... and {len(problems) - MAX_LISTED_PROBLEMS:,} more, which `inspect --json` lists.")
    return "\n  ".join(listed)


def survey_corpus(settings: CorpusSettings) -> Corpus:
    """As much of the corpus as can be read, with its problems in `found` and not raised."""
    found = Findings()
    with _collector_paused():
        entries = []
        with found.collecting():
            entries = Collector(settings, found).collect(settings.corpus_path)
        _name_and_group(entries, found)
        dialogues = _completed([entry.dialogue for entry in entries], settings, found)
        language = settings.language or detect_language(_texts(dialogues))
        labelled = _labelled(dialogues, language, settings, found)
    if not labelled and not found.problems:
        hint = f"The formats are {known_endings()}, or audio with a channel or a file for each speaker."
        found.problems.append("\n  ".join([f"{settings.corpus_path} holds no dialogue.", *(found.notes() or [hint])]))
    found.problems = list(dict.fromkeys(found.problems))
    return Corpus(labelled, language, found, entries)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes a great many lasting objects, which the garbage collector would walk again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _name_and_group(entries: list[Entry], found: Findings) -> None:
    for entry, name in zip(entries, unique_names([(e.dialogue.name, e.path) for e in entries]), strict=True):
        entry.update(name=name)
    entries.sort(key=lambda entry: entry.dialogue.name)

    by_format = defaultdict(list)
    for entry in entries:
        if entry.annotation and entry.annotation.people and not entry.dialogue.group:
            by_format[entry.path.suffix].append(entry)
    for peers in by_format.values():
        groups, apart = connect([entry.annotation.people for entry in peers if entry.annotation])
        for entry, group in zip(peers, groups, strict=True):
            entry.update(group=group)
        if not apart:
            found.note(
                "Most calls are linked by shared speakers, so they are grouped by the caller alone. "
                "A voice may be on both sides of a split"
            )

    copies = defaultdict(list)
    for entry in entries:
        if len(segments := entry.dialogue.segments) >= 10:
            copies[len(segments), *((round(s.start_s, 2), s.text) for s in segments[:200])].append(entry)
    for first, *others in copies.values():
        if others and not any(entry.dialogue.group for entry in (first, *others)):
            for entry in (first, *others):
                entry.update(group=first.dialogue.name)
            found.note(f"the same as {first.dialogue.name}, so kept with it in a split", *(e.path for e in others))


def _completed(dialogues: list[Dialogue], settings: CorpusSettings, found: Findings) -> list[Dialogue]:
    """The dialogues with their user, their hypotheses and what the audio tells. Quick checks come first."""
    named = []
    without_user = []
    for dialogue in dialogues:
        speakers = dialogue.speakers or sorted(dialogue.tracks)
        user = find_name(settings.user or "", speakers) or find_name(dialogue.user, speakers) or ""
        if not user and (settings.user or dialogue.user):
            without_user.append(
                f"{dialogue.name} (the user is {dialogue.user or settings.user!r}; {some(speakers)} speak)"
            )
        elif user and dialogue.tracks and user not in dialogue.tracks:
            found.problems.append(f"{dialogue.source}: the user, {user}, has no audio. Add {dialogue.name}_{user}.wav.")
        else:
            named.append(replace(dialogue, user=user))
    if without_user:
        found.problems.append(
            f"The user is not a speaker of {some(without_user, 3)}. Correct --user, or name each user in a manifest."
        )
    hypothesis_files = None
    if settings.hypotheses:
        with found.collecting():
            hypothesis_files = FileIndex(list_files(settings.hypotheses))

    completed = []
    for dialogue in progress(named, "Checking the audio", unit="dialogue"):
        with found.collecting():
            if not dialogue.segments:
                dialogue = replace(dialogue, segments=find_speech(dialogue.tracks))
                if len(dialogue.speakers) < 2:
                    found.note("holds no dialogue, as fewer than two speakers are heard", dialogue.name)
                    continue
                found.note("no annotation, so the VAD found the speech", dialogue.name)
            elif dialogue.tracks:
                if problems := check_channels(dialogue):
                    where = str(dialogue.source)
                    found.problems += [problem if where in problem else f"{where}: {problem}" for problem in problems]
                    continue
                dialogue = split_utterances(dialogue)
            if hypothesis_files and settings.hypotheses:
                dialogue = replace(
                    dialogue, hypotheses=read_hypotheses(dialogue, hypothesis_files, settings.hypotheses)
                )
            completed.append(dialogue)
    return completed


def _texts(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    """An even sample of what is said."""
    for dialogue in dialogues:
        said = dialogue.hypotheses or dialogue.segments
        yield from (part.text for part in said[: max(20, 10_000 // len(dialogues))])


def _labelled(
    dialogues: list[Dialogue], language: str, settings: CorpusSettings, found: Findings
) -> list[LabelledDialogue]:
    scenarios = defaultdict(list)
    for dialogue in dialogues:
        scenarios[dialogue.scenario].append(dialogue)
    rules = {}
    with found.collecting():
        for scenario, own in scenarios.items():
            spoken = language if settings.language or not any(_texts(own)) else detect_language(_texts(own))
            rules[scenario] = LabelRules.load(spoken, settings.backchannels, settings.intentions)
            if spoken != language:
                found.note(f"in {spoken}, but a model will split its words as {language}", scenario)
    return [label_dialogue(dialogue, rules[dialogue.scenario]) for dialogue in dialogues if dialogue.scenario in rules]
