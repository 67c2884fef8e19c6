"""Feeds a detector with audio and timed lines, each at its own moment."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from turn_models.runtime.detector import TurnDetector
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.io.timed_lines import TimedEvent


def play(detector: TurnDetector, chunks: Iterable[np.ndarray], lines: deque[TimedEvent]) -> Iterator[TurnEvent]:
    """`lines` are in order of time, and another thread may add to them. One that comes late acts at once."""
    rate = detector.sample_rate
    for chunk in chunks:
        while lines and (ahead := round(lines[0].time_s * rate) - round(detector.time_s * rate)) <= len(chunk):
            if ahead > 0:
                yield from detector.push_audio(chunk[:ahead])
                chunk = chunk[ahead:]
            announce(detector, lines.popleft())
        yield from detector.push_audio(chunk)
    # The last words come after the audio has ended.
    while lines and (ahead_s := lines[0].time_s - detector.time_s) < detector.info.policy.max_wait_s:
        yield from detector.push_silence(max(ahead_s, 0.0))
        announce(detector, lines.popleft())
    yield from detector.finish()


def announce(detector: TurnDetector, line: TimedEvent) -> None:
    if line.event == "text":
        detector.push_text(line.text, line.final)
    elif line.event == "robot_start":
        detector.robot_started(line.text)
    else:
        detector.robot_stopped()
