"""Reads, checks and labels a corpus."""

import gc
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from turn_models.corpus.acoustics import rows
from turn_models.corpus.acoustics.activity import find_speech
from turn_models.corpus.acoustics.channels import check_channels
from turn_models.corpus.acoustics.overlaps import hide_overlaps
from turn_models.corpus.copies import mark_copies
from turn_models.corpus.dialogue import Dialogue, LabelledDialogue
from turn_models.corpus.discovery.annotation_files import known_endings
from turn_models.corpus.discovery.collection import Collector, Entry
from turn_models.corpus.discovery.folders import FileIndex, list_files
from turn_models.corpus.discovery.groups import connect
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.names import find_name, some, unique_names
from turn_models.corpus.readers.recognizer_logs import read_beside, read_hypotheses
from turn_models.corpus.reading_log import ReadingLog
from turn_models.corpus.settings import CorpusSettings
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.text import detect_language
from turn_models.runtime.io.recorder import ROBOT, USER

MAX_LISTED_PROBLEMS = 200
_OVERLAPS = "one microphone hears both speakers, so models get no sound where they overlap, nor at as many other pauses"
_UNPLACED = (
    "the rows span pauses, so it is not known which words came before each, and models do not read them. "
    "For words, give a row for each word or IPU, or --hypotheses, or use `label --whisper`"
)


@dataclass
class Corpus:
    dialogues: list[LabelledDialogue]  # sorted by name
    language: str
    log: ReadingLog = field(default_factory=ReadingLog)
    entries: list[Entry] = field(default_factory=list)  # every dialogue as it was paired, those with problems too

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed, for the user to see."""
        return self.log.notes()


def load_corpus(settings: CorpusSettings, only: Container[str] | None = None) -> Corpus:
    """The labelled dialogues, or `only` those with these names. One InputError lists the problems of every file."""
    corpus = survey_corpus(settings, only)
    if problems := corpus.log.problems:
        raise InputError(describe_problems(problems))
    return corpus


def describe_problems(problems: Sequence[str]) -> str:
    if len(problems) == 1:
        return problems[0]
    listed = [f"The corpus has {len(problems):,} problems:", *problems[:MAX_LISTED_PROBLEMS]]
    if len(problems) > MAX_LISTED_PROBLEMS:
        listed.append(f"... and {len(problems) - MAX_LISTED_PROBLEMS:,} more, which `inspect --json` lists.")
    return "\n  ".join(listed)


def survey_corpus(settings: CorpusSettings, only: Container[str] | None = None) -> Corpus:
    """As much of the corpus as can be read, with its problems in `log` and not raised."""
    log = ReadingLog()
    with collector_paused():
        entries = []
        with log.collecting():
            entries = Collector(settings, log).collect(settings.corpus_path)
        _name_and_group(entries, log)
        # The others still have a say in the language, and in whether a scenario's rows span pauses.
        wanted = {entry.dialogue.name for entry in entries if only is None or entry.dialogue.name in only}
        dialogues = _completed([entry.dialogue for entry in entries], wanted, settings, log)
        language = settings.language or detect_language(_texts(dialogues))
        chosen = [dialogue for dialogue in _with_inner_pauses(dialogues, log) if dialogue.name in wanted]
        labelled = _labelled(chosen, language, settings, log)
        for copy in mark_copies(labelled):
            log.note(f"the same as {copy.copy_of}, so kept with it in a split", copy.name)
        for dialogue in labelled:
            with log.collecting():
                if hide_overlaps(dialogue):
                    log.note(_OVERLAPS, dialogue.name)
    if not dialogues and not log.problems:
        hint = f"The formats are {known_endings()}, or audio with a channel or a file for each speaker."
        log.problems.append("\n  ".join([f"{settings.corpus_path} holds no dialogue.", *(log.notes() or [hint])]))
    log.problems = list(dict.fromkeys(log.problems))
    return Corpus(labelled, language, log, entries)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes a great many lasting objects, which the garbage collector would walk again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _name_and_group(entries: list[Entry], log: ReadingLog) -> None:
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
            log.note(
                "Most calls are linked by shared speakers, so they are grouped by the caller alone. "
                "A voice may be on both sides of a split"
            )


def _completed(
    dialogues: list[Dialogue], to_check: Container[str], settings: CorpusSettings, log: ReadingLog
) -> list[Dialogue]:
    """The dialogues with their user, their hypotheses and what the audio tells. Quick checks come first."""
    named = []
    without_user = []
    for dialogue in dialogues:
        speakers = dialogue.speakers or sorted(dialogue.tracks)
        user = find_name(settings.user or "", speakers) or find_name(dialogue.user, speakers) or ""
        if not (user or settings.user or dialogue.user) and _is_recorded(dialogue):
            user = USER
        if not user and (settings.user or dialogue.user):
            without_user.append(
                f"{dialogue.name} (the user is {dialogue.user or settings.user!r}; {some(speakers)} speak)"
            )
        elif user and dialogue.tracks and user not in dialogue.tracks:
            log.problems.append(f"{dialogue.source}: the user, {user}, has no audio. Add {dialogue.name}_{user}.wav.")
        else:
            named.append(replace(dialogue, user=user))
    if without_user:
        log.problems.append(
            f"The user is not a speaker of {some(without_user, 3)}. Correct --user, or name each user in a manifest."
        )
    hypothesis_files = None
    if settings.hypotheses:
        with log.collecting():
            hypothesis_files = FileIndex(list_files(settings.hypotheses))

    completed = []
    for dialogue in progress(named, "Checking the audio", unit="dialogue"):
        with log.collecting():
            if not dialogue.segments:
                dialogue = replace(dialogue, segments=find_speech(dialogue.tracks))
                if len(dialogue.speakers) < 2:
                    log.note("holds no dialogue, as fewer than two speakers are heard", dialogue.name)
                    continue
                log.note("no annotation, so the VAD found the speech", dialogue.name)
            elif dialogue.name in to_check and (problems := check_channels(dialogue)):
                where = str(dialogue.source)
                log.problems += [problem if where in problem else f"{where}: {problem}" for problem in problems]
                continue
            if hypothesis_files and settings.hypotheses:
                dialogue = replace(
                    dialogue, hypotheses=read_hypotheses(dialogue, hypothesis_files, settings.hypotheses)
                )
            elif _is_recorded(dialogue) and dialogue.source:
                dialogue = replace(dialogue, hypotheses=read_beside(dialogue, dialogue.source))
            completed.append(dialogue)
    return completed


def _is_recorded(dialogue: Dialogue) -> bool:
    """Whether it is as `detect --record` writes it: a robot with no audio, and a user with no transcript."""
    untranscribed = not any(row.text for row in dialogue.segments if row.speaker == USER)
    return list(dialogue.tracks) == [USER] and dialogue.speakers == [ROBOT, USER] and untranscribed


def _with_inner_pauses(dialogues: list[Dialogue], log: ReadingLog) -> list[Dialogue]:
    """With the pauses that the audio shows inside rows."""
    scenarios: dict[str, dict[Dialogue, rows.Stretches]] = defaultdict(dict)
    for dialogue in progress(dialogues, "Listening to the rows", unit="dialogue"):
        with log.collecting():
            if dialogue.source and (stretches := rows.stretches_of_rows(dialogue)):
                scenarios[dialogue.scenario][dialogue] = stretches
    changed: dict[Dialogue, Dialogue] = {}
    for heard in scenarios.values():
        change = rows.cut_at_pauses if rows.rows_span_pauses(list(heard.values())) else rows.trimmed
        changed |= {dialogue: change(dialogue, stretches) for dialogue, stretches in heard.items()}
    for before, after in changed.items():
        if before.has_text and not after.has_text:
            log.note(_UNPLACED, before.name)
    return [changed.get(dialogue, dialogue) for dialogue in dialogues]


def _texts(dialogues: Sequence[Dialogue]) -> Iterator[str]:
    """An even sample of what is said."""
    for dialogue in dialogues:
        said = dialogue.hypotheses or dialogue.segments
        yield from (part.text for part in said[: max(20, 10_000 // len(dialogues))])


def _labelled(
    dialogues: list[Dialogue], language: str, settings: CorpusSettings, log: ReadingLog
) -> list[LabelledDialogue]:
    scenarios = defaultdict(list)
    for dialogue in dialogues:
        scenarios[dialogue.scenario].append(dialogue)
    rules = {}
    with log.collecting():
        for scenario, own in scenarios.items():
            spoken = language if settings.language or not any(_texts(own)) else detect_language(_texts(own))
            rules[scenario] = LabelRules.load(spoken, settings.backchannels, settings.intentions)
            if spoken != language:
                log.note(f"in {spoken}, but a model will split its words as {language}", scenario)
    return [label_dialogue(dialogue, rules[dialogue.scenario]) for dialogue in dialogues if dialogue.scenario in rules]
