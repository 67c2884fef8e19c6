"""The live detector: samples, text and the robot's announcements in, events out."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from turn_models.runtime.audio.bandwidth import BandCheck
from turn_models.runtime.audio.robot_voice import RobotVoice
from turn_models.runtime.audio.samples import RATE_RANGE, RecentAudio, as_samples
from turn_models.runtime.audio.vad import END_LAG_S, FRAME_S, SILENCE, SPEECH, START_LAG_S, PauseSegmenter, Vad
from turn_models.runtime.conversation import Conversation
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import Kind, TurnEvent
from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.inputs.text import tokenize
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import PAUSE_S, TIMES_S, sigmoid

_MOST_VAD_LAG_S = 2.0
_MOST_SILENCE_S = 3600.0
_MOST_CHARACTERS = 100_000  # of a hypothesis; only its end is read
# A silence that has lasted this long is prepared for, a little in each frame, so that its pause costs nothing.
_CUT_WINDOW_S, _SCORE_S = PAUSE_S - 2 * FRAME_S, PAUSE_S - FRAME_S
_WORDLESS_IPUS = 3  # after this many with no text, the recognizer is taken to be absent
_IPUS_TO_WARN = 10
_log = logging.getLogger(__name__)


@dataclass
class _Pause:
    end_s: float
    forecast: np.ndarray | None = None  # None until the pause is confirmed
    wait_s: float = math.inf
    closed: bool = False  # to new words: the turn has ended, or other speech has been heard since


class TurnDetector:
    """Finds the ends of one user's turns. All time comes from the samples, so chunking and speed change nothing.

    model:       an exported file, or another detector's `model`, to share it.
    cut_in:      the share of the user's mid-turn pauses that may be cut in on. By default that of training.
    max_wait_s:  the longest that the user is kept waiting, if less than the model's own longest wait.
    own_vad:     the caller passes `speech` with each chunk, and Silero is not loaded.
    vad_lag_s:   how long after speech starts, and after it stops, the caller's VAD says so.
    expect_text: whether to load the tokenizer now, so that the first words do not wait for it.
    """

    def __init__(
        self,
        model: str | Path | bytes | StepModel,
        sample_rate: int = 16_000,
        *,
        cut_in: float | None = None,
        max_wait_s: float | None = None,
        own_vad: bool = False,
        vad_lag_s: tuple[float, float] = (0.0, 0.0),
        expect_text: bool = True,
    ) -> None:
        if not (isinstance(sample_rate, int | float | np.integer) and RATE_RANGE[0] <= sample_rate <= RATE_RANGE[1]):
            raise InputError(
                f"The sample rate is {sample_rate!r}. Give it in Hz, from {RATE_RANGE[0]} to {RATE_RANGE[1]}."
            )
        if np.shape(vad_lag_s) != (2,) or not all(0 <= lag_s <= _MOST_VAD_LAG_S for lag_s in vad_lag_s):
            raise InputError(f"vad_lag_s is {vad_lag_s}. Give two times, each from 0 to {_MOST_VAD_LAG_S:g} s.")
        self.model = model if isinstance(model, StepModel) else StepModel(model)
        self.info = replace(self.model.info, policy=self.model.info.policy.capped(max_wait_s))
        self.sample_rate = int(sample_rate)
        self.reads_text = bool(self.info.inputs.needs(WORDS))
        self._level = self.info.policy.level if cut_in is None else self.info.policy.level_for(cut_in)
        self._vad, self._vad_lag_s = None if own_vad else Vad(), vad_lag_s
        self._band = BandCheck(self.sample_rate, self.info.inputs.sample_rate if self.info.inputs.window_s else 0)
        self._warned_of_text = False
        if expect_text and self.reads_text:
            self._load_tokenizer()
        self.reset()

    def reset(self) -> None:
        """Forgets the dialogue, and starts the clock again. The cut-in target stays."""
        if self._vad:
            self._vad.reset()
        self._audio = RecentAudio(self.sample_rate, self.info.inputs.window_s + self._vad_lag_s[1] + 2 * PAUSE_S)
        self._segmenter, self._robot, self._conversation = PauseSegmenter(), RobotVoice(), Conversation(self.model)
        self._events: list[TurnEvent] = []
        self._frames, self._frame_end = 0, self._sample_at(FRAME_S)
        self._pause: _Pause | None = None  # after the user's latest IPU, from a little before it is confirmed
        self._by_user = False  # the latest IPU is known to be the user's, and not a backchannel or an echo
        self._in_turn = False  # a turn end is owed
        self._wordless_ipus = _WORDLESS_IPUS

    @property
    def time_s(self) -> float:
        return self._audio.count / self.sample_rate

    @property
    def hears_robot(self) -> bool:
        """Whether the robot's voice has been reaching the microphone."""
        return self._robot.echoes

    def push_audio(self, chunk: Any, speech: bool | float | None = None) -> list[TurnEvent]:
        """Takes the user's next samples: int16, floats from -1 to 1, or bytes of 16-bit PCM, of any length.

        With `own_vad`, `speech` is the truth or the probability of speech in this chunk.
        """
        samples = as_samples(chunk)
        if (speech is None) == (self._vad is None):
            raise InputError("Pass `speech` with every chunk if the detector has own_vad=True, and otherwise never.")
        if speech is not None:
            if not 0 <= speech <= 1:
                raise InputError(f"`speech` is {speech}. Give True, False or a probability.")
            self._take_own_vad(speech)
        audio, done = self._audio, 0
        while True:
            due = self._act()
            if done == len(samples):
                break
            size = min(len(samples) - done, min(self._frame_end, due) - audio.count)
            audio.append(samples[done : done + size])
            done += size
            if audio.count == self._frame_end:
                self._take_frame()
        events, self._events = self._events, []
        return events

    def push_silence(self, duration_s: float) -> list[TurnEvent]:
        """Lets time pass while no samples come, as when the microphone is muted."""
        if not 0 <= duration_s <= _MOST_SILENCE_S:
            raise InputError(f"A silence of {duration_s} s is out of range. Give 0 to {_MOST_SILENCE_S:g} s.")
        zeros = np.broadcast_to(np.float32(0), round(duration_s * self.sample_rate))
        seconds = np.split(zeros, range(self.sample_rate, len(zeros), self.sample_rate))
        return [event for second in seconds for event in self.push_audio(second, None if self._vad else False)]

    def finish(self) -> list[TurnEvent]:
        """The audio is over. Lets silence pass until a turn that is still open has ended."""
        self.robot_stopped()
        events = self.push_silence(0)
        while self._in_turn or self._segmenter.in_ipu:
            events += self.push_silence(FRAME_S)
        return events

    def push_text(self, text: str, final: bool = False) -> None:
        """Takes the recognizer's latest hypothesis for the current speech. Its events come with the next audio."""
        _check_text(text)
        if not self.reads_text:
            return
        self._load_tokenizer()
        self._conversation.order.transcript.push(text[-_MOST_CHARACTERS:], self.time_s, final)
        if text.strip():
            self._wordless_ipus = 0
        if self._pause and self._pause.forecast is not None and not self._pause.closed:
            self._judge(self._pause, "revised")

    def robot_started(self, text: str = "") -> None:
        """The robot's voice starts to play now, and says `text`."""
        _check_text(text)
        if text and self.reads_text:
            self._load_tokenizer()
        self._robot.start(self.time_s)
        self._conversation.order.robot_started(text, self.time_s)

    def robot_stopped(self) -> None:
        """The robot's voice has stopped playing."""
        if self._robot.speaking:
            self._robot.stop(self.time_s)
            self._conversation.order.robot_stopped(self.time_s)

    def set_cut_in(self, cut_in: float) -> None:
        """Changes the target, from the current pause on. A lower one waits longer."""
        self._level = self.info.policy.level_for(cut_in)
        if self._pause and self._pause.forecast is not None:
            self._pause.wait_s = self._wait_s(self._pause.forecast, self._pause.end_s)

    def _take_frame(self) -> None:
        now_s, segmenter = self.time_s, self._segmenter
        self._frames += 1
        self._frame_end = self._sample_at((self._frames + 1) * FRAME_S)
        covered = self._robot.covers(now_s)
        if self._vad or covered:
            frame = self._audio.frame()
        if self._vad:
            self._segment(self._vad(frame), now_s)
        if covered:
            user_speaks = segmenter.in_ipu and self._by_user and self._in_turn
            self._robot.hear(segmenter.speaking, float(frame.dot(frame)), now_s, user_speaks)
            if self._robot.has_turn(now_s):
                self._in_turn = False
        elif segmenter.speaking and not (self._by_user and self._in_turn):
            self._user_speaks()

        if segmenter.in_ipu and not segmenter.speaking and self._by_user:
            if self._pause and now_s - segmenter.end_s >= _SCORE_S:
                self._conversation.forecast(now_s)
            elif not self._pause and now_s - segmenter.end_s >= _CUT_WINDOW_S:
                self._open_pause()
        else:
            self._conversation.catch_up(now_s)

    def _take_own_vad(self, speech: float) -> None:
        # The segmenter takes Silero's lags off the time that it is given.
        if not self._segmenter.speaking and speech >= SPEECH:
            self._segment(speech, self.time_s - self._vad_lag_s[0] + START_LAG_S)
        elif self._segmenter.speaking and speech < SILENCE:
            self._segment(speech, self.time_s - self._vad_lag_s[1] + END_LAG_S)

    def _segment(self, speech: float, time_s: float) -> None:
        if not (boundary := self._segmenter.push(speech, time_s)):
            return
        if boundary.kind == "start":
            self._by_user = False
            if self._robot.covers(self.time_s):
                self._tell("overlap", boundary.time_s)
                if self._pause:
                    self._pause.closed = True
            else:
                self._user_speaks()
        elif boundary.kind == "resume" and self._by_user:
            self._pause = None
        elif boundary.kind == "pause" and self._by_user:
            self._judge(self._pause or self._open_pause(), "pause")
        elif boundary.kind == "pause" and not self._robot.echoes:
            # A backchannel ends no turn, but the model was trained to know of it.
            self._conversation.user_started(self._segmenter.start_s)
            self._conversation.user_stopped(boundary.time_s)

    def _user_speaks(self) -> None:
        """The speech that is being heard cannot be the robot's."""
        start_s = self._segmenter.start_s
        if not self._by_user:
            start_s = max(start_s, self._robot.end_s) if self._robot.echoes else start_s
            self._conversation.user_started(start_s)
            self._wordless_ipus += 1
        self._tell("speech_resumed" if self._in_turn else "speech_start", start_s)
        self._by_user, self._in_turn, self._pause = True, True, None

    def _open_pause(self) -> _Pause:
        spec, end_s = self.info.inputs, self._segmenter.end_s
        window = None
        if spec.window_samples:
            window = self._audio.window(min(end_s, self.time_s), spec.window_samples, spec.sample_rate)
            self._band.hear(window)
        self._conversation.user_stopped(end_s, window)
        self._pause = _Pause(end_s)
        return self._pause

    def _judge(self, pause: _Pause, kind: Kind) -> None:
        forecast = self._conversation.forecast(self.time_s)
        if pause.forecast is None or (forecast != pause.forecast).any():
            pause.forecast, pause.wait_s = forecast, self._wait_s(forecast, pause.end_s)
            self._tell(kind, pause.end_s, pause)

    def _wait_s(self, forecast: np.ndarray, end_s: float) -> float:
        policy = self.info.policy
        if self.reads_text and self._wordless_ipus >= _WORDLESS_IPUS and not self.info.inputs.carries_state:
            # The papers' models never learned to do without words, so the timer of the same run stands in.
            timer_s = self.info.timer_wait_s or policy.max_wait_s
            forecast = np.array([policy.level - np.interp(timer_s, TIMES_S, policy.drift)])
        if self.reads_text and self._wordless_ipus >= _IPUS_TO_WARN:
            self.warn_of_no_text()
        return max(float(policy.crossing(forecast, self.time_s - end_s, self._level)), self.time_s - end_s)

    def warn_of_no_text(self) -> None:
        """Logs, once, what a model that reads words does without them."""
        if self.reads_text and not self._warned_of_text:
            result = "it goes by the rest" if self.info.inputs.carries_state else "a timer stands in for it"
            _log.warning("This model reads words but gets none, so %s. Give it a recognizer's text.", result)
        self._warned_of_text = True

    def _act(self) -> int:
        """Does what has fallen due between frames, and gives the sample at which something next will."""
        segmenter = self._segmenter
        if segmenter.in_ipu and not segmenter.speaking and not self._vad:
            if (due := self._sample_at(segmenter.end_s + PAUSE_S)) > self._audio.count:
                return due
            self._segment(0.0, self.time_s + 1 / self.sample_rate)
        pause = self._pause
        if self._in_turn and pause and not segmenter.in_ipu and not self._robot.speaking:
            if (due := self._sample_at(pause.end_s + pause.wait_s)) > self._audio.count:
                return due
            self._in_turn, pause.closed, pause.wait_s = False, True, self.time_s - pause.end_s
            self._tell("turn_end", pause.end_s, pause)
        return self._frame_end

    def _tell(self, kind: Kind, boundary_s: float, pause: _Pause | None = None) -> None:
        if pause is None or pause.forecast is None:
            self._events.append(TurnEvent(kind, self.time_s, boundary_s))
            return
        p_end = float(sigmoid(np.interp(self.time_s - boundary_s, TIMES_S[: len(pause.forecast)], pause.forecast)))
        self._events.append(TurnEvent(kind, self.time_s, boundary_s, p_end, pause.wait_s, pause.forecast))

    def _sample_at(self, time_s: float) -> int:
        return round(time_s * self.sample_rate)

    def _load_tokenizer(self) -> None:
        try:
            tokenize("a", self.info.inputs.language)
        except ModuleNotFoundError as error:
            raise InputError(f"This model's words need {error.name}. Run `pip install nagisa`.") from None


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"The text is of type {type(text).__name__}. Give a str.")
