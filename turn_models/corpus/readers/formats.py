"""Which reader reads which file."""

from collections.abc import Callable
from pathlib import Path

from turn_models.corpus.discovery.folders import unpacked
from turn_models.corpus.readers import chat, elan, nist, nxt, spreadsheet, subtitles, switchboard, textgrid, word_lists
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
    ".vtt": subtitles.read,
    ".srt": subtitles.read,
    ".json": word_lists.read_json,
    ".jsonl": word_lists.read_json_lines,
    ".ndjson": word_lists.read_json_lines,
    ".csv": spreadsheet.read,
    ".tsv": spreadsheet.read,
    ".tab": spreadsheet.read,
    ".txt": spreadsheet.read,
}
_EXMARALDA = "an EXMARaLDA file; in the Partitur-Editor, choose File > Export and save it for ELAN or Praat"
# What to do with the formats that are known but not read.
_ADVICE = {
    ".trs": "a Transcriber file; in Transcriber, choose File > Export and save it as STM",
    ".exb": _EXMARALDA,
    ".exs": _EXMARALDA,
} | dict.fromkeys((".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers"), "save the workbook as CSV")


def why_unread(path: Path) -> str:
    return _ADVICE.get(unpacked(path).suffix.lower(), "not an annotation format")


def reader_for(path: Path) -> Reader | None:
    name = path.name.lower().removesuffix(".gz")
    return next((reader for ending, reader in READERS.items() if name.endswith(ending)), None)
