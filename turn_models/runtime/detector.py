"""The live detector: samples, text and the robot's announcements in, events out."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from turn_models.runtime.audio.bandwidth import BandCheck
from turn_models.runtime.audio.hearing import Hearing
from turn_models.runtime.audio.samples import RATE_RANGE, as_samples
from turn_models.runtime.audio.vad import FRAME_S
from turn_models.runtime.conversation import Conversation
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.inputs.timing import Speech, Word
from turn_models.runtime.io.recorder import Recorder
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.ready_made import open_model
from turn_models.runtime.turns import TurnRules, Turns
from turn_models.runtime.waits import Waits

_MOST_VAD_LAG_S = 2.0
_MOST_SILENCE_S = 3600.0
_MOST_CHARACTERS = 100_000  # of a hypothesis; only its end is read


class TurnDetector:
    """Finds the ends of one user's turns. All time comes from the samples, so chunking and speed change nothing.

    model:         an exported file, or another detector's `model`, to share it. Without it a ready-made one is used.
    language:      of the ready-made model: English by default. Any but English and Japanese goes by sound and timing.
    cut_in:        the share of the user's mid-turn pauses that may be cut in on. By default that of training.
    max_wait_s:    the longest that the user is kept waiting, if less than the model's own longest wait.
    max_turn_s:    a turn ends after this long, even if the user is still speaking.
    likely_lead_s: how long before `turn_end` to give `likely_end`, where the wait is long enough.
    adapt:         whether to keep the cut-in rate by making the waits longer or shorter.
    learned:       the `learned` of an earlier detector in the same place, to start from.
    record:        a folder in which to save the conversation as a corpus.
    echo:          False if the microphone cannot hear the robot. By default the detector finds that out.
    own_vad:       the caller passes `speech` with each chunk, and Silero is not loaded.
    vad_lag_s:     how long after speech starts, and after it stops, the caller's VAD says so.
    expect_text:   whether to load a paper model's tokenizer now, so that the first words do not wait for it.
    """

    def __init__(
        self,
        model: str | Path | bytes | StepModel | None = None,
        sample_rate: int = 16_000,
        *,
        language: str | None = None,
        cut_in: float | None = None,
        max_wait_s: float | None = None,
        max_turn_s: float = 120.0,
        likely_lead_s: float = 0.5,
        adapt: bool = True,
        learned: Mapping[str, float] | None = None,
        record: str | Path | None = None,
        echo: bool = True,
        own_vad: bool = False,
        vad_lag_s: tuple[float, float] = (0.0, 0.0),
        expect_text: bool = True,
    ) -> None:
        _check_range("The sample rate", sample_rate, *RATE_RANGE, "Hz")
        _check_range("max_turn_s", max_turn_s, 1, math.inf, "seconds")
        _check_range("likely_lead_s", likely_lead_s, 0, math.inf, "seconds")
        if np.shape(vad_lag_s) != (2,) or not all(0 <= lag_s <= _MOST_VAD_LAG_S for lag_s in vad_lag_s):
            raise InputError(f"vad_lag_s is {vad_lag_s}. Give two times, each from 0 to {_MOST_VAD_LAG_S:g} s.")
        self.model = open_model(model, language)
        self.info = replace(self.model.info, policy=self.model.info.policy.capped(max_wait_s))
        self.sample_rate = int(sample_rate)
        self.reads_text = bool(self.info.inputs.needs(WORDS))
        self._waits, self._rules = Waits(self.info, adapt, learned), TurnRules(max_turn_s, likely_lead_s)
        if cut_in is not None:
            self._waits.set_cut_in(cut_in)
        self._vad_lag_s = (vad_lag_s[0], vad_lag_s[1]) if own_vad else None
        self._band = BandCheck(self.sample_rate, self.info.inputs.sample_rate if self.info.inputs.window_s else 0)
        self._record, self._echo = record, echo
        self._recorder: Recorder | None = None
        if expect_text:
            self._load_tokenizer()
        self.reset()

    def reset(self) -> None:
        """Forgets the dialogue, and starts the clock again. The cut-in target and what was `learned` stay."""
        self.close()
        spec = self.info.inputs
        self._hearing = Hearing(self.sample_rate, spec.window_s, self._vad_lag_s, self._echo)
        self._turns = Turns(Conversation(self.model), spec, self._hearing, self._waits, self._rules, self._window)
        self._waits.patience.new_dialogue()
        self._frames, self._frame_end = 0, round(FRAME_S * self.sample_rate)
        self._recorder = None if self._record is None else Recorder(self._record, self.sample_rate)

    def close(self) -> None:
        """Ends the recording, if there is one."""
        if self._recorder:
            self._recorder.close(self.time_s)
        self._recorder = None

    @property
    def time_s(self) -> float:
        return self._hearing.audio.count / self.sample_rate

    @property
    def hears_robot(self) -> bool:
        """Whether the robot's voice has been reaching the microphone."""
        return self._hearing.robot.echoes

    @property
    def learned(self) -> dict[str, float]:
        """What it knows of the pauses in this place. It can be saved as JSON."""
        return self._waits.patience.learned

    def push_audio(self, chunk: Any, speech: bool | float | None = None) -> list[TurnEvent]:
        """Takes the user's next samples: int16, floats from -1 to 1, or bytes of 16-bit PCM, of any length.

        With `own_vad`, `speech` is the truth or the probability of speech in this chunk.
        """
        samples, hearing, turns = as_samples(chunk), self._hearing, self._turns
        if (speech is None) != (self._vad_lag_s is None):
            raise InputError("Pass `speech` with every chunk if the detector has own_vad=True, and otherwise never.")
        if speech is not None:
            if not 0 <= speech <= 1:
                raise InputError(f"`speech` is {speech}. Give True, False or a probability.")
            turns.take_boundary(hearing.take_told(speech, self.time_s), self.time_s)
        audio, done = hearing.audio, 0
        while True:
            stop = self._act()
            if done == len(samples):
                break
            size = min(len(samples) - done, stop - audio.count)
            audio.append(samples[done : done + size])
            done += size
            if audio.count == self._frame_end:
                self._frames += 1
                self._frame_end, now_s = round((self._frames + 1) * FRAME_S * self.sample_rate), self.time_s
                turns.take_boundary(hearing.take_frame(now_s), now_s)
                turns.take_frame(now_s)
        events, ipus, turns.events, turns.ipus = turns.events, turns.ipus, [], []
        if self._recorder:
            self._recorder.take_audio(samples)
            if not hearing.robot.speaking:
                self._recorder.robot_stopped(hearing.robot.end_s)
            self._recorder.take_turns(ipus, events, self.time_s, turns.is_idle and not hearing.robot.speaking)
        return events

    def push_silence(self, duration_s: float) -> list[TurnEvent]:
        """Lets time pass while no samples come, as when the microphone is muted."""
        if not 0 <= duration_s <= _MOST_SILENCE_S:
            raise InputError(f"A silence of {duration_s} s is out of range. Give 0 to {_MOST_SILENCE_S:g} s.")
        zeros = np.broadcast_to(np.float32(0), round(duration_s * self.sample_rate))
        seconds = np.split(zeros, range(self.sample_rate, len(zeros), self.sample_rate))
        return [event for second in seconds for event in self.push_audio(second, False if self._vad_lag_s else None)]

    def finish(self) -> list[TurnEvent]:
        """The audio is over. Lets silence pass until a turn that is still open has ended, and ends any recording."""
        self.robot_stopped()
        events = self.push_silence(0)
        while not self._turns.is_idle:
            events += self.push_silence(FRAME_S)
        self.close()
        return events

    def push_text(self, text: str, final: bool = False) -> None:
        """Takes the recognizer's latest hypothesis for the current speech. Its events come with the next audio."""
        self._check_text(text)
        self._turns.take_text(text[-_MOST_CHARACTERS:], final, self.time_s)
        if self._recorder:
            self._recorder.take_text(text[-_MOST_CHARACTERS:], final, self.time_s)

    def robot_started(self, text: str = "") -> None:
        """The robot's voice starts to play now, and says `text`."""
        self._check_text(text)
        self._turns.robot_started(text, self.time_s)
        if self._recorder:
            self._recorder.robot_started(text, self.time_s)

    def robot_stopped(self) -> None:
        """The robot's voice has stopped playing."""
        self._turns.robot_stopped(self.time_s)
        if self._recorder:
            self._recorder.robot_stopped(self.time_s)

    def set_cut_in(self, cut_in: float) -> None:
        """Changes the target, from the current pause on. A lower one waits longer."""
        self._waits.set_cut_in(cut_in)
        self._turns.rethink(self.time_s)

    def warn_of_no_text(self) -> None:
        """Logs, once, what a model that reads words does without them."""
        self._waits.warn_of_no_text()

    def _act(self) -> int:
        """Does what has fallen due, and gives the next sample at which something may: a deadline, or a frame's end."""
        hearing, turns, count = self._hearing, self._turns, self._hearing.audio.count
        now_s = count / self.sample_rate
        while True:
            pause_due_s, turn_due_s = hearing.pause_due_s, turns.due_s
            due = round(min(min(pause_due_s, turn_due_s) * self.sample_rate, self._frame_end))
            if due > count:
                return due
            if pause_due_s <= turn_due_s:
                turns.take_boundary(hearing.segmenter.finish(now_s), now_s)
            else:
                turns.act(now_s)

    def _window(self, end_s: float) -> np.ndarray | None:
        spec = self.info.inputs
        if not spec.window_samples:
            return None
        window = self._hearing.audio.window(min(end_s, self.time_s), spec.window_samples, spec.sample_rate)
        self._band.hear(window)
        return window

    def _check_text(self, text: object) -> None:
        if not isinstance(text, str):
            raise InputError(f"The text is of type {type(text).__name__}. Give a str.")
        if text:
            self._load_tokenizer()

    def _load_tokenizer(self) -> None:
        try:
            if self.info.inputs.vocabulary_words:
                self.info.inputs.tokens(Speech(True, 0, 1, (Word("a", 0),)))
        except ModuleNotFoundError as error:
            raise InputError(f"This model's words need {error.name}. Run `pip install nagisa`.") from None


def _check_range(name: str, value: Any, low: float, high: float, unit: str) -> None:
    if not (isinstance(value, int | float | np.number) and low <= value <= high):
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} is {value!r}. Give it in {unit}, {limits}.")
