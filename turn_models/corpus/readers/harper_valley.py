"""The Gridspace-Stanford Harper Valley corpus: transcript/, metadata/ and audio/ROLE/."""

import statistics
from collections import defaultdict
from typing import Any

from turn_models.corpus.intentions import HARPER_VALLEY
from turn_models.corpus.readers.annotation import Annotation, Source
from turn_models.corpus.readers.documents import parse_json, read_text
from turn_models.runtime.errors import InputError


def read(source: Source, entries: list[Any]) -> Annotation:
    annotation = Annotation(source.path, published=True)
    offsets_ms = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        try:
            speaker, offset_ms = str(entry["speaker_role"]), entry["offset_ms"]
            # start_ms counts from the start of the speaker's own file, and offset_ms from that of the call.
            offsets_ms[speaker].append(offset_ms - entry["start_ms"])
            words = entry["transcript"].split()
            spans_ms = list(zip(entry["word_offsets_ms"], entry["word_durations_ms"], strict=True))
            if len(spans_ms) != len(words):
                words, spans_ms = [entry["transcript"]], [(0, entry["duration_ms"])]
            act = min(entry.get("dialog_acts") or [""], key=_rank)
            for word, (start_ms, length_ms) in zip(words, spans_ms, strict=True):
                start_s = (offset_ms + start_ms) / 1000
                annotation.add(f"entry {number}", speaker, start_s, start_s + length_ms / 1000, word, act, str(number))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            annotation.complain(f"entry {number}", f"not as Harper Valley has it ({error!r}). Restore the file.")
    annotation.offsets_s = {speaker: statistics.median(values) / 1000 for speaker, values in offsets_ms.items()}

    metadata = source.path.parent.parent / "metadata" / source.path.name
    if metadata.is_file():
        call = parse_json(read_text(metadata), metadata)
        try:
            annotation.people = tuple(f"speaker {call[role]['speaker_id']}" for role in ("caller", "agent"))
        except (KeyError, TypeError):
            raise InputError(f"{metadata}: the caller or the agent has no speaker_id. Restore the file.") from None
        annotation.companions.append(metadata)
    return annotation


def _rank(act: str) -> int:
    """Of an entry's several acts, a question says most about what follows, and a filler or an aside least."""
    return {"question": 0, "answer": 1, "statement": 1}.get(HARPER_VALLEY.get(act, ""), 2)
