"""Plays PCM at 16 kHz through a Pipecat pipeline, and prints what happened. It runs where Pipecat is installed.

The recognizer reads timed lines, and the bot answers each turn with a moment of sound.
"""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner
from turn_models_deploy import MODEL

from turn_models.runtime.pipecat import TurnModelsAnalyzer, TurnModelsStrategy

RATE, CHUNK_BYTES = 16_000, 640
ANSWER = "one moment please"


class Bot(FrameProcessor):
    def __init__(self, answers):
        super().__init__()
        self.answers, self.heard, self.p_end = answers, asyncio.Queue(), []

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.InputAudioRawFrame):
            self.heard.put_nowait(None)
        elif isinstance(frame, frames.MetricsFrame):
            self.p_end += [each.probability for each in frame.data if hasattr(each, "probability")]
        elif isinstance(frame, frames.LLMContextFrame) and self.answers:
            await self.push_frame(frames.TTSStartedFrame())
            await self.push_frame(frames.TTSAudioRawFrame(b"\x00\x10" * 3200, RATE, 1))
            await self.push_frame(frames.TTSTextFrame(ANSWER, aggregated_by="sentence"))
            await self.push_frame(frames.TTSAudioRawFrame(b"\x00\x10" * 3200, RATE, 1))
            await self.push_frame(frames.TTSStoppedFrame())
        else:
            await self.push_frame(frame, direction)


class Loudspeaker(BaseOutputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        await asyncio.sleep(0.005)
        return True


async def play(audio, lines, cut_in, answers):
    strategy = TurnModelsStrategy(MODEL, cut_in=cut_in)
    params = LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(), user_turn_strategies=UserTurnStrategies(stop=[strategy])
    )
    user, bot = LLMContextAggregatorPair(LLMContext(), user_params=params).user(), Bot(answers)
    pipeline = Pipeline([user, bot, Loudspeaker(TransportParams(audio_out_enabled=True))])
    rates = PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE)
    worker = PipelineWorker(pipeline, params=rates, observers=[strategy.observer])
    detector, turns, announced = strategy.analyzer.detector, [], []
    robot_started = detector.robot_started
    detector.robot_started = lambda text="": (announced.append(text), robot_started(text))

    @user.event_handler("on_user_turn_stopped")
    async def stopped(_, by, message):
        turns.append({"time_s": detector.time_s, "ours": by is strategy, "text": message.content})

    async def speak():
        for start in range(0, len(audio), CHUNK_BYTES):
            while lines and lines[0]["time_s"] <= start / 2 / RATE + 1e-6:
                line = lines.pop(0)
                final = frames.TranscriptionFrame(line["text"], "user", "", finalized=True)
                await worker.queue_frame(
                    final if line["final"] else frames.InterimTranscriptionFrame(line["text"], "user", "")
                )
                await asyncio.sleep(0.02)
            await worker.queue_frame(frames.InputAudioRawFrame(audio[start : start + CHUNK_BYTES], RATE, 1))
            await bot.heard.get()
            await asyncio.sleep(0.001)
        await worker.queue_frame(frames.EndFrame())

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await asyncio.gather(runner.run(), speak())
    return {"turns": turns, "p_end": bot.p_end, "announced": announced}


def wait_after_unheard_speech_s():
    """Pipecat's VAD reports a second of speech where the detector hears silence, on a telephone line."""
    analyzer = TurnModelsAnalyzer(MODEL)
    analyzer.set_sample_rate(8000)
    states = [analyzer.append_audio(bytes(320), number < 50).name for number in range(1500)]
    return [(number - 49) / 50 for number, state in enumerate(states) if state == "COMPLETE"]


if __name__ == "__main__":
    audio, lines, cut_in = Path(sys.argv[1]).read_bytes(), json.loads(sys.argv[2]), float(sys.argv[3])
    calls = [asyncio.run(play(audio, list(lines), cut_in, answers)) for answers in (False, True)]
    print(json.dumps([*calls, wait_after_unheard_speech_s()]))
