"""Calls to play through a framework, cut from the example's synthetic recording, and a clock on which to play them."""

import asyncio
import json
import os
import selectors
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from turn_models.runtime.ready_made import open_model

FRAME_S = 0.02
THINKING_S = 0.2  # from the end of a turn to the answer
RECORDING = Path(__file__).parents[3] / "examples" / "call.ogg"
STATION, OKAY = "how do i get to the station", "okay"
AIRPORT, THANKS = "no wait i want to go to the airport", "thank you very much"
SPANS_S = {STATION: (0.5, 1.93), OKAY: (6.5, 6.99), AIRPORT: (9.0, 11.11), THANKS: (24.0, 25.24)}
ANSWER = "Take the second bus."


@dataclass
class Call:
    speech: dict  # the user's phrases, by the time at which each starts
    length_s: float
    answer_s: float = 1.5  # how long each of the bot's answers lasts
    bot_starts_s: float | None = None  # when it speaks without being asked
    muted_s: tuple = (0.0, 0.0)
    final_lag_s: float = 0.1
    lost_s: tuple = (0.0, 0.0)  # when no audio comes, with no word of why
    late_s: tuple = (0.0, 0.0)  # when the network holds the audio back, to send it all at once
    silent: bool = False  # whether only the recognizer hears the speech, and gives it whole
    rate: int = 16_000
    wait_s: float | None = None  # a fixed wait, in place of the model's
    pipecat: str = ""  # another way to set it up

    def audio(self):
        recording, rate = soundfile.read(RECORDING)
        samples = np.zeros(round(self.length_s * rate))
        for start_s, text in self.speech.items():
            phrase = recording[round(SPANS_S[text][0] * rate) : round(SPANS_S[text][1] * rate)]
            samples[round(start_s * rate) :][: len(phrase)] = phrase
        return (soxr.resample(samples, rate, self.rate) * (0 if self.silent else 32767)).astype("<i2")

    def transcripts(self):
        """(time, text, final), from a recognizer that gives each word as it ends."""
        lines = []
        for start_s, text in self.speech.items():
            words, length_s = text.split(), SPANS_S[text][1] - SPANS_S[text][0]
            lines += [
                (start_s + length_s * n / len(words), " ".join(words[:n]), False) for n in range(1, len(words) + 1)
            ]
            lines.append((start_s + length_s + self.final_lag_s, text, True))
        return sorted(
            (round(time_s / FRAME_S) * FRAME_S, text, final)
            for time_s, text, final in lines
            if final or not self.silent
        )

    async def play(self, log, send_audio, send_text, set_muted):
        lines, held = self.transcripts(), []
        log.started_at = time.monotonic()
        for number, frame in enumerate(self.audio().reshape(-1, round(FRAME_S * self.rate)), 1):
            now_s = number * FRAME_S
            await asyncio.sleep(now_s - log.now_s)
            if not self.lost_s[0] < now_s <= self.lost_s[1]:
                held.append(frame.tobytes())
            while held and not self.late_s[0] < now_s <= self.late_s[1]:
                await send_audio(held.pop(0))
            await asyncio.sleep(0.001)  # so that the rest follows the audio
            await set_muted(self.muted_s[0] < now_s <= self.muted_s[1])
            while lines and lines[0][0] <= now_s:
                await send_text(*lines.pop(0)[1:])

    def model(self):
        model = open_model(None, "en")
        if self.wait_s:
            policy = replace(model.info.policy, min_wait_s=self.wait_s, max_wait_s=self.wait_s)
            model.info = replace(model.info, policy=policy)
        return model


CALLS = {
    "turns": Call({0.5: STATION, 9: AIRPORT, 18: THANKS}, 25),
    "telephone": Call({0.5: STATION, 9: THANKS}, 16, rate=8_000),
    "wide_band": Call({0.5: STATION, 9: THANKS}, 16, rate=48_000, pipecat="no_vad"),
    "backchannel": Call({0.5: STATION, 6.5: OKAY, 16: THANKS}, 22, answer_s=8),
    "barge_in": Call({0.5: STATION, 6.5: AIRPORT}, 14, answer_s=8),
    "muted_for_the_bot": Call({0.5: STATION, 6.5: AIRPORT, 15: THANKS}, 22, answer_s=8, muted_s=(5.5, 9.2)),
    "muted_in_a_pause": Call({0.5: STATION, 10: THANKS}, 17, muted_s=(2.1, 9), wait_s=1),
    "muted_in_speech": Call({0.5: AIRPORT, 10: THANKS}, 17, muted_s=(1.8, 9)),
    "audio_stops": Call({0.5: STATION}, 13, lost_s=(2.1, 13), wait_s=7),
    "audio_is_late": Call({0.5: AIRPORT}, 9, late_s=(1.0, 1.4)),
    "long_wait": Call({0.5: STATION}, 12, wait_s=7),
    "late_transcript": Call({0.5: STATION}, 7, wait_s=0.5, final_lag_s=1.2),
    "unheard": Call({0.5: THANKS}, 6, silent=True, wait_s=0.25),
    "cut_in": Call({0.5: STATION, 3.2: AIRPORT}, 9, answer_s=3, wait_s=0.6),
    "bot_talks_over": Call({0.5: AIRPORT, 2.65: STATION}, 11, answer_s=5, bot_starts_s=1),
    "bot_takes_the_pause": Call({0.5: STATION}, 9, answer_s=3, bot_starts_s=2.5, wait_s=7),
}
PIPECAT_CALLS = {
    "stop_strategy_alone": Call({0.5: STATION, 9: AIRPORT}, 17, pipecat="stop_alone"),
    "always_mute": Call({0.5: STATION, 6.5: OKAY, 15: THANKS}, 22, answer_s=8, pipecat="always_mute"),
    "muted_by_the_bot_in_speech": Call({0.5: AIRPORT}, 12, answer_s=3, bot_starts_s=1.5, pipecat="always_mute"),
    "only_a_transcript": Call({0.5: STATION}, 9, silent=True, pipecat="stop_alone"),
    "analyzer": Call({0.5: STATION, 9: AIRPORT}, 17, pipecat="analyzer"),
}


class Log:
    """What happened, in seconds from the start of the call's audio."""

    def __init__(self):
        self.started_at, self.entries = time.monotonic(), []

    @property
    def now_s(self):
        return time.monotonic() - self.started_at

    def watch(self, detector):
        """Notes the words that the detector is told the bot says."""
        robot_started = detector.robot_started
        detector.robot_started = lambda text="": (self.note("bot_words", text), robot_started(text))

    def note(self, what, value=None):
        self.entries.append((round(self.now_s, 3), what, value))


class _NoWaiting(selectors.DefaultSelector):
    """Moves the clock on in place of sleeping, so that a call is quick, and the same on a busy machine."""

    now_s = 0.0

    def select(self, timeout=None):
        ready = super().select(0)
        if not ready:
            self.now_s += timeout or 0.0
        return ready


async def _without_thread(function, *arguments):
    return function(*arguments)


def main(run_call):
    """Prints the logs of the calls that are named. With TURN_MODELS_REAL_TIME set, they take their real time."""
    loop = asyncio.new_event_loop()
    if not os.environ.get("TURN_MODELS_REAL_TIME"):
        selector, epoch_s = _NoWaiting(), time.time()
        time.monotonic, time.time = lambda: selector.now_s, lambda: epoch_s + selector.now_s
        loop = asyncio.SelectorEventLoop(selector)
        loop.run_in_executor = lambda _, *call: loop.create_task(_without_thread(*call))
    logs = {name: Log() for name in sys.argv[1:]}
    for name, log in logs.items():
        loop.run_until_complete(asyncio.wait_for(run_call((CALLS | PIPECAT_CALLS)[name], log), 60))
    print(json.dumps({name: log.entries for name, log in logs.items()}))
