"""The detector in a Pipecat pipeline. Only this module needs `pipecat-ai`, 1.15 or later.

strategy = TurnModelsStrategy()
LLMUserAggregatorParams(user_turn_strategies=UserTurnStrategies(start=[strategy.start], stop=[strategy]))
PipelineWorker(pipeline, observers=[strategy.observer])
"""

import asyncio
from typing import Any

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer, BaseTurnParams, EndOfTurnState
from pipecat.frames import frames
from pipecat.metrics.metrics import TurnMetricsData
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.turns.user_start import BaseUserTurnStartStrategy
from pipecat.turns.user_stop import BaseUserTurnStopStrategy

from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.live_call import LiveCall, Model

if not hasattr(BaseUserTurnStopStrategy, "report_user_turn_stopped"):
    raise ImportError("turn_models needs Pipecat 1.15 or later. Run `pip install --upgrade pipecat-ai`.")

_VAD_LAG_S = 1.0  # if Pipecat still hears speech this long after a turn end, the detector has missed some


class TurnModelsStrategy(BaseUserTurnStopStrategy):
    """Ends the user's turn when the detector does. `options` are those of `TurnDetector`.

    `start` is the matching start strategy, and `observer` tells both of the bot's words and of muting.
    """

    def __init__(
        self,
        model: Model = None,
        *,
        wait_for_transcript: bool = True,
        enable_interruptions: bool = True,
        enable_user_speaking_frames: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(enable_user_speaking_frames=enable_user_speaking_frames)
        self.wait_for_transcript = wait_for_transcript  # Pipecat clears it for a speech-to-speech model
        self._call = LiveCall(model, **options)
        self.start, self.observer = _StartStrategy(self._call, enable_interruptions), _Observer(self._call)
        self._clock: asyncio.Task | None = None
        self._turn_is_open = False  # Pipecat's turn, which another strategy may keep open after the detector's
        self._owes_end = False  # Pipecat has not been told that it is over
        self._end: TurnEvent | None = None  # which closed the detector's latest turn
        self._heard_s = 0.0  # when Pipecat last found speech by its own means
        self._vad_speaks = self._vad_was_cut = False

    @property
    def detector(self) -> TurnDetector:
        return self._call.detector

    @property
    def decision_scheduled(self) -> bool:
        """Lifts Pipecat's 5 s cap on a wait. The detector's clock runs even with no audio, so a decision is sure."""
        return self._owes_end

    async def setup(self, setup: Any) -> None:
        await super().setup(setup)
        self._call.set_sample_rate(setup.audio_in_sample_rate)
        self._clock = self.create_task(self._keep_time())

    async def cleanup(self) -> None:
        await super().cleanup()
        if self._clock:
            await self.cancel_task(self._clock)
        self._clock = None

    async def handle_user_turn_started(self) -> None:
        self._turn_is_open = True
        self._note_speech()

    async def handle_user_turn_stopped(self) -> None:
        self._turn_is_open, self._owes_end, self._end = False, False, None

    async def process_frame(self, frame: frames.Frame) -> None:
        call = self._call
        if isinstance(frame, frames.InputAudioRawFrame):
            call.push_audio(frame.audio, frame.sample_rate, frame.num_channels)
            await self._mend_vad()
        elif isinstance(frame, frames.TranscriptionFrame | frames.InterimTranscriptionFrame):
            call.push_text(frame.text, final=isinstance(frame, frames.TranscriptionFrame))
        elif isinstance(frame, frames.BotStartedSpeakingFrame):
            call.robot_started()
        elif isinstance(frame, frames.BotStoppedSpeakingFrame):
            call.robot_stopped()
        elif isinstance(frame, frames.VADUserStartedSpeakingFrame):
            self._vad_speaks = True
        elif isinstance(frame, frames.VADUserStoppedSpeakingFrame):
            self._vad_speaks = self._vad_was_cut = False
        elif isinstance(frame, frames.STTMetadataFrame):
            call.recognizer_lag_s = frame.ttfs_p99_latency
        elif isinstance(frame, frames.EndFrame | frames.CancelFrame):
            await self.cleanup()
            self.detector.close()
            return
        await self._decide()

    async def _keep_time(self) -> None:
        async for _ in self._call.silences(is_muted=lambda: self.observer.muted):
            self._vad_speaks, self._vad_was_cut = False, self._vad_speaks or self._vad_was_cut
            await self._decide()

    async def _mend_vad(self) -> None:
        """Muting also swallows the VAD's stop, and Pipecat ends no turn until it has seen one."""
        if self._vad_was_cut:
            self._vad_was_cut = False
            await self.broadcast_frame(frames.VADUserStoppedSpeakingFrame)

    async def _decide(self) -> None:
        for event in self._call.events():
            if event.event == "speech_start":
                self._owes_end, self._end = self._turn_is_open, None
            elif event.event in ("turn_end", "turn_dropped"):
                self._end = event
            await self.start.take_event(event, self._turn_is_open)
        if self._vad_speaks:
            self._note_speech()
        elif self._owes_end and self._is_over():
            end, self._end, self._owes_end = self._end, None, False
            if end and end.event == "turn_end":
                await self.push_frame(frames.MetricsFrame(data=[_metrics(self, end, self.detector)]))
            await self.report_user_turn_stopped()

    def _note_speech(self) -> None:
        """Pipecat has found speech by its own means."""
        self._owes_end, self._heard_s = self._turn_is_open, self.detector.time_s
        if self._end and self._heard_s > self._end.time_s + _VAD_LAG_S:
            self._end = None

    def _is_over(self) -> bool:
        if self._call.in_turn or self._call.in_overlap:
            return False
        if not self._end:
            return self.detector.time_s - self._heard_s >= _timer_s(self.detector)
        return not (self.wait_for_transcript and self._call.words_due_s(self._end))


class _StartStrategy(BaseUserTurnStartStrategy):
    """Starts a turn when the detector does, so a backchannel does not interrupt the bot, and a barge-in does."""

    def __init__(self, call: LiveCall, enable_interruptions: bool) -> None:
        super().__init__(enable_interruptions=enable_interruptions)
        self._call, self._interrupts, self._in_use = call, enable_interruptions, False

    async def setup(self, setup: Any) -> None:
        await super().setup(setup)
        self._in_use = True

    async def take_event(self, event: TurnEvent, turn_is_open: bool) -> None:
        if not self._in_use:
            return
        if turn_is_open:
            # The bot began during the user's turn, or the user goes on in a turn that Pipecat has kept open.
            if event.event == "barge_in" and self._interrupts:
                await self.broadcast_frame(frames.InterruptionFrame)
            return
        if event.event in ("overlap", "speech_start") and not self._call.has_final_since(event.boundary_s):
            await self.trigger_reset_aggregation()  # or an earlier "uh-huh" would begin this turn's text
        if event.event == "speech_start":
            await self.report_user_turn_started()


class _Observer(BaseObserver):
    """Sees what never reaches a strategy. The transport passes the bot's words on as it plays them."""

    def __init__(self, call: LiveCall) -> None:
        super().__init__()
        self._call, self.muted = call, False

    async def on_push_frame(self, data: FramePushed) -> None:
        if isinstance(data.frame, frames.TTSTextFrame) and isinstance(data.source, BaseOutputTransport):
            self._call.robot_says(data.frame.text)
        elif isinstance(data.frame, frames.InterruptionFrame):
            self._call.forget_early_words()
        elif isinstance(data.frame, frames.UserMuteStartedFrame | frames.UserMuteStoppedFrame):
            self.muted = isinstance(data.frame, frames.UserMuteStartedFrame)


class TurnModelsParams(BaseTurnParams):
    cut_in: float | None = None


class TurnModelsAnalyzer(BaseTurnAnalyzer):
    """For Pipecat's own stop strategy. It hears only audio, and answers COMPLETE when the model's wait runs out.

    Pipecat's VAD can only hold an answer back or, where it alone heard speech, have the run's timer end that turn.
    """

    def __init__(self, model: Model = None, *, sample_rate: int | None = None, **options: Any) -> None:
        super().__init__(sample_rate=sample_rate)
        self._call, self._params = LiveCall(model, **options), TurnModelsParams(cut_in=options.get("cut_in"))
        self.clear()

    @property
    def detector(self) -> TurnDetector:
        return self._call.detector

    @property
    def params(self) -> TurnModelsParams:
        return self._params

    @property
    def speech_triggered(self) -> bool:
        return self._call.in_turn

    def set_sample_rate(self, sample_rate: int) -> None:
        super().set_sample_rate(sample_rate)
        self._call.set_sample_rate(self.sample_rate)

    def clear(self) -> None:
        """Pipecat calls this after every turn, so the detector keeps the dialogue so far."""
        self._complete = False
        self._end: TurnEvent | None = None
        self._heard_s: float | None = None  # when Pipecat's VAD last heard speech

    def append_audio(self, buffer: bytes, is_speech: bool) -> EndOfTurnState:
        self._call.push_audio(buffer, self.sample_rate or self.detector.sample_rate)
        for event in self._call.events():
            if event.event in ("speech_start", "turn_end"):
                self._complete, self._end = False, event if event.event == "turn_end" else None

        now_s = self.detector.time_s
        if is_speech:
            self._complete, self._heard_s = False, now_s
            if self._end and now_s - self._end.time_s > _VAD_LAG_S:
                self._end = None
        timed_out = self._heard_s is not None and now_s - self._heard_s >= _timer_s(self.detector)
        if is_speech or self._complete or self._call.in_turn or not (self._end or timed_out):
            return EndOfTurnState.INCOMPLETE
        self._complete = True
        return EndOfTurnState.COMPLETE

    async def analyze_end_of_turn(self) -> tuple[EndOfTurnState, TurnMetricsData | None]:
        if not self._complete:
            return EndOfTurnState.INCOMPLETE, None
        return EndOfTurnState.COMPLETE, _metrics(self, self._end, self.detector) if self._end else None

    async def cleanup(self) -> None:
        self.detector.close()


def _timer_s(detector: TurnDetector) -> float:
    """The wait after speech that only Pipecat heard."""
    return detector.info.timer_wait_s or detector.info.policy.max_wait_s


def _metrics(source: object, end: TurnEvent, detector: TurnDetector) -> TurnMetricsData:
    return TurnMetricsData(
        processor=type(source).__name__,
        is_complete=True,
        probability=end.p_end or 0.0,
        e2e_processing_time_ms=1000 * (detector.time_s - end.boundary_s),
    )
