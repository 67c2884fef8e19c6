"""Plays scripted calls through a LiveKit AgentSession, with no room or server. It runs where LiveKit is installed."""

import asyncio
import time

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, AgentSession, stt
from livekit.agents.voice import io
from scripted_calls import ANSWER, THINKING_S, main

from turn_models.runtime.livekit import TurnModelsAgent

RATE = 16_000


class Microphone(io.AudioInput):
    """Like a room's, it gives nothing while it is detached."""

    def __init__(self):
        super().__init__(label="microphone")
        self.frames, self.attached = asyncio.Queue(), True

    async def __anext__(self):
        return await self.frames.get()

    def on_attached(self):
        self.attached = True

    def on_detached(self):
        self.attached = False


class Loudspeaker(io.AudioOutput):
    def __init__(self):
        super().__init__(label="loudspeaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self.timer = None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.started_at = time.time()
        self.on_playback_started(created_at=self.started_at)
        self.timer = asyncio.get_running_loop().call_later(frame.duration, self.finish, False)

    def flush(self):
        super().flush()

    def clear_buffer(self):
        if self.timer:
            self.timer.cancel()
            self.finish(True)

    def finish(self, interrupted):
        self.timer = None
        self.on_playback_finished(playback_position=time.time() - self.started_at, interrupted=interrupted)


class Recognizer(stt.STT):
    """Gives the script's lines."""

    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.lines = asyncio.Queue()

    async def _recognize_impl(self, *_, **__):
        raise NotImplementedError

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        return Stream(stt=self, conn_options=conn_options)


class Stream(stt.RecognizeStream):
    async def _run(self):
        while True:
            text, final = await self._stt.lines.get()
            kind = stt.SpeechEventType.FINAL_TRANSCRIPT if final else stt.SpeechEventType.INTERIM_TRANSCRIPT
            self._event_ch.send_nowait(stt.SpeechEvent(kind, alternatives=[stt.SpeechData("en", text)]))


class Bot(TurnModelsAgent):
    def __init__(self, call, log):
        super().__init__(call.model(), instructions="")
        self.call, self.log = call, log

    def speak(self):
        async def voice():
            size = round(self.call.answer_s * RATE)
            yield rtc.AudioFrame(b"\x00\x10" * size, RATE, 1, size)

        async def pieces():
            for start in range(0, len(ANSWER), 3):
                yield ANSWER[start : start + 3]

        self.session.say(pieces(), audio=voice())

    async def on_user_turn_completed(self, turn_ctx, new_message):
        self.log.note("turn", new_message.text_content)
        await asyncio.sleep(THINKING_S)
        self.speak()


async def run_call(call, log):
    microphone, recognizer, bot = Microphone(), Recognizer(), Bot(call, log)
    session = AgentSession(stt=recognizer, vad=None, aec_warmup_duration=0, turn_handling={"turn_detection": "manual"})
    session.input.audio, session.output.audio = microphone, Loudspeaker()

    @session.on("agent_state_changed")
    def note_state(change):
        if "speaking" in (change.old_state, change.new_state):
            log.note("bot", change.new_state == "speaking")

    @session.on("conversation_item_added")
    def note_message(added):
        if getattr(added.item, "role", None) == "user":
            log.note("kept", added.item.text_content)

    async def send_audio(pcm):
        if microphone.attached:
            microphone.frames.put_nowait(rtc.AudioFrame(pcm, call.rate, 1, len(pcm) // 2))

    async def send_text(text, final):
        if microphone.attached:
            recognizer.lines.put_nowait((text, final))

    async def set_muted(muted):
        if muted == session.input.audio_enabled:
            log.note("muted", muted)
            session.input.set_audio_enabled(not muted)

    await session.start(bot, record=False)
    loop = asyncio.get_running_loop()
    loop.call_later(0.2, lambda: log.watch(bot.detector))  # the first audio sets the detector's rate
    if call.bot_starts_s:
        loop.call_later(call.bot_starts_s, bot.speak)
    await call.play(log, send_audio, send_text, set_muted)
    await session.aclose()


if __name__ == "__main__":
    main(run_call)
