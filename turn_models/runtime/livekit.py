"""The detector in a LiveKit Agents session, by its manual mode. Only this module needs `livekit-agents`.

session = AgentSession(stt=..., llm=..., tts=...)
await session.start(TurnModelsAgent(instructions="You are a guide."), room=ctx.room)
"""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import Any

from livekit import rtc
from livekit.agents import Agent, AgentStateChangedEvent, ModelSettings, stt, utils

from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.live_call import LiveCall, Model

_FINAL = stt.SpeechEventType.FINAL_TRANSCRIPT
_TRANSCRIPTS = (_FINAL, stt.SpeechEventType.INTERIM_TRANSCRIPT, stt.SpeechEventType.PREFLIGHT_TRANSCRIPT)
_MOST_HELD = 100
_HANDOVER_S = 0.01  # for a transcript that has only just been passed on to reach LiveKit
_PHRASE_END = re.compile(r"[.,!?。、！？]\s*$")


class TurnModelsAgent(Agent):
    """An `Agent` whose user's turns are ended by the detector, and that stops for a barge-in but no backchannel.

    `detector_options` are those of `TurnDetector`. All other arguments are those of `Agent`.
    """

    def __init__(
        self,
        model: Model = None,
        *,
        detector_options: Mapping[str, Any] | None = None,
        turn_handling: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        # LiveKit would add its own delay to the detector's wait.
        manual: Any = {**(turn_handling or {}), "turn_detection": "manual", "endpointing": {"min_delay": 0.0}}
        super().__init__(turn_handling=manual, **options)
        self._call = LiveCall(model, **(detector_options or {}))
        self._commit: asyncio.Future[str] | None = None
        self._held: deque[tuple[float, stt.SpeechEvent]] = deque(maxlen=_MOST_HELD)  # from outside any turn, with times
        self._passed: asyncio.Queue[stt.SpeechEvent | None] = asyncio.Queue()

    @property
    def detector(self) -> TurnDetector:
        return self._call.detector

    async def on_enter(self) -> None:
        if not (self.stt or self.session.stt):
            raise InputError("TurnModelsAgent takes its audio from the recognizer's input. Give the session an `stt`.")

    async def on_exit(self) -> None:
        self.detector.close()

    async def stt_node(
        self, audio: AsyncIterable[rtc.AudioFrame], model_settings: ModelSettings
    ) -> AsyncIterator[stt.SpeechEvent]:
        session = self.session
        passed = self._passed = asyncio.Queue()
        session.on("agent_state_changed", self._follow_state)
        if session.agent_state == "speaking":
            self._call.robot_started()
        else:
            self._call.robot_stopped()
        clock = asyncio.create_task(self._keep_time())
        recognizer = asyncio.create_task(self._recognize(audio, model_settings))
        recognizer.add_done_callback(lambda _: passed.put_nowait(None))
        try:
            while event := await passed.get():
                yield event
            await recognizer  # for its error, which LiveKit answers by connecting again
        finally:
            session.off("agent_state_changed", self._follow_state)
            await utils.aio.cancel_and_wait(clock, recognizer)

    async def transcription_node(self, text: AsyncIterable[Any], model_settings: ModelSettings) -> AsyncIterator[Any]:
        """A language model's pieces are parts of words, so the detector gets whole phrases."""
        self._call.forget_early_words()
        phrase = ""
        async for piece in Agent.default.transcription_node(self, text, model_settings):
            phrase += piece
            if _PHRASE_END.search(phrase):
                self._call.robot_says(phrase)
                phrase = ""
            yield piece
        if phrase:
            self._call.robot_says(phrase)

    async def _recognize(self, audio: AsyncIterable[rtc.AudioFrame], model_settings: ModelSettings) -> None:
        async for event in Agent.default.stt_node(self, self._hear(audio), model_settings):
            if event.type in _TRANSCRIPTS and event.alternatives:
                self._call.push_text(event.alternatives[0].text, final=event.type == _FINAL)
                # LiveKit would put a backchannel's words into the next turn, and clearing them restarts the recognizer.
                if not (self._call.in_turn or (self._commit and not self._commit.done())):
                    self._held.append((self.detector.time_s, event))
                    continue
            self._passed.put_nowait(event)

    async def _hear(self, audio: AsyncIterable[rtc.AudioFrame]) -> AsyncIterator[rtc.AudioFrame]:
        async for frame in audio:
            if self.session.input.audio_enabled:  # any other is a burst of silence, to flush the recognizer
                self._call.push_audio(bytes(frame.data), frame.sample_rate, frame.num_channels)
                self._decide()
            yield frame

    async def _keep_time(self) -> None:
        async for _ in self._call.silences(is_muted=lambda: not self.session.input.audio_enabled):
            self._decide()

    def _follow_state(self, change: AgentStateChangedEvent) -> None:
        if change.new_state == "speaking":
            self._call.robot_started()
        elif change.old_state == "speaking":
            self._call.robot_stopped()

    def _decide(self) -> None:
        for event in self._call.events():
            if event.event == "speech_start":
                self._release_words(event)
            elif event.event in ("barge_in", "cut_in"):
                if (speech := self.session.current_speech) and speech.allow_interruptions:
                    self.session.interrupt()
            elif event.event == "turn_end" or (event.event == "turn_dropped" and self._call.turn_has_words):
                self._commit = self.session.commit_user_turn(
                    transcript_timeout=max(self._call.words_due_s(event), _HANDOVER_S),
                    skip_reply=event.event == "turn_dropped",
                )

    def _release_words(self, start: TurnEvent) -> None:
        while self._held:
            arrival_s, event = self._held.popleft()
            if arrival_s > start.boundary_s:
                self._passed.put_nowait(event)
