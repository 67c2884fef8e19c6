"""The detector in a Pipecat pipeline. Only this module needs `pipecat-ai`.

strategy = TurnModelsStrategy("model.tflite")
LLMUserAggregatorParams(vad_analyzer=..., user_turn_strategies=UserTurnStrategies(stop=[strategy]))
PipelineWorker(pipeline, observers=[strategy.observer])
"""

from pathlib import Path
from typing import Any

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer, BaseTurnParams, EndOfTurnState
from pipecat.frames.frames import (
    BotStartedSpeakingFrame,
    BotStoppedSpeakingFrame,
    Frame,
    InterimTranscriptionFrame,
    TranscriptionFrame,
    TTSTextFrame,
)
from pipecat.metrics.metrics import TurnMetricsData
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy

from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.model_file import StepModel

_VAD_LAG_S = 1.0  # if Pipecat's VAD still hears speech this long after a turn end, the detector has missed some


class TurnModelsParams(BaseTurnParams):
    cut_in: float | None = None


class TurnModelsAnalyzer(BaseTurnAnalyzer):
    """Answers COMPLETE on the audio frame at which the model's wait runs out.

    The detector finds pauses with its own VAD, as in training. Pipecat's VAD can only hold an answer back or,
    where it alone heard speech, have the run's timer end that turn.
    """

    def __init__(
        self, model: str | Path | StepModel, *, cut_in: float | None = None, sample_rate: int | None = None
    ) -> None:
        super().__init__(sample_rate=sample_rate)
        self._params = TurnModelsParams(cut_in=cut_in)
        # Made now, so that a bad file or target fails before the pipeline runs, and no tokenizer loads inside it.
        self.detector: TurnDetector = TurnDetector(model, sample_rate or 16_000, cut_in=cut_in)
        self.clear()

    @property
    def params(self) -> TurnModelsParams:
        return self._params

    @property
    def speech_triggered(self) -> bool:
        return self._in_turn

    def set_sample_rate(self, sample_rate: int) -> None:
        super().set_sample_rate(sample_rate)
        if self.sample_rate != self.detector.sample_rate:
            self.detector = TurnDetector(self.detector.model, self.sample_rate, cut_in=self._params.cut_in)

    def clear(self) -> None:
        """Pipecat calls this after every turn, so the detector keeps the dialogue so far."""
        self._in_turn = self._complete = False
        self._end: TurnEvent | None = None
        self._heard_s: float | None = None  # when Pipecat's VAD last heard speech

    def append_audio(self, buffer: bytes, is_speech: bool) -> EndOfTurnState:
        for event in self.detector.push_audio(buffer):
            if event.event in ("speech_start", "speech_resumed", "pause"):
                self._in_turn, self._complete, self._end = True, False, None
            elif event.event == "turn_end" and self._in_turn:
                self._in_turn, self._end = False, event

        now_s, info = self.detector.time_s, self.detector.info
        if is_speech:
            self._complete, self._heard_s = False, now_s
            if self._end and now_s - self._end.time_s > _VAD_LAG_S:
                self._end = None
        elif not (self._complete or self._in_turn):
            timer_s = info.timer_wait_s or info.policy.max_wait_s
            if self._end or (self._heard_s is not None and now_s - self._heard_s >= timer_s):
                self._complete = True
                return EndOfTurnState.COMPLETE
        return EndOfTurnState.INCOMPLETE

    async def analyze_end_of_turn(self) -> tuple[EndOfTurnState, TurnMetricsData | None]:
        if not self._complete:
            return EndOfTurnState.INCOMPLETE, None
        if not self._end:
            return EndOfTurnState.COMPLETE, None
        return EndOfTurnState.COMPLETE, TurnMetricsData(
            processor=type(self).__name__,
            is_complete=True,
            probability=self._end.p_end,
            e2e_processing_time_ms=1000 * (self.detector.time_s - self._end.boundary_s),
        )

    def robot_started(self, text: str = "") -> None:
        """The bot has the turn, so the detector may never end the user's."""
        self._in_turn = False
        self.detector.robot_started(text)


class TurnModelsStrategy(TurnAnalyzerUserTurnStopStrategy):
    """Also gives the analyzer the transcripts and the bot's speech, which Pipecat's own strategy does not."""

    def __init__(self, model: str | Path | StepModel, *, cut_in: float | None = None, **options: Any) -> None:
        self.analyzer = TurnModelsAnalyzer(model, cut_in=cut_in)
        super().__init__(turn_analyzer=self.analyzer, **options)
        self.observer = _BotWords(self)
        self._bot_speaks, self._early_words = False, ""

    async def process_frame(self, frame: Frame) -> Any:
        if isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame):
            self.analyzer.detector.push_text(frame.text, final=isinstance(frame, TranscriptionFrame))
        elif isinstance(frame, BotStartedSpeakingFrame):
            self.analyzer.robot_started(self._early_words)
            self._bot_speaks, self._early_words = True, ""
        elif isinstance(frame, BotStoppedSpeakingFrame):
            self.analyzer.detector.robot_stopped()
            self._bot_speaks = False
        return await super().process_frame(frame)

    async def report_user_turn_stopped(self, *args: Any, **options: Any) -> None:
        # Where its VAD has missed a short word, Pipecat would end the turn on the transcript, and not ask the model.
        if not self.analyzer.speech_triggered:
            await super().report_user_turn_stopped(*args, **options)

    def bot_says(self, text: str) -> None:
        if self._bot_speaks:
            self.analyzer.detector.robot_started(text)
        else:
            self._early_words = text


class _BotWords(BaseObserver):
    """The bot's words only travel downstream, away from the strategy. The transport passes them on as it plays them."""

    def __init__(self, strategy: TurnModelsStrategy) -> None:
        super().__init__()
        self._strategy = strategy

    async def on_push_frame(self, data: FramePushed) -> None:
        if isinstance(data.frame, TTSTextFrame) and isinstance(data.source, BaseOutputTransport):
            self._strategy.bot_says(data.frame.text)
