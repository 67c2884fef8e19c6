"""Plays scripted calls through a Pipecat pipeline. It runs where Pipecat is installed."""

import asyncio

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_mute import AlwaysUserMuteStrategy, BaseUserMuteStrategy
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner
from scripted_calls import ANSWER, THINKING_S, main

from turn_models.runtime.pipecat import TurnModelsAnalyzer, TurnModelsStrategy

RATE = 16_000


class Bot(FrameProcessor):
    """In the place of the language model and the voice."""

    def __init__(self, call, log):
        super().__init__()
        self.call, self.log = call, log

    async def speak(self):
        await self.push_frame(frames.TTSStartedFrame())
        await self.push_frame(frames.TTSTextFrame(ANSWER, "sentence"))
        await self.push_frame(frames.TTSAudioRawFrame(b"\x00\x10" * round(self.call.answer_s * RATE), RATE, 1))
        await self.push_frame(frames.TTSStoppedFrame())

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.LLMContextFrame):
            self.log.note("turn", frame.context.messages[-1]["content"])
            await asyncio.sleep(THINKING_S)
            await self.speak()
            return
        if isinstance(frame, frames.MetricsFrame):
            for each in (each for each in frame.data if hasattr(each, "probability")):
                self.log.note("p_end", each.probability)
        elif isinstance(frame, frames.BotStartedSpeakingFrame | frames.BotStoppedSpeakingFrame):
            self.log.note("bot", isinstance(frame, frames.BotStartedSpeakingFrame))
        elif isinstance(frame, frames.UserMuteStartedFrame | frames.UserMuteStoppedFrame):
            self.log.note("muted", isinstance(frame, frames.UserMuteStartedFrame))
        elif isinstance(frame, frames.UserStartedSpeakingFrame | frames.UserStoppedSpeakingFrame):
            self.log.note("user", isinstance(frame, frames.UserStartedSpeakingFrame))
        await self.push_frame(frame, direction)


class Loudspeaker(BaseOutputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        await asyncio.sleep(frame.num_frames / frame.sample_rate)
        return True


class MuteButton(BaseUserMuteStrategy):
    pressed = False

    async def process_frame(self, frame):
        return self.pressed

    async def set(self, pressed):
        self.pressed = pressed


async def run_call(call, log):
    strategy, button = TurnModelsStrategy(call.model()), MuteButton()
    strategies = UserTurnStrategies(start=[strategy.start], stop=[strategy])
    if call.pipecat == "stop_alone":
        strategies = UserTurnStrategies(stop=[strategy])
    elif call.pipecat == "analyzer":
        strategies = UserTurnStrategies(stop=[TurnAnalyzerUserTurnStopStrategy(turn_analyzer=TurnModelsAnalyzer())])
    params = LLMUserAggregatorParams(
        vad_analyzer=None if call.pipecat == "no_vad" else SileroVADAnalyzer(),
        user_turn_strategies=strategies,
        user_mute_strategies=[AlwaysUserMuteStrategy() if call.pipecat == "always_mute" else button],
    )
    user, bot = LLMContextAggregatorPair(LLMContext(), user_params=params).user(), Bot(call, log)
    worker = PipelineWorker(
        Pipeline([user, bot, Loudspeaker(TransportParams(audio_out_enabled=True))]),
        params=PipelineParams(audio_in_sample_rate=call.rate, audio_out_sample_rate=RATE),
        observers=[strategy.observer],
    )
    started = asyncio.Event()
    worker.add_event_handler("on_pipeline_started", lambda *_: started.set())
    user.add_event_handler("on_user_turn_stop_timeout", lambda *_: log.note("watchdog"))

    async def send_audio(pcm):
        await worker.queue_frame(frames.InputAudioRawFrame(pcm, call.rate, 1))

    async def send_text(text, final):
        finished = frames.TranscriptionFrame(text, "user", "", finalized=True)
        await worker.queue_frame(finished if final else frames.InterimTranscriptionFrame(text, "user", ""))

    async def speak_unasked():
        await started.wait()
        if call.bot_starts_s:
            await asyncio.sleep(call.bot_starts_s)
            await bot.speak()

    async def play():
        await started.wait()
        log.watch(strategy.detector)
        await call.play(log, send_audio, send_text, button.set)
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await asyncio.gather(runner.run(), play(), speak_unasked())


if __name__ == "__main__":
    main(run_call)
