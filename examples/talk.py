"""A robot that listens, answers aloud, and stops when it is interrupted. docs/agents.md says what to install.

python examples/talk.py                                  # the microphone and the loudspeaker
python examples/talk.py examples/call.ogg dialogue.wav   # a recording in, and both voices out
"""

import io
import subprocess
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
import pocketsphinx
import soundfile
import soxr

from turn_models.runtime import TurnDetector, TurnEvent

RATE, BLOCK = 16_000, 320  # 20 ms
STEADY_BLOCKS = 8  # the recognizer's first guess at a word is often wrong, and a wrong word would stop the robot
SILENCE = np.zeros(BLOCK, np.int16)


def answer(heard: str) -> tuple[str, np.ndarray]:
    """Put your dialogue system and your voice here. It runs in another thread, so it may be slow."""
    text = f"You said: {heard}. I will now keep talking for quite a while, so that you have time to interrupt me."
    wav = subprocess.run(["espeak-ng", "--stdout"], input=text.encode(), capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="int16")
    return text, soxr.resample(samples, rate, RATE)


class Robot:
    def __init__(self) -> None:
        self.detector = TurnDetector(sample_rate=RATE)
        self.recognizer = pocketsphinx.Decoder(samprate=RATE, fwdflat=False, bestpath=False, loglevel="FATAL")
        self.recognizer.start_utt()
        self.listening, self.unread = False, deque[bytes](maxlen=20)  # speech is found a moment after it begins
        self.guesses = deque[str](maxlen=STEADY_BLOCKS)
        self.thinker = ThreadPoolExecutor()
        self.reply: Future[tuple[str, np.ndarray]] | None = None  # while it is being prepared
        self.voice = SILENCE[:0]  # what is left to play
        self.heard = self.unanswered = ""

    def step(self, block: np.ndarray) -> np.ndarray:
        """Takes 20 ms from the microphone, and gives 20 ms for the loudspeaker."""
        self.unread.append(block.tobytes())
        if self.listening:  # in a long silence, this recognizer would adapt to the noise
            while self.unread:
                self.recognizer.process_raw(self.unread.popleft())
            self.guesses.append(self.words())
            if self.guesses.count(self.guesses[-1]) == STEADY_BLOCKS:
                self.detector.push_text(self.guesses[-1])
        for event in self.detector.push_audio(block):
            self.react(event)
        if self.reply and self.reply.done():
            (text, self.voice), self.reply = self.reply.result(), None
            self.detector.robot_started(text)
            self.show("robot", text)
        played, self.voice = self.voice[:BLOCK], self.voice[BLOCK:]
        if not len(self.voice):
            self.detector.robot_stopped()
        return np.pad(played, (0, BLOCK - len(played)))

    def react(self, event: TurnEvent) -> None:
        if event.event in ("speech_start", "speech_resumed", "overlap"):
            self.listening = True
        elif event.event == "turn_end":
            self.heard, self.unanswered = f"{self.unanswered} {self.take_words()}".strip(), ""
            self.reply = self.thinker.submit(answer, self.heard)
            self.show(event.event, self.heard)
        elif event.event in ("barge_in", "cut_in"):
            self.reply, self.voice = None, SILENCE[:0]
            self.unanswered = self.heard if event.event == "cut_in" else ""  # the user had not finished
            self.show(event.event, "")
        elif event.event in ("backchannel", "turn_dropped"):
            self.show(event.event, self.take_words())

    def words(self) -> str:
        hypothesis = self.recognizer.hyp()
        return hypothesis.hypstr if hypothesis else ""

    def take_words(self) -> str:
        """Ends the recognizer's utterance, and begins the next."""
        self.detector.push_text(self.words(), final=True)
        self.recognizer.end_utt()
        heard = self.words()
        self.recognizer.start_utt()
        self.listening = False
        return heard

    def show(self, what: str, text: str) -> None:
        print(f"{self.detector.time_s:6.2f}  {what:<12} {text}", flush=True)


def talk_live(robot: Robot) -> None:
    import sounddevice

    try:
        stream = sounddevice.Stream(RATE, BLOCK, channels=1, dtype="int16")
    except sounddevice.PortAudioError as error:
        sys.exit(f"error: The microphone or loudspeaker cannot be opened ({error}). See `python -m sounddevice`.")
    with stream:
        stream.write(np.tile(SILENCE, 4))  # a head start, so that the loudspeaker never runs dry
        while True:
            stream.write(robot.step(stream.read(BLOCK)[0][:, 0]))


def talk_to_file(robot: Robot, source: str, target: str) -> None:
    samples, rate = soundfile.read(source, dtype="int16", always_2d=True)
    user = soxr.resample(samples[:, 0], rate, RATE)
    # The silence after the recording lets its last turn end.
    user = np.pad(user, (0, round((robot.detector.info.policy.max_wait_s + 1) * RATE)))
    with soundfile.SoundFile(target, "w", RATE, channels=2) as both:
        while len(user) >= BLOCK or robot.reply or len(robot.voice):
            block, user = user[:BLOCK] if len(user) >= BLOCK else SILENCE, user[BLOCK:]
            wait([robot.reply] if robot.reply else [])  # a file is read faster than real time
            both.write(np.column_stack([block, robot.step(block)]))


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        sys.exit(__doc__)
    try:
        talk_to_file(Robot(), *sys.argv[1:]) if sys.argv[1:] else talk_live(Robot())
    except (OSError, soundfile.SoundFileError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
