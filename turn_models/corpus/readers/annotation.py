"""What every reader is given, and what it gives back."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from turn_models.corpus.dialogue import Segment
from turn_models.corpus.discovery.folders import FileIndex
from turn_models.corpus.readers.conventions import clean
from turn_models.corpus.readers.documents import read_text
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime.errors import InputError

MAX_TIME_S = 48 * 3600
MAX_SEGMENT_CHARACTERS = 20_000
NON_SPEECH = "rows of noise, laughter or silence"
UNTIMED = "rows with no times"


class NoDialogueError(InputError):
    """The file is something else, such as a licence or a list of participants. In a folder, that is no mistake."""


@dataclass(frozen=True)
class Source:
    """A file to read, with the other files of its corpus for the formats that span several."""

    path: Path
    settings: CorpusSettings
    files: FileIndex

    def text(self) -> str:
        return read_text(self.path, self.settings.encoding)


@dataclass(eq=False)
class Annotation:
    """One dialogue, or one speaker's side of it. A speaker whom the file does not name is ""."""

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
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = unicodedata.normalize("NFC", self.name or self.path.stem)

    @property
    def speakers(self) -> list[str]:
        return sorted({segment.speaker for segment in self.segments})

    def complain(self, where: str, problem: str) -> None:
        self.problems.append(f"{self.path}, {where}: {problem}")

    def add(
        self,
        where: str,
        speaker: str,
        start_s: float,
        end_s: float,
        transcript: str = "",
        act: str = "",
        utterance: str = "",
        backchannel: bool = False,
    ) -> None:
        """Check a row and keep it if it is speech. `where` is its place in the file, such as "line 7"."""
        if len(transcript) > MAX_SEGMENT_CHARACTERS:
            self.complain(where, f"the text has over {MAX_SEGMENT_CHARACTERS:,} characters. Split it into utterances.")
        elif (said := clean(transcript)) is None:
            self.left_out[NON_SPEECH] += 1
        elif end_s < start_s:
            self.complain(where, f"the end ({end_s:g} s) is before the start ({start_s:g} s). Correct the times.")
        elif not 0 <= start_s <= end_s <= MAX_TIME_S:
            self.complain(
                where,
                f"{start_s:g} to {end_s:g} s is not within 0 to {MAX_TIME_S // 3600} hours. "
                "Give times from the start of the recording, and check --time_unit.",
            )
        elif start_s == end_s and not said.text:
            self.left_out["rows with neither length nor words"] += 1
        else:
            # Rounding lets every format give the same pauses: 0.1 + 0.2 is not 0.3.
            times_s = round(start_s * 1e6) / 1e6, round(end_s * 1e6) / 1e6
            self.segments.append(Segment(speaker, *times_s, said.text, act, utterance, backchannel or said.backchannel))
