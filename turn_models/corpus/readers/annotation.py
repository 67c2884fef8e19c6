"""What every reader is given, and what it gives back."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from turn_models.corpus.dialogue import MAX_TIME_S, Segment
from turn_models.corpus.discovery.folders import FileIndex, unpacked
from turn_models.corpus.names import fold, some
from turn_models.corpus.readers import brackets
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.documents import read_text
from turn_models.corpus.readers.spans import Span, Written
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.errors import InputError

MAX_SEGMENT_CHARACTERS = 20_000
NON_SPEECH = "rows of noise, laughter or silence"
UNTIMED = "rows with no times"
UNNAMED = "rows with no speaker"
_LEAST_S = 0.01


class NoDialogueError(InputError):
    """The file is something else, such as a licence or a list of participants. In a folder, that is no mistake."""


@dataclass(frozen=True)
class Source:
    """A file to read, with the other files of its corpus for the formats that span several."""

    path: Path
    settings: CorpusSettings
    files: FileIndex

    def text(self) -> str:
        """Without the colour codes that a terminal's output leaves."""
        return re.sub(r"(?:\x1b|\\u001[bB])\[[\d;]*m", "", read_text(self.path, self.settings.encoding))


def is_named(speaker: str) -> bool:
    """False for what a diarizer writes where it could not tell who spoke."""
    return fold(speaker) not in ("", "?", "unknown", "unknown speaker", "unidentified speaker", "unk", "uu")


@dataclass(eq=False)
class Annotation:
    """One dialogue, or one speaker's side of it. A speaker whom the file does not name is "".

    A reader gives each row to `add`, `leave_out` or `leave_out_untimed`, so that no speech is lost unseen.
    """

    path: Path
    name: str = ""  # the file's stem, unless the format names the dialogue
    segments: list[Segment] = field(default_factory=list)
    published: bool = False  # the name is a public corpus's own, the same in whichever folder the file lies
    people: tuple[str, ...] = ()  # identifiers that recur across dialogues
    media: dict[str, float] = field(default_factory=dict)  # linked recordings, with the time at which each starts
    linked: dict[Path, float] = field(default_factory=dict)  # those of `media` that pairing has found
    offsets_s: dict[str, float] = field(default_factory=dict)  # by speaker: the time at which their audio starts
    channels: dict[str, int] = field(default_factory=dict)  # by speaker, where the format says so
    sides: dict[str, Path] = field(default_factory=dict)  # by speaker, where each has a file
    companions: list[Path] = field(default_factory=list)  # further files that were read
    left_out: Counter[str] = field(default_factory=Counter)
    unread: list[Span] = field(default_factory=list)  # where the speech that was left out may lie
    bracketed: list[Segment] = field(default_factory=list)  # rows as they are written, until `settle_brackets`
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    noun: str = "line"  # what the number of a row counts
    title: str = ""  # for messages, where the file holds other dialogues too

    def __post_init__(self) -> None:
        self.name = unicodedata.normalize("NFC", self.name or unpacked(self.path).stem)

    @property
    def speakers(self) -> list[str]:
        return sorted(set(map(attrgetter("speaker"), self.segments)))

    def complain(self, where: str | int, problem: str) -> None:
        place = where if isinstance(where, str) else f"{self.noun} {where}"
        self.problems.append(f"{self.path}, {place}: {problem}")

    def add(
        self,
        where: str | int,
        speaker: str,
        start_s: float,
        end_s: float,
        transcript: str = "",
        act: str = "",
        utterance: str = "",
        backchannel: bool = False,
    ) -> None:
        """Check a row and keep it if it is speech. `where` is its number, or its place such as "annotation a7"."""
        if len(transcript) > MAX_SEGMENT_CHARACTERS:
            self.complain(where, f"the text has over {MAX_SEGMENT_CHARACTERS:,} characters. Split it into utterances.")
            return
        said = clean(transcript)
        if 0 <= start_s <= end_s <= MAX_TIME_S:
            # Rounding lets every format give the same pauses: 0.1 + 0.2 is not 0.3.
            start_s, end_s = round(start_s * 1e6) / 1e6, round(end_s * 1e6) / 1e6
            if ("[" in transcript or "<" in transcript) and clean(transcript, True) != said:
                self.bracketed.append(Segment(speaker, start_s, end_s, transcript, act, utterance, backchannel))
            elif said is None:
                self.left_out[NON_SPEECH] += 1
            elif start_s == end_s and not said.text:
                self.left_out["rows with neither length nor words"] += 1
            else:
                backchannel = backchannel or said.backchannel
                self.segments.append(Segment(speaker, start_s, end_s, said.text, act, utterance, backchannel))
        elif said is None:
            self.left_out[NON_SPEECH] += 1
        elif end_s < start_s:
            self.complain(where, f"the end ({end_s:g} s) is before the start ({start_s:g} s). Correct the times.")
        else:
            self.complain(
                where,
                f"{start_s:g} to {end_s:g} s is not within 0 to {MAX_TIME_S // 3600} hours. "
                "Give times from the start of the recording, and check --time_unit.",
            )

    def settle_brackets(self) -> None:
        """Only the whole file tells whether its brackets hold overlapping speech or a transcriber's marks."""
        rows, self.bracketed = self.bracketed, []
        if rows:
            spoken = brackets.hold_speech(rows)
            examples = some(dict.fromkeys(found for row in rows for found in brackets.found_in(row.text)), 3)
            self.notes.append(f"what is in brackets was {'read as speech' if spoken else 'removed'}: {examples}")
            for row in rows:
                if said := clean(row.text, spoken):
                    self.segments.append(replace(row, text=said.text, backchannel=row.backchannel or said.backchannel))
                else:
                    self.left_out[NON_SPEECH] += 1

    def leave_out(self, cause: str, start_s: float, end_s: float, transcript: str = "") -> None:
        """Count a row that cannot be read, and keep labels away from the time in which its speech may lie."""
        if clean(transcript[:MAX_SEGMENT_CHARACTERS], True) is None:
            self.left_out[NON_SPEECH] += 1
        else:
            self.left_out[cause] += 1
            self.unread.append((start_s, max(end_s, start_s + _LEAST_S)))

    def leave_out_untimed(self, rows: Sequence[Written]) -> None:
        """Given all the rows in the file's order. One with no times lies somewhere between its neighbours."""
        place = 0
        for timed, group in groupby(rows, lambda row: None not in row[:2]):
            run = list(group)
            before = rows[place - 1] if place else (0.0, 0.0)
            place += len(run)
            began_s, ended_s = before[0] or 0.0, before[1] or 0.0
            next_s = (rows[place][0] or 0.0) if place < len(rows) else math.inf
            for start_s, end_s, transcript in [] if timed else run:
                first_s, last_s = ended_s if start_s is None else start_s, next_s if end_s is None else end_s
                if next_s < began_s:  # the times start again, as with a second speaker, and the row may be either's
                    first_s, last_s = 0.0, math.inf
                self.leave_out(UNTIMED, first_s, last_s, transcript)
