"""A recognizer's timed hypotheses for the dialogues of a corpus."""

from pathlib import Path

from turn_models.corpus.dialogue import Dialogue, Hypothesis
from turn_models.corpus.discovery.folders import FileIndex, unpacked
from turn_models.corpus.names import find_name, fold, some
from turn_models.corpus.readers.documents import read_text
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.text import normalize
from turn_models.runtime.io.timed_lines import parse_line

ENDING = ".hypotheses.jsonl"
_LATEST_S = 600  # after the last speech; a later hypothesis is in another unit or on another clock


def _file_name(path: Path) -> str:
    return fold(unpacked(path).name)


def is_log(path: Path) -> bool:
    return _file_name(path).endswith(ENDING)


def read_beside(dialogue: Dialogue, annotation: Path) -> tuple[Hypothesis, ...]:
    """From the log that lies beside the annotation, if there is one."""
    path = annotation.with_suffix(ENDING)
    return _read(dialogue, {path: dialogue.user} if path.is_file() else {})


def read_hypotheses(dialogue: Dialogue, files: FileIndex, folder: Path) -> tuple[Hypothesis, ...]:
    """From NAME.hypotheses.jsonl, or a NAME_SPEAKER.hypotheses.jsonl for each speaker, in order of arrival."""
    speakers = dialogue.speakers
    stems = {dialogue.name: dialogue.user} | {f"{dialogue.name}_{speaker}": speaker for speaker in speakers}
    paths = {path: who for stem, who in stems.items() for path in files.find(_file_name, fold(stem + ENDING))[:1]}
    if not (hypotheses := _read(dialogue, paths)):
        raise InputError(f"{folder / (dialogue.name + ENDING)} is missing or empty. Every dialogue needs hypotheses.")
    return hypotheses


def _read(dialogue: Dialogue, paths: dict[Path, str]) -> tuple[Hypothesis, ...]:
    """`paths` gives each file's speaker, for lines that name none."""
    speakers = dialogue.speakers
    last_s = max(segment.end_s for segment in dialogue.segments)
    hypotheses = []
    for path, usual_speaker in paths.items():
        for number, line in enumerate(read_text(path).split("\n"), 1):
            where = f"{path}, line {number}"
            if not line.strip() or (heard := parse_line(line, where)).event != "text":
                continue
            if not (speaker := find_name(heard.speaker or usual_speaker, speakers)):
                raise InputError(f'{where}: "speaker" must be one of {some(speakers)}. It may be left out with --user.')
            if heard.time_s > last_s + _LATEST_S:
                raise InputError(
                    f"{where}: {heard.time_s:g} s is long after the last speech, at {last_s:.0f} s. "
                    "Give seconds from the start of the recording."
                )
            hypotheses.append(Hypothesis(speaker, heard.time_s, normalize(heard.text), heard.final))
    return tuple(sorted(hypotheses, key=lambda hypothesis: hypothesis.time_s))
