"""NITE XML, with a file per speaker and layer: Map Task's timed units and moves, Switchboard's terminals and acts."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.readers.annotation import NON_SPEECH, Annotation, Source
from turn_models.corpus.readers.documents import read_xml
from turn_models.corpus.readers.spans import Written
from turn_models.corpus.readers.switchboard import side_of_call
from turn_models.corpus.readers.tables import parse_number
from turn_models.runtime.errors import InputError

_NITE = "{http://nite.sourceforge.net/}"
_ID = re.compile(r"id\(([^()]*)\)")


def read_map_task(source: Source) -> list[Annotation]:
    name, speaker = _name_and_speaker(source.path)
    quad = re.match(r"q\d+", name)
    annotation = Annotation(source.path, name, published=True, people=(quad[0],) if quad else ())
    annotation.channels[speaker] = int(speaker == "f")  # the giver is on the left of NAME.mix.wav
    annotation.media[f"{name}.mix.wav"] = 0.0
    units = list(read_xml(source.path))
    moves = _acts(source, annotation, f"{name}.{speaker}.moves.xml", [unit.get("id") for unit in units], "label")
    for unit, (act, move) in zip(units, moves, strict=True):
        if unit.tag == "tu":
            where = f"unit {unit.get('id')}"
            try:
                start_s, end_s = float(unit.attrib["start"]), float(unit.attrib["end"])
            except (KeyError, ValueError):
                annotation.complain(where, "the start or the end is not a number. Correct it.")
            else:
                annotation.add(where, speaker, start_s, end_s, unit.text or "", act, move)
        elif unit.tag == "noi":
            annotation.left_out[NON_SPEECH] += 1
    return [annotation]


def read_terminals(source: Source) -> list[Annotation]:
    name, speaker = _name_and_speaker(source.path)
    annotation = side_of_call(source.path, name, speaker)
    terminals = list(read_xml(source.path))
    ids = [terminal.get(f"{_NITE}id") for terminal in terminals]
    acts = _acts(source, annotation, f"{name}.{speaker}.dialAct.xml", ids, "swbdType")
    words = [index for index, terminal in enumerate(terminals) if terminal.tag == "word"]
    written: list[Written] = []
    for index, following in zip(words, [*words[1:], None], strict=False):
        word = terminals[index]
        if _is_clitic(word):
            continue
        # The treebank writes "do" and "n't" where a recognizer gives "don't".
        parts = [word, terminals[following]] if following and _is_clitic(terminals[following]) else [word]
        times = (parse_number(part.get(f"{_NITE}{edge}", "")) for part in parts for edge in ("start", "end"))
        text = "".join(part.get("orth", "") for part in parts)
        if len(times_s := [time_s for time_s in times if time_s is not None and time_s >= 0]) < 2:
            written.append((None, None, text))
        else:
            written.append((times_s[0], times_s[-1], text))
            annotation.add(f"word {ids[index]}", speaker, times_s[0], times_s[-1], text, *acts[index])
    annotation.leave_out_untimed(written)
    return [annotation]


def _is_clitic(word: Element) -> bool:
    return word.get("orth", "").lower() in ("n't", "'s", "'m", "'d", "'re", "'ve", "'ll")


def _name_and_speaker(path: Path) -> tuple[str, str]:
    parts = _file_name(path).rsplit(".", 3)
    if len(parts) < 4:
        raise InputError(f"{path}: the name gives no speaker. Name it DIALOGUE.SPEAKER.{path.name.split('.', 1)[1]}.")
    return parts[0], parts[1]


def _file_name(path: Path) -> str:
    return unpacked(path).name


def _acts(source: Source, annotation: Annotation, name: str, ids: list[str | None], tag: str) -> list[tuple[str, str]]:
    """For each unit, the act that points at it and that act's identifier."""
    acts = [("", "")] * len(ids)
    path = source.files.nearest(_file_name, name, source.path)
    if path is None:
        return acts
    annotation.companions.append(path)
    places = {unit: place for place, unit in enumerate(ids)}
    for number, element in enumerate(read_xml(path), 1):
        if act := element.get(tag):
            for child in element:
                ends = [places[unit] for unit in _ID.findall(child.get("href", "")) if unit in places]
                if ends and ends[0] <= ends[-1]:
                    acts[ends[0] : ends[-1] + 1] = [(act, str(number))] * (ends[-1] + 1 - ends[0])
                else:
                    annotation.left_out["acts that point at no word"] += 1
    return acts
