"""From annotated speech to IPUs, and to the hold or end that follows each."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path

from turn_models.corpus.backchannels import WordList
from turn_models.corpus.dialogue import Dialogue, Ipu, LabelledDialogue, Pause, Segment
from turn_models.corpus.intentions import load_intentions
from turn_models.corpus.readers.spans import Span, SpanIndex
from turn_models.runtime.patience import CUT_IN_S
from turn_models.runtime.policy import PAUSE_S

BARGE_IN_S = 1.0  # a reply that overlaps by more than this broke in
BACKCHANNEL_S = 1.5  # the longest backchannel that words or an act can show
WORDLESS_BACKCHANNEL_S = 0.6  # the longest that timing alone can show
_RESUMES_S = 1.0
_LAST_MOMENT_S = 0.15  # speech that starts this near to the end of the robot's is an answer
_ROBOTS = ("robot", "bot", "system", "assistant", "ロボット", "システム")
_QUESTION_S = 6.0  # how far back from its end a question's opening words are looked for
_ROUNDING_S = 1e-6  # 1.3 - 1.1 is over 0.2 in floating point

# Why an IPU has no label.
BACKCHANNEL = "backchannel"
INSIDE = "inside another speaker's IPU"
BARGE_IN = "barge-in"
CUT_IN = "the robot cut in"
UNREAD = "before speech that was left out"
LAST = "last in the dialogue"


@dataclass(frozen=True)
class LabelRules:
    words: WordList
    intentions: Mapping[str, str]

    @classmethod
    def load(cls, language: str, backchannels: Path | None = None, intentions: Path | None = None) -> "LabelRules":
        return cls(WordList.load(language, backchannels), load_intentions(intentions))

    def intention(self, segment: Segment) -> str:
        return self.intentions.get(segment.act.lower(), "")


def find_ipus(segments: Iterable[Segment]) -> list[Ipu]:
    """Each speaker's segments joined over silences of up to 200 ms, in order of start."""
    runs: list[list[Segment]] = []
    latest: dict[str, list[Segment]] = {}
    ends_s: dict[str, float] = defaultdict(lambda: -math.inf)
    for segment in sorted(segments, key=attrgetter("start_s")):
        speaker, end_s = segment.speaker, ends_s[segment.speaker]
        if segment.start_s - end_s > PAUSE_S + _ROUNDING_S:
            latest[speaker] = []
            runs.append(latest[speaker])
        latest[speaker].append(segment)
        if segment.end_s > end_s:
            ends_s[speaker] = segment.end_s
    return _units(runs)


def marks_words(segments: Sequence[Segment]) -> bool:
    """Whether the rows are words rather than utterances. Without spaces to go by, a word lasts under a second."""
    phrases = sum(
        " " in row.text if row.text and row.text.isascii() else row.end_s - row.start_s > 1.0 for row in segments
    )
    return phrases <= 0.1 * len(segments)


def label_dialogue(dialogue: Dialogue, rules: LabelRules) -> LabelledDialogue:
    """Lala's labels: an IPU is a hold if the next IPU that takes the turn is the same speaker's, and else an end."""
    ipus = find_ipus(dialogue.segments)
    labelled = LabelledDialogue.of(dialogue, ipus)
    next_own = _next_own(ipus)
    resumes_s = [math.inf if later is None else ipus[later].start_s for later in next_own]
    tagged = any(map(attrgetter("backchannel"), dialogue.segments))

    floor: list[int] = []  # the IPUs that take or keep the turn
    turn: list[Ipu] = []  # what the turn's holder has said since a listener last answered
    heard_until_s = -math.inf
    for index, ipu in enumerate(ipus):
        listening = bool(floor) and ipus[floor[-1]].speaker != ipu.speaker
        if tagged:
            backchannel = all(segment.backchannel for segment in ipu.segments)
        else:
            backchannel = listening and _is_backchannel(ipu, ipus[floor[-1]], resumes_s[floor[-1]], turn, rules)
        if backchannel:
            ipus[index] = Ipu(ipu.speaker, ipu.start_s, ipu.end_s, ipu.segments, backchannel=True)
            labelled.dropped[index] = BACKCHANNEL
            if ipu.end_s > heard_until_s:
                turn = []
        elif ipu.end_s <= heard_until_s:
            labelled.dropped[index] = INSIDE
        else:
            if listening:
                turn = []
            turn.append(ipu)
            floor.append(index)
        heard_until_s = max(heard_until_s, ipu.end_s)

    unread = SpanIndex(dialogue.unread)
    for index, following in pairwise(floor):
        ipu = ipus[index]
        is_end = ipus[following].speaker != ipu.speaker
        if index in labelled.dropped:
            continue
        if dialogue.unread and _is_across(unread, ipu, ipus[following]):
            labelled.dropped[index] = UNREAD
            continue
        later = next_own[index]
        if is_end and later is not None and _is_cut_in(dialogue, ipus[following], ipus[later]):
            is_end = False
            if later not in labelled.dropped:
                labelled.dropped[following] = CUT_IN
        gap_s = (ipus[following].start_s if is_end else resumes_s[index]) - ipu.end_s
        if gap_s < -BARGE_IN_S - _ROUNDING_S:
            labelled.dropped[index] = BARGE_IN
        else:
            labelled.pauses.append(Pause(labelled, index, is_end, round(gap_s, 6), rules.intention(ipu.segments[-1])))
    if floor:
        labelled.dropped[floor[-1]] = LAST
    return labelled


def label_utterances(dialogue: Dialogue, rules: LabelRules) -> LabelledDialogue:
    """Aldeneh's labels: a sentence unit is a switch if the next to start, even a backchannel, is another's."""
    units = [
        replace(unit, backchannel=unit.segments[-1].backchannel or rules.intention(unit.segments[-1]) == "backchannel")
        for unit in _units(_sentences(dialogue.segments))
    ]
    labelled = LabelledDialogue.of(dialogue, units)
    if units:
        labelled.dropped[len(units) - 1] = LAST
    unread = SpanIndex(dialogue.unread)
    for index, (unit, following) in enumerate(pairwise(units)):
        if _is_across(unread, unit, following):
            labelled.dropped[index] = UNREAD
            continue
        intention = rules.intention(unit.segments[-1]) or ("backchannel" if unit.backchannel else "")
        gap_s = round(following.start_s - unit.end_s, 6)
        labelled.pauses.append(Pause(labelled, index, following.speaker != unit.speaker, gap_s, intention))
    return labelled


def _is_across(unread: SpanIndex[Span], ipu: Ipu, following: Ipu) -> bool:
    """Whether speech that was left out may lie in the pause, or may go on from the IPU, which leaves no pause."""
    return unread.over(ipu.end_s, max(following.start_s, ipu.end_s + PAUSE_S)) is not None


def _is_backchannel(ipu: Ipu, held: Ipu, resumes_s: float, turn: list[Ipu], rules: LabelRules) -> bool:
    """Judges a listener's IPU. `held` is the last IPU of the turn's holder, who speaks again at `resumes_s`."""
    duration_s = round(ipu.end_s - ipu.start_s, 6)
    if duration_s > BACKCHANNEL_S:
        return False
    intentions = {rules.intention(segment) for segment in ipu.segments}
    if intentions & {"statement", "opinion", "question", "answer"}:
        return False
    inside = ipu.end_s <= held.end_s
    text = ipu.text
    if intentions == {"backchannel"}:
        return True
    if text and rules.words.backchannels:
        return rules.words.is_backchannel(text) and (inside or not _asks(turn, rules))
    # An answer is waited for, whereas a speaker goes on soon whether a backchannel comes or not.
    goes_on = inside or resumes_s - held.end_s <= _RESUMES_S
    return duration_s <= WORDLESS_BACKCHANNEL_S and goes_on and (inside or not _asks(turn, rules))


def _asks(turn: list[Ipu], rules: LabelRules) -> bool:
    if not turn:
        return False
    if intention := rules.intention(turn[-1].segments[-1]):
        return intention == "question"
    since_s = turn[-1].end_s - _QUESTION_S
    recent = [segment.text for ipu in turn[-2:] for segment in ipu.segments if segment.end_s > since_s]
    return rules.words.is_question(turn[-1].segments[-1].text) or rules.words.is_question(" ".join(recent))


def _is_cut_in(dialogue: Dialogue, reply: Ipu, resumed: Ipu) -> bool:
    """Whether a robot's reply was a mistake: the user went on at once, over it. Between people the reply stands."""
    to_robot = resumed.speaker == dialogue.user if dialogue.user else reply.speaker.casefold() in _ROBOTS
    at_once = resumed.start_s <= min(reply.start_s + CUT_IN_S, reply.end_s - _LAST_MOMENT_S)
    return to_robot and at_once and not resumed.backchannel


def _next_own(ipus: list[Ipu]) -> list[int | None]:
    """For each IPU, the index of its speaker's next one."""
    following, upcoming = [], dict[str, int]()
    for index in reversed(range(len(ipus))):
        following.append(upcoming.get(ipus[index].speaker))
        upcoming[ipus[index].speaker] = index
    return following[::-1]


def _sentences(segments: Sequence[Segment]) -> list[list[Segment]]:
    """The annotated sentence units. Where there are none, a row is one or, for words, an act within an IPU."""
    named = defaultdict(list)
    for segment in segments:
        if segment.utterance:
            named[segment.speaker, segment.utterance].append(segment)
    loose = [segment for segment in segments if not segment.utterance]
    if not marks_words(loose):
        return [*named.values(), *([segment] for segment in loose)]
    acts = (run for ipu in find_ipus(loose) for _, run in groupby(ipu.segments, lambda segment: segment.act))
    return [*named.values(), *map(list, acts)]


def _units(runs: Iterable[list[Segment]]) -> list[Ipu]:
    end_s = attrgetter("end_s")
    units = (Ipu(run[0].speaker, run[0].start_s, max(map(end_s, run)), tuple(run)) for run in runs)
    return sorted(units, key=lambda unit: (unit.start_s, -unit.end_s, unit.speaker))
