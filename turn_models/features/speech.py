"""A dialogue as a robot would have lived it, facing one of its speakers."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from turn_models.corpus.dialogue import Hypothesis, Ipu, LabelledDialogue, Pause
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.timing import Speech, Word
from turn_models.runtime.inputs.transcript import LATEST_WORD_S, Transcript, first_word_s
from turn_models.runtime.policy import PAUSE_S

_ROUNDING_S = 1e-6
_SLOW_RECOGNIZER_S = 0.5
_SOONEST_WORD_S = 0.1  # no recognizer has a word sooner than this after speech starts


class Condition(Enum):
    """What the robot knows. Training mixes these, so that one file serves them all."""

    NORMAL = "normal"
    LATE_WORDS = "late words"
    NO_RECOGNIZER = "no recognizer"
    SILENT_ROBOT = "robot not announced"
    NEITHER = "without either"

    @property
    def has_words(self) -> bool:
        return self not in (Condition.NO_RECOGNIZER, Condition.NEITHER)

    @property
    def has_robot(self) -> bool:
        return self not in (Condition.SILENT_ROBOT, Condition.NEITHER)


@dataclass(frozen=True)
class Heard:
    speech: Speech  # with its words as they ended up
    ipu: Ipu  # the last one, if several of the robot's were joined
    pause: Pause | None = None
    views: tuple[tuple[float, Speech], ...] = ()  # what was known from each time into the pause


def as_heard(dialogue: LabelledDialogue, user: str, spec: InputSpec, condition: Condition) -> list[Heard]:
    """All speech in order of start, so that nothing the other party began during an IPU comes before its pause."""
    pauses = {pause.index: pause for pause in dialogue.pauses}
    if not condition.has_words or "tokens" not in spec.names or not dialogue.has_text:
        views = ([(PAUSE_S, Speech(True, ipu.start_s, ipu.end_s))] for ipu in dialogue.ipus if ipu.speaker == user)
        timed: Iterator[list[tuple[float, Speech]]] = iter(views)
    elif dialogue.hypotheses:
        timed = _recognized(dialogue, user, spec)
    else:
        slow_s = _SLOW_RECOGNIZER_S if condition is Condition.LATE_WORDS else spec.recognizer_lag_s
        timed = (_transcribed(ipu, slow_s) for ipu in dialogue.ipus if ipu.speaker == user)

    heard: list[Heard] = []
    for index, ipu in enumerate(dialogue.ipus):
        if ipu.speaker == user:
            known = next(timed)[: 1 if condition is Condition.LATE_WORDS else None]
            heard.append(Heard(known[-1][1], ipu, pauses.get(index), tuple(known)))
        elif condition.has_robot:
            speech = Speech(False, ipu.start_s, ipu.end_s, (Word(ipu.text, ipu.start_s),))
            if heard and not heard[-1].speech.by_user:
                speech = heard.pop().speech.joined(speech)
            heard.append(Heard(speech, ipu))
    return heard


def _transcribed(ipu: Ipu, lag_s: float) -> list[tuple[float, Speech]]:
    """Each row of the transcript arrives `lag_s` after it was spoken."""
    rows = sorted((row for row in ipu.segments if row.text), key=lambda row: row.end_s)
    words = tuple(Word(row.text, row.end_s + lag_s) for row in rows)
    into_pause_s = [word.arrival_s - ipu.end_s - _ROUNDING_S for word in words]
    times_s = sorted({PAUSE_S, *(time_s + _ROUNDING_S for time_s in into_pause_s if time_s > PAUSE_S)})
    return [
        (time_s, Speech(True, ipu.start_s, ipu.end_s, words[: bisect_right(into_pause_s, time_s)]))
        for time_s in times_s
    ]


def _recognized(dialogue: LabelledDialogue, user: str, spec: InputSpec) -> Iterator[list[tuple[float, Speech]]]:
    """Replays a recognizer's hypotheses through the robot's own `Transcript`, up to each next IPU's first word."""
    transcript = Transcript(spec.language)
    coming = deque(sorted((each for each in dialogue.hypotheses if each.speaker == user), key=_time_s))
    own = [(index, ipu) for index, ipu in enumerate(dialogue.ipus) if ipu.speaker == user]
    next_starts_s = [ipu.start_s for _, ipu in own[1:]] + [math.inf]

    def hear_until(time_s: float) -> None:
        while coming and coming[0].time_s <= time_s + _ROUNDING_S:
            hypothesis = coming.popleft()
            transcript.push(hypothesis.text, hypothesis.time_s, hypothesis.final)

    last_index, last_end_s = -1, -math.inf
    for (index, ipu), next_start_s in zip(own, next_starts_s, strict=False):
        robot_ends_s = [each.end_s for each in dialogue.ipus[last_index + 1 : index]]
        from_s = first_word_s(ipu.start_s, spec.recognizer_lag_s, last_end_s, robot_ends_s)
        last_index, last_end_s = index, ipu.end_s
        hear_until(ipu.start_s)
        if robot_ends_s:
            transcript.robot_started()
        transcript.user_started()
        transcript.forget(from_s)
        views: list[tuple[float, Speech]] = []
        time_s = ipu.end_s + PAUSE_S
        while not views or time_s < min(next_start_s + _SOONEST_WORD_S, ipu.end_s + LATEST_WORD_S):
            hear_until(time_s)
            speech = Speech(True, ipu.start_s, ipu.end_s, transcript.words(from_s, math.inf))
            if not views or speech != views[-1][1]:
                views.append((time_s - ipu.end_s if views else PAUSE_S, speech))
            time_s = coming[0].time_s if coming else math.inf
        yield views


def _time_s(hypothesis: Hypothesis) -> float:
    return hypothesis.time_s
