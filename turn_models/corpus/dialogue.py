"""What a corpus is made of. All times are seconds on the dialogue's shared timeline."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from pathlib import Path

MAX_TIME_S = 48 * 3600


@dataclass(slots=True, unsafe_hash=True)  # never changed once it is read, but a frozen one is far slower to make
class Segment:
    """One annotated stretch of speech: a word or a whole utterance. Noise and laughter are not segments."""

    speaker: str
    start_s: float
    end_s: float
    text: str = ""  # as a recognizer would give it
    act: str = ""  # the corpus's own dialogue act tag
    utterance: str = ""  # segments of one speaker with the same value form a sentence unit
    backchannel: bool = False  # the transcript's own tag or tier says so


@dataclass(frozen=True, slots=True)
class Track:
    """Where a speaker is heard. Speakers on one mixed channel have equal tracks."""

    path: Path
    channel: int = 0
    offset_s: float = 0.0  # the moment on the timeline at which the file starts


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A recognizer's latest text for a speaker's current speech, as it arrived."""

    speaker: str
    time_s: float
    text: str
    final: bool = False


@dataclass(eq=False, repr=False)
class Dialogue:
    name: str  # unique in its corpus
    segments: tuple[Segment, ...]  # in order of start
    tracks: dict[str, Track] = field(default_factory=dict)  # by speaker; those without audio are absent
    scenario: str = "default"
    group: str = ""  # dialogues that share people have the same group; empty where unknown
    split: str = ""  # train, validation or test where the manifest fixes it
    user: str = ""  # the speaker whose turns the robot must detect; empty when all count
    hypotheses: tuple[Hypothesis, ...] = ()  # where present, models read these in place of the transcript
    synthetic: bool = False
    source: Path | None = None  # the annotation file, for messages
    words_placed: bool = True  # false where rows span pauses, so that it is not known which words came before each
    copy_of: str = ""  # for a dialogue that is in the corpus more than once, the name of the first
    unread: tuple[tuple[float, float], ...] = ()  # spans that may hold speech that is not among the segments

    @property
    def speakers(self) -> list[str]:
        return sorted(set(map(attrgetter("speaker"), self.segments)))

    @property
    def has_text(self) -> bool:
        """Whether it has words that a model may read."""
        return bool(self.hypotheses) or (self.words_placed and any(segment.text for segment in self.segments))


@dataclass(frozen=True, slots=True)
class Ipu:
    """One speaker's speech with no pause over 200 ms or, under Aldeneh's protocol, one sentence unit."""

    speaker: str
    start_s: float
    end_s: float
    segments: tuple[Segment, ...]
    backchannel: bool = False

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments if segment.text)


@dataclass(frozen=True, slots=True)
class Pause:
    """The labelled pause after an IPU."""

    dialogue: "LabelledDialogue"
    index: int  # into dialogue.ipus
    is_end: bool
    gap_s: float  # to the speaker's next speech for a hold, to the reply for an end; negative in overlap
    intention: str = ""  # one of intentions.INTENTIONS; empty where the act is unknown
    audible: bool = True  # false where a model must not hear the IPU, as the other party might be heard in it

    @property
    def ipu(self) -> Ipu:
        return self.dialogue.ipus[self.index]

    @property
    def of_user(self) -> bool:
        """Whether this pause counts for calibration, the operating point and the test."""
        return self.dialogue.user in ("", self.ipu.speaker)


@dataclass(eq=False, repr=False)
class LabelledDialogue(Dialogue):
    ipus: list[Ipu] = field(default_factory=list)  # all speech in order of start, labelled or not
    pauses: list[Pause] = field(default_factory=list)
    dropped: dict[int, str] = field(default_factory=dict)  # index into ipus -> why it has no label

    @classmethod
    def of(cls, dialogue: Dialogue, ipus: list[Ipu]) -> "LabelledDialogue":
        """With no labels yet."""
        return cls(**{each.name: getattr(dialogue, each.name) for each in fields(Dialogue)}, ipus=ipus)
