"""Which reader reads which file."""

from collections.abc import Callable
from pathlib import Path

from turn_models.corpus.readers import chat, elan, nist, nxt, spreadsheet, switchboard, textgrid, word_lists
from turn_models.corpus.readers.annotation import Annotation, Source

Reader = Callable[[Source], list[Annotation]]

# By the end of the file's name, in lower case. The first that fits wins.
READERS: dict[str, Reader] = {
    ".timed-units.xml": nxt.read_map_task,
    ".terminals.xml": nxt.read_terminals,
    "-word.text": switchboard.read_alignment,
    "-trans.text": switchboard.read_alignment,
    ".utt": switchboard.read_acts_alone,
    ".utt.csv": switchboard.read_acts_alone,
    ".eaf": elan.read,
    ".textgrid": textgrid.read,
    ".cha": chat.read,
    ".stm": nist.read_stm,
    ".rttm": nist.read_rttm,
    ".json": word_lists.read_json,
    ".jsonl": word_lists.read_json_lines,
    ".ndjson": word_lists.read_json_lines,
    ".csv": spreadsheet.read,
    ".tsv": spreadsheet.read,
    ".tab": spreadsheet.read,
    ".txt": spreadsheet.read,
}


def reader_for(path: Path) -> Reader | None:
    name = path.name.lower()
    return next((reader for ending, reader in READERS.items() if name.endswith(ending)), None)
