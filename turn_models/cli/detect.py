"""`turn-models detect`. It also runs on a device, so it needs nothing but the runtime."""

import json
import logging
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turn_models import files
from turn_models.options import REQUIRED, Settings, option
from turn_models.runtime import InputError, TurnEvent

if TYPE_CHECKING:
    from turn_models.runtime.io.sources import Source

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class DetectSettings(Settings):
    audio: str = option(REQUIRED, "An audio file, `-` for 16-bit PCM or WAV on standard input, or `mic`.")
    model: Path | None = option(None, "The model.tflite that `export` wrote. By default a ready-made model.")
    language: str | None = option(None, "Of the ready-made model: en (the default), ja, or any other code.")
    channel: int | None = option(None, "The user's channel, counted from 0. By default the first.", low=0, high=255)
    sample_rate: int | None = option(None, "Of raw PCM or the microphone, in Hz.", low=4_000, high=384_000)
    channels: int = option(1, "How many channels raw PCM has.", low=1, high=256)
    device: str | None = option(None, "The microphone's name or number, if not the default one.")
    events: Path | None = option(
        None, "JSON lines with a recognizer's hypotheses and the robot's speech: a file, a pipe or `-`."
    )
    user: str | None = option(None, "Whose text to read, if --events has several speakers'.")
    cut_in: float | None = option(None, "The share of mid-turn pauses to cut in on, if not that of training.")
    max_wait_s: float | None = option(None, "The longest wait in seconds, if less than that of training.")
    max_turn_s: float = option(120.0, "End a turn after this many seconds, even if the user is still speaking.")
    adapt: bool = option(True, "Keep the cut-in rate by making the waits longer or shorter. --noadapt fixes them.")
    learned: Path | None = option(None, "A JSON file that keeps what has been learned of this place between calls.")
    record: Path | None = option(None, "Save the conversation in this folder, as a corpus to train on.")
    all_events: bool = option(False, "Print every event, and not only turn ends.")
    plot: Path | None = option(None, "Draw the waveform, p_end and the decisions in this .png, .svg or .pdf.")


SETTINGS = DetectSettings
POSITIONAL = "audio"


def run(settings: DetectSettings) -> None:
    for event in detect(settings):
        if settings.all_events or event.event == "turn_end":
            print(event.to_json(), flush=True)


def detect(settings: DetectSettings) -> Iterator[TurnEvent]:
    """Every event, as soon as it is known. Ctrl-C is the normal end of live audio."""
    from turn_models.runtime.detector import TurnDetector
    from turn_models.runtime.io.display import Meter, Timeline
    from turn_models.runtime.io.event_stream import read_lines
    from turn_models.runtime.io.playback import play
    from turn_models.runtime.ready_made import open_model

    if settings.plot and settings.plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot={settings.plot} must end in one of: {', '.join(_PICTURES)}.")
    if settings.audio == "-" == str(settings.events):
        raise InputError("The audio and --events cannot both be standard input. Use `mkfifo` for one of them.")
    model = open_model(settings.model, settings.language)
    live = settings.audio in ("-", "mic")
    # First, since a program that opens a named pipe sends no audio until the pipe has a reader.
    lines = read_lines(settings.events, settings.user, live) if settings.events else deque()
    source = _open(settings)
    detector = TurnDetector(
        model,
        source.sample_rate,
        cut_in=settings.cut_in,
        max_wait_s=settings.max_wait_s,
        max_turn_s=settings.max_turn_s,
        adapt=settings.adapt,
        learned=_read_learned(settings.learned),
        record=settings.record,
        expect_text=bool(settings.events),
    )
    if model.info.synthetic:
        _log.warning("This model was trained on synthetic speech. Train on real dialogues before relying on it.")
    known = list(lines)
    if not (settings.events and live) and not any(line.event == "text" for line in known):
        detector.warn_of_no_text()

    timeline = Timeline(source.sample_rate) if settings.plot else None
    displays: list[Timeline | Meter] = [timeline] if timeline else []
    if live and sys.stderr.isatty():
        displays.append(Meter())
    chunks = source.chunks
    for display in displays:
        chunks = display.watch(chunks)
    with closing(detector), suppress(KeyboardInterrupt) if live else nullcontext():
        for event in play(detector, chunks, lines):
            for display in displays:
                display.note(event)
            if settings.learned and event.event == "turn_end" and live:  # such a program is often ended by a kill
                files.write_json(settings.learned, detector.learned)
            yield event
    if settings.learned:
        files.write_json(settings.learned, detector.learned)
    if lines and not live:
        unused = "%d lines of --events come after the audio's end, from %g s on. `time_s` is in seconds from its start."
        _log.warning(unused, len(lines), lines[0].time_s)
    if timeline and settings.plot:
        title = f"{model.info.model} model" + (", trained on synthetic speech" if model.info.synthetic else "")
        with files.atomic(settings.plot) as scratch:
            timeline.figure(title, known).savefig(scratch)


def _read_learned(path: Path | None) -> Any:
    try:
        return json.loads(path.read_bytes()) if path and path.exists() else None
    except (ValueError, RecursionError):
        raise InputError(f"--learned={path} is not a file that `detect` wrote. Give another name.") from None


def _open(settings: DetectSettings) -> "Source":
    from turn_models.runtime.io import sources

    if settings.audio == "mic":
        return sources.from_microphone(settings.device, settings.sample_rate, settings.channel)
    if settings.audio == "-":
        pipe: Any = sys.stdin.buffer
        return sources.from_pipe(pipe, settings.sample_rate, settings.channels, settings.channel)
    return sources.from_file(Path(settings.audio).expanduser(), settings.channel)
