"""Drafts annotation files from recordings alone, for people to correct."""

import logging
from dataclasses import dataclass
from pathlib import Path

from turn_models.corpus.acoustics.activity import find_speech
from turn_models.corpus.acoustics.whisper import Whisper
from turn_models.corpus.dialogue import Dialogue, LabelledDialogue
from turn_models.corpus.discovery.manifest import write_manifest
from turn_models.corpus.discovery.pairing import find_recordings
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.writers import SUFFIXES, write_annotation
from turn_models.options import REQUIRED, Settings, option
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.text import detect_language

_FORMATS = dict(zip(("csv", "textgrid", "eaf"), SUFFIXES, strict=True))
_OUT_DIR = Path("labels")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    corpus: str = option(REQUIRED, "A recording or a folder of them, with a channel or a file for each speaker.")
    out_dir: Path = option(_OUT_DIR, "The folder for the annotation files and their manifest.")
    format: str = option("csv", "For a spreadsheet, Praat or ELAN.", choices=tuple(_FORMATS))
    whisper: str | None = option(None, "Add words with this Whisper: a folder, or a name like openai/whisper-small.")
    language: str | None = option(None, "A language code, such as ja or en. Whisper tells it when not given.")
    backchannels: Path | None = option(None, "Your own backchannel words, one a line.")

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", self.format.lower().replace("elan", "eaf"))
        super().__post_init__()


@dataclass(frozen=True)
class Drafts:
    manifest: Path
    written: dict[Path, LabelledDialogue]
    kept: list[Path]  # these were there already, and may hold corrections


def label_recordings(settings: LabelSettings) -> Drafts:
    """Writes a file for each dialogue and then a manifest. It replaces nothing, so a stopped run can go on."""
    manifest = settings.out_dir / "manifest.csv"
    if manifest.exists():
        raise InputError(f"{manifest} exists, and the files it lists may hold corrections. Give another --out_dir.")
    corpus = CorpusSettings(corpus=settings.corpus, language=settings.language)
    recordings = find_recordings(corpus.corpus_path)
    LabelRules.load("", settings.backchannels)  # so that a bad list is told before the long work
    settings.out_dir.mkdir(parents=True, exist_ok=True)
    whisper = Whisper(settings.whisper, corpus.language) if settings.whisper else None

    drafts, listed, problems = Drafts(manifest, {}, []), [], []
    for name, tracks in progress(recordings.items(), "Labelling", unit="dialogue"):
        path = settings.out_dir / f"{name}{_FORMATS[settings.format]}"
        if path.exists():
            drafts.kept.append(path)
        else:
            try:
                dialogue = _heard(Dialogue(name, find_speech(tracks), tracks), whisper)
            except InputError as error:
                problems.append(str(error))
                continue
            language = corpus.language or detect_language(segment.text for segment in dialogue.segments)
            drafts.written[path] = label_dialogue(dialogue, LabelRules.load(language, settings.backchannels))
            write_annotation(drafts.written[path], path)
        listed.append((Dialogue(name, (), tracks), [("", path)]))
    if not listed:
        raise InputError("\n".join(problems))
    for problem in problems:
        _log.warning("Left out: %s", problem)
    write_manifest(manifest, listed)
    return drafts


def _heard(dialogue: Dialogue, whisper: Whisper | None) -> Dialogue:
    if len(dialogue.speakers) < 2:
        path = next(iter(dialogue.tracks.values())).path
        raise InputError(
            f"{path}: fewer than two speakers are heard. Check that each has a channel that is not silent."
        )
    return whisper.transcribe(dialogue) if whisper else dialogue
