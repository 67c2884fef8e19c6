"""Who has the turn in one dialogue. It turns IPUs, words and the robot's speech into events."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turn_models.runtime.audio.hearing import Hearing
from turn_models.runtime.audio.robot_voice import speaking_s
from turn_models.runtime.audio.vad import FRAME_S, Boundary
from turn_models.runtime.conversation import Conversation
from turn_models.runtime.events import Kind, TurnEvent
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.transcript import LATEST_WORD_S
from turn_models.runtime.overlaps import SILENCE_S, Overlap
from turn_models.runtime.patience import is_seen
from turn_models.runtime.policy import PAUSE_S, TIMES_S, sigmoid
from turn_models.runtime.recognizer import Recognizer
from turn_models.runtime.replies import takes_turn
from turn_models.runtime.waits import Waits

_AUDIO_SLACK_S = 0.15  # text may run this far ahead of its audio


@dataclass(frozen=True)
class TurnRules:
    max_turn_s: float
    likely_lead_s: float


@dataclass
class _Pause:
    end_s: float
    forecast: np.ndarray | None = None  # None outside a turn
    place_wait_s: float = math.inf  # before any more time for this speaker
    wait_s: float = math.inf
    foretold: bool = False


@dataclass
class _Turn:
    start_s: float
    is_speech: bool = False
    barged_s: float = -math.inf  # when the user last took it from the robot
    cut: _Pause | None = None  # the pause before it, if that was cut in on, until this is told


class Turns:
    """`listen` gives the model's window up to a time. Each method takes the time at which it is called."""

    def __init__(
        self,
        conversation: Conversation,
        spec: InputSpec,
        hearing: Hearing,
        waits: Waits,
        rules: TurnRules,
        listen: Callable[[float], np.ndarray | None],
    ) -> None:
        self._conversation, self._spec, self._hearing, self._robot = conversation, spec, hearing, hearing.robot
        self._waits, self._rules, self._listen, self._recognizer = waits, rules, listen, Recognizer(hearing)
        self.events: list[TurnEvent] = []
        self.ipus: list[tuple[float, float]] = []  # like the events, for the detector to take away
        self._turn: _Turn | None = None
        self._pause: _Pause | None = None  # after the latest IPU
        self._overlap: Overlap | None = None  # not yet settled
        self._passed: Overlap | None = None  # the latest IPU, if it was taken for a backchannel
        self._ended: _Pause | None = None  # that of the last turn end, while it may still prove a cut-in
        self._unheard: tuple[str, float] | None = None  # final text that no speech accounts for, and when it came

    @property
    def is_idle(self) -> bool:
        return not (self._turn or self._overlap or self._unheard or self._hearing.segmenter.in_ipu)

    def take_boundary(self, boundary: Boundary | None, now_s: float) -> None:
        if boundary and boundary.kind == "start":
            self._ipu_started(boundary.time_s, now_s)
        elif boundary and boundary.kind == "pause":
            self._recognizer.heard_ipu(self._hearing.segmenter.start_s, boundary.time_s)
            self._ipu_stopped(boundary.time_s, self._listen(boundary.time_s), now_s)

    def take_frame(self, now_s: float) -> None:
        if self._unheard and now_s >= self._unheard[1] + _AUDIO_SLACK_S:
            self._imagine_speech(*self._unheard, now_s)
        if self._robot.speaking:
            self._watch_robot(now_s)
        if self._overlap:
            self._settle(self._overlap, now_s)
        if self._turn and self._hearing.segmenter.in_ipu and self._hearing.is_speech:
            self._confirm(self._turn, now_s)
        self._conversation.catch_up(now_s)

    def take_text(self, text: str, final: bool, now_s: float) -> None:
        if not self._recognizer.is_news(text, final, now_s):
            return
        accounted_for = not final or self._recognizer.take_final(text, now_s)
        if not (accounted_for or self._overlap):
            self._unheard = (f"{self._unheard[0]} {text}", self._unheard[1]) if self._unheard else (text, now_s)
        self._conversation.order.transcript.push(text, now_s, final)
        if self._passed and self._was_more(self._passed, final, now_s):
            self._open_overlap(self._passed.start_s, now_s)
        if self._overlap:
            self._settle(self._overlap, now_s)
        elif self._turn and not self._unheard:
            if self._words(self._turn.start_s):
                self._confirm(self._turn, now_s)
            self._judge("revised", now_s)

    def robot_started(self, text: str, now_s: float) -> None:
        self._robot.start(text, now_s)
        self._conversation.order.robot_started(text, now_s)

    def robot_stopped(self, now_s: float) -> None:
        if self._robot.speaking:
            self._robot.stop(now_s)
            self._conversation.order.robot_stopped(now_s)
            if self._overlap:
                self._settle(self._overlap, now_s)

    def rethink(self, now_s: float) -> None:
        """The policy has changed."""
        if self._turn and (pause := self._pause) and pause.forecast is not None:
            pause.place_wait_s, pause.wait_s = self._waits.waits_s(
                pause.forecast, now_s - pause.end_s, self._recognizer
            )

    @property
    def due_s(self) -> float:
        """When `act` must next be called."""
        turn, pause = self._turn, self._pause
        if not turn:
            return math.inf
        due_s = turn.start_s + self._rules.max_turn_s
        if not pause or self._overlap or self._unheard:
            return due_s
        lead_s = self._rules.likely_lead_s if turn.is_speech and not pause.foretold else 0
        return min(due_s, max(pause.end_s + pause.wait_s - lead_s, self._robot.covers_until_s))

    def act(self, now_s: float) -> None:
        assert self._turn
        too_long = now_s + FRAME_S >= self._turn.start_s + self._rules.max_turn_s
        if too_long:
            self.take_boundary(self._hearing.segmenter.finish(now_s), now_s)
        pause = self._pause
        assert pause
        if not self._turn.is_speech:
            self._recognizer.speech_end_s = -math.inf  # should words come after all, they make a turn
            self._drop(now_s)
        elif not pause.foretold:
            pause.foretold = True
            self._tell("likely_end", now_s, pause.end_s, pause)
        else:
            self._turn, pause.wait_s = None, now_s - pause.end_s
            self._tell("turn_end", now_s, pause.end_s, pause)
            self._ended = None if too_long else pause

    def _ipu_started(self, start_s: float, now_s: float) -> None:
        self._conversation.user_started(start_s)
        self._recognizer.wordless_ipus += 1
        pause, ended = self._pause, self._ended
        self._pause = self._passed = self._unheard = None
        if ended and (
            not is_seen(start_s - ended.end_s, ended.wait_s) or ended.end_s + ended.wait_s < self._robot.end_s
        ):
            self._ended = None
        if self._robot.speaking and not self._overlap and not self._has_barged():
            self._open_overlap(start_s, now_s)
        if self._turn:
            self._tell("speech_resumed", now_s, start_s)
            if pause and self._turn.is_speech and not self._robot.speaking:
                self._waits.saw_hold(start_s - pause.end_s, pause.place_wait_s)
        elif not self._overlap:
            self._open_turn(start_s, now_s)

    def _ipu_stopped(self, end_s: float, window: np.ndarray | None, now_s: float) -> None:
        start_s = self._conversation.order.ipu.start_s
        self._conversation.user_stopped(end_s, window)
        self.ipus.append((start_s, end_s))
        self._pause = _Pause(end_s)
        if self._overlap:
            self._overlap.earlier_s += end_s - max(start_s, self._overlap.start_s)
        if self._turn and self._hearing.is_speech:
            self._confirm(self._turn, now_s)
        self._judge("pause", now_s)

    def _imagine_speech(self, text: str, arrival_s: float, now_s: float) -> None:
        """For words whose sound the VAD missed."""
        earliest_s = max(self._conversation.order.ipu.end_s, 0)
        end_s = max(arrival_s - max(self._spec.recognizer_lag_s, PAUSE_S), earliest_s + FRAME_S)
        start_s = max(end_s - PAUSE_S - speaking_s(text), earliest_s)
        self._ipu_started(start_s, now_s)
        self._conversation.order.claim_words(arrival_s)
        self._recognizer.wordless_ipus = 0
        self._ipu_stopped(end_s, None, now_s)
        if self._turn:
            self._confirm(self._turn, now_s)

    def _watch_robot(self, now_s: float) -> None:
        if text := self._recognizer.mistaken_for_echo(now_s):
            self.take_text(text, True, now_s)
        robot, pause, barged = self._robot, self._pause, self._has_barged()
        kept_waiting = barged and pause and now_s > max(pause.end_s + self._waits.policy.max_wait_s, robot.said_by_s)
        if robot.must_have_stopped(now_s) or (kept_waiting and not robot.echoes):
            self.robot_stopped(now_s)
        elif self._turn and robot.has_turn(now_s) and not barged and not self._overlap:
            if self._hearing.segmenter.speaking:
                self._open_overlap(robot.start_s, now_s)
            elif pause:
                self._drop(now_s)

    def _open_overlap(self, start_s: float, now_s: float) -> None:
        lag_s = max(self._spec.recognizer_lag_s, PAUSE_S) if self._recognizer.is_present else None
        self._overlap = Overlap(start_s, self._spec.language, lag_s, self._robot.text, start_s - self._robot.start_s)
        self._passed = None
        self._tell("overlap", now_s, start_s)

    def _settle(self, overlap: Overlap, now_s: float) -> None:
        segmenter, pause = self._hearing.segmenter, self._pause
        heard_until_s = now_s if segmenter.speaking else segmenter.end_s
        verdict = overlap.verdict(
            self._words(overlap.start_s),
            ongoing_s=0 if pause else heard_until_s - max(segmenter.start_s, overlap.start_s),
            silent_s=now_s - pause.end_s if pause else 0,
            is_speech=self._hearing.is_speech,
            robot_speaks=self._robot.speaking,
        )
        if not verdict:
            return
        self._overlap = None
        self._tell(verdict, now_s, overlap.start_s)
        if verdict == "backchannel":
            self._passed = overlap
            return
        turn = self._turn or self._open_turn(overlap.start_s, now_s)
        turn.barged_s = now_s
        self._confirm(turn, now_s)
        if self._pause and self._pause.forecast is None:
            self._judge("pause", now_s)

    def _was_more(self, passed: Overlap, final: bool, now_s: float) -> bool:
        """Whether late words show that a backchannel was none."""
        words, robot = self._words(passed.start_s), self._robot
        if not (words and self._pause and now_s < self._pause.end_s + LATEST_WORD_S) or self._unheard:
            return False
        came_last = not robot.speaking and robot.end_s < self._pause.end_s + SILENCE_S
        return came_last or passed.answers(words) or takes_turn(words, self._spec.language, final)

    def _has_barged(self) -> bool:
        return bool(self._turn and self._turn.barged_s >= self._robot.start_s)

    def _open_turn(self, start_s: float, now_s: float) -> _Turn:
        self._turn, self._ended = _Turn(start_s, cut=self._ended), None
        self._pause = self._pause and _Pause(self._pause.end_s)  # what an earlier turn made of it no longer holds
        self._tell("speech_start", now_s, start_s)
        return self._turn

    def _confirm(self, turn: _Turn, now_s: float) -> None:
        """The turn is known to hold speech."""
        turn.is_speech = True
        if cut := turn.cut:
            self._tell("cut_in", now_s, turn.start_s)
            self._waits.saw_hold(turn.start_s - cut.end_s, cut.place_wait_s, cut.wait_s)
            turn.cut = None

    def _drop(self, now_s: float) -> None:
        assert self._turn
        self._tell("turn_dropped", now_s, self._turn.start_s)
        self._turn = None

    def _judge(self, kind: Kind, now_s: float) -> None:
        if not (self._turn and (pause := self._pause)):
            return
        forecast = self._conversation.forecast(now_s)
        if pause.forecast is None or (forecast != pause.forecast).any():
            pause.forecast = forecast
            self.rethink(now_s)
            self._tell(kind, now_s, pause.end_s, pause)

    def _words(self, from_s: float) -> str:
        return " ".join(word.text for word in self._conversation.order.transcript.words(from_s, math.inf))

    def _tell(self, kind: Kind, now_s: float, boundary_s: float, pause: _Pause | None = None) -> None:
        if pause is None or pause.forecast is None:
            self.events.append(TurnEvent(kind, now_s, boundary_s))
            return
        p_end = float(sigmoid(np.interp(now_s - boundary_s, TIMES_S[: len(pause.forecast)], pause.forecast)))
        self.events.append(TurnEvent(kind, now_s, boundary_s, p_end, pause.wait_s, pause.forecast))
