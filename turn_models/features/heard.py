"""A dialogue as a robot would have lived it, facing one of its speakers."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, replace
from enum import Enum

from turn_models.corpus.dialogue import Hypothesis, Ipu, LabelledDialogue, Pause
from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.inputs.order import SpeechOrder
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.timing import Speech, Word
from turn_models.runtime.inputs.transcript import LATEST_WORD_S
from turn_models.runtime.policy import PAUSE_S

_ROUNDING_S = 1e-6
_LATER_S = 0.3  # than usual, when words are late
_SOONEST_WORD_S = 0.1  # no recognizer has a word sooner than this after speech starts


class Condition(Enum):
    """What the robot knows. Training mixes these, so that one file serves them all."""

    NORMAL = "normal"
    LATE_WORDS = "late words"
    NO_RECOGNIZER = "no recognizer"
    SILENT_ROBOT = "robot not announced"
    NEITHER = "without either"
    NO_WORDS = "no words"  # not even the robot's

    @property
    def has_words(self) -> bool:
        return self not in (Condition.NO_RECOGNIZER, Condition.NEITHER, Condition.NO_WORDS)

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
    """Tells the robot's own `SpeechOrder` what happened, and notes its steps."""
    pauses = {pause.index: pause for pause in dialogue.pauses}
    reads = bool(spec.needs(WORDS)) and dialogue.has_text and condition is not Condition.NO_WORDS
    lag_s = spec.recognizer_lag_s + (_LATER_S if condition is Condition.LATE_WORDS else 0)
    order = SpeechOrder(spec)
    coming = deque(each for each in dialogue.hypotheses if each.speaker == user and reads and condition.has_words)
    next_starts_s = deque([*(ipu.start_s for ipu in dialogue.ipus if ipu.speaker == user), math.inf])

    heard: list[Heard] = []
    for index, ipu in enumerate(dialogue.ipus):
        _hear_until(ipu.start_s, coming, order)
        if ipu.speaker != user:
            if condition.has_robot:
                order.robot_started(ipu.text if reads else "", ipu.start_s)
                order.robot_stopped(ipu.end_s)
            continue
        next_starts_s.popleft()
        earlier = order.ipu
        *robot, own = order.user_started(ipu.start_s)
        own.end_s = ipu.end_s
        if heard and dialogue.hypotheses and condition is not Condition.LATE_WORDS:
            # Words that come just as this IPU starts still belong to the last one, as they will on the robot.
            _hear_until(until_s := min(own.words_from_s, ipu.end_s + PAUSE_S), coming, order)
            last, speech = heard[-1], order.speech(earlier)
            if speech != last.speech:
                from_s = max(until_s - earlier.end_s, last.views[-1][0] + _ROUNDING_S)
                heard[-1] = replace(last, speech=speech, views=(*last.views, (from_s, speech)))
        heard += [Heard(order.speech(stretch), dialogue.ipus[index - 1]) for stretch in robot]
        if reads and condition.has_words and not dialogue.hypotheses:
            views = _transcribed(ipu, lag_s)
        else:
            views = _recognized(order, coming, next_starts_s[0])
        views = views[:1] if condition is Condition.LATE_WORDS else views
        heard.append(Heard(views[-1][1], ipu, pauses.get(index), tuple(views)))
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


def _recognized(order: SpeechOrder, coming: deque[Hypothesis], next_start_s: float) -> list[tuple[float, Speech]]:
    """The latest IPU after each hypothesis, up to the first that could be about the next IPU."""
    ipu = order.ipu
    order.transcript.forget(ipu.words_from_s)
    views: list[tuple[float, Speech]] = []
    time_s = ipu.end_s + PAUSE_S
    while not views or time_s < min(next_start_s + _SOONEST_WORD_S, ipu.end_s + LATEST_WORD_S):
        _hear_until(time_s, coming, order)
        speech = order.speech(ipu)
        if not views or speech != views[-1][1]:
            views.append((time_s - ipu.end_s if views else PAUSE_S, speech))
        time_s = coming[0].time_s if coming else math.inf
    return views


def _hear_until(time_s: float, coming: deque[Hypothesis], order: SpeechOrder) -> None:
    while coming and coming[0].time_s <= time_s + _ROUNDING_S:
        hypothesis = coming.popleft()
        order.transcript.push(hypothesis.text, hypothesis.time_s, hypothesis.final)
