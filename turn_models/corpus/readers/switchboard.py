"""Switchboard: Mississippi State's alignments, with the acts and sentence units of SwDA where that is at hand."""

import dataclasses
import re
from difflib import SequenceMatcher
from pathlib import Path

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.readers.annotation import Annotation, NoDialogueError, Source
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.documents import read_text
from turn_models.corpus.readers.tables import parse_number, read_table
from turn_models.runtime.errors import InputError

_SIDE = re.compile(r"(sw\d{4})([AB])-ms98-a-(word|trans)\.text", re.I)
_UTTERANCE = re.compile(r"(?m)^(\S+)[ \t]+@*([AB])\.(\d+) utt(\d+):(.*)")
_LEAST_AGREEMENT = 0.5


def side_of_call(path: Path, name: str, speaker: str) -> Annotation:
    """The LDC names the audio of call sw4325 sw04325.sph, with A on its first channel."""
    media = {f"sw0{name[2:]}.sph": 0.0}
    return Annotation(path, name, published=True, media=media, channels={speaker: int(speaker == "B")})


def read_alignment(source: Source) -> list[Annotation]:
    side = _SIDE.fullmatch(unpacked(source.path).name)
    if not side:
        raise InputError(f"{source.path}: the name gives no call and side. Name it as in sw4325A-ms98-a-word.text.")
    name, speaker = side[1], side[2].upper()
    if side[3] == "trans" and source.path.with_name(source.path.name.replace("trans", "word")).is_file():
        raise NoDialogueError(f"{source.path}: the word alignment beside it is read in its place")
    annotation = side_of_call(source.path, name, speaker)
    annotation.companions.append(source.path.with_name(source.path.name.replace("word", "trans")))
    for number, line in enumerate(source.text().split("\n"), 1):
        if fields := line.split(None, 3):
            start_s, end_s = map(parse_number, [*fields, "", ""][1:3])
            if start_s is None or end_s is None or len(fields) < 4:
                annotation.complain(number, "expected an identifier, a start, an end and a word. Correct it.")
            else:
                annotation.add(number, speaker, start_s, end_s, fields[3], utterance=fields[0])
    if acts := source.files.nearest(_call_of_acts, name[2:], source.path):
        annotation.companions += source.files.find(_call_of_acts, name[2:])
        _add_acts(annotation, speaker, acts)
    return [annotation]


def read_acts_alone(source: Source) -> list[Annotation]:
    raise NoDialogueError(
        f"{source.path}: SwDA has no times; it needs the call's -ms98-a-word.text files in the corpus"
    )


def _call_of_acts(path: Path) -> str:
    call = re.fullmatch(r"sw_\d+_(\d{4})\.utt(\.csv)?", unpacked(path).name)
    return call[1] if call else ""


def _add_acts(annotation: Annotation, speaker: str, path: Path) -> None:
    """Carry SwDA's units over to the timed words. The two transcripts differ a little, so they are aligned."""
    if unpacked(path).suffix == ".csv":
        titles = ("act_tag", "caller", "utterance_index", "subutterance_index", "text")
        utterances = [tuple(row[title] for title in titles) for row in read_table(path, titles)]
    else:
        text = read_text(path)
        utterances = _UTTERANCE.findall(text)
        if people := re.search(r"FILENAME:\s*\d+_(\d+)_(\d+)", text):
            annotation.people = tuple(f"caller {person}" for person in people.groups())

    words: list[str] = []
    units: list[tuple[str, str]] = []
    unit = ("", "")
    for act, who, turn, number, line in utterances:
        if who == speaker:
            if act.rstrip("@*") != "+":  # + goes on with the speaker's last unit
                unit = (act, f"{who}.{turn}.{number}")
            said = clean(re.sub(r"\{[A-Z] |[\[\]{}]|\*\[\[.*", " ", line))
            words += said.text.split() if said else []
            units += [unit] * (len(words) - len(units))

    timed = [(word, index) for index, segment in enumerate(annotation.segments) for word in segment.text.split()]
    found: dict[int, tuple[str, str]] = {}
    matcher = SequenceMatcher(None, [word for word, _ in timed], words, autojunk=False)
    for change, first, end, other_first, other_end in matcher.get_opcodes():
        if change in ("equal", "replace"):
            for place in range(first, end):
                other = other_first + (place - first) * (other_end - other_first) // (end - first)
                found.setdefault(timed[place][1], units[other])
    if matcher.ratio() < _LEAST_AGREEMENT:
        annotation.notes.append("SwDA's words differ too much from the aligned ones, so this side has no acts")
        return

    segments = annotation.segments
    # A word that SwDA lacks joins the unit of the word that it was spoken with, and otherwise has no act.
    for order, step in ((range(1, len(segments)), -1), (range(len(segments) - 2, -1, -1), 1)):
        for index in order:
            earlier, later = segments[min(index, index + step)], segments[max(index, index + step)]
            if index not in found and index + step in found and later.start_s - earlier.end_s <= 0.2:
                found[index] = found[index + step]
    for index, (act, utterance) in found.items():
        segments[index] = dataclasses.replace(segments[index], act=act, utterance=utterance)
