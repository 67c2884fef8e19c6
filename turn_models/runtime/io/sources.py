"""Where `detect` gets its audio: a file, a pipe or a microphone."""

import io
import logging
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from turn_models.runtime.errors import InputError

_FILE_BLOCK_S = 1.0
_LIVE_BLOCK_S = 0.02
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    name: str
    sample_rate: int
    chunks: Iterator[np.ndarray]  # of the user's channel


def from_file(path: Path, channel: int | None) -> Source:
    import soundfile

    class Sequential(soundfile.SoundFile):
        def seekable(self) -> bool:
            return False  # or soundfile seeks after every read, which restarts an MP3 or Opus decoder

    def unreadable(error: Exception) -> InputError:
        return InputError(f"{path} cannot be read as audio ({error}). Convert it to WAV, or pipe raw PCM to `-`.")

    if not path.exists():
        raise InputError(f"There is no audio file at {path}.")
    try:
        file = Sequential(path)
    except (soundfile.LibsndfileError, TypeError) as error:  # the latter for a name that ends in .raw
        raise unreadable(error) from None
    column = _column(str(path), file.channels, channel)

    def chunks() -> Iterator[np.ndarray]:
        try:
            with file:
                while len(block := file.read(round(_FILE_BLOCK_S * file.samplerate), "float32", always_2d=True)):
                    yield block[:, column]
        except soundfile.LibsndfileError as error:
            raise unreadable(error) from None

    return Source(str(path), file.samplerate, chunks())


def from_pipe(pipe: io.BufferedReader, sample_rate: int | None, channels: int, channel: int | None) -> Source:
    """16-bit little-endian PCM. A WAV header, such as `arecord` writes, gives the rate and the channels."""
    name, remedy = "Standard input", "Send 16-bit PCM, as `arecord -f S16_LE` or `ffmpeg -f s16le` does."
    if pipe.peek(4).startswith(b"RIFF"):
        try:
            with wave.open(pipe) as header:
                channels, width, sample_rate = header.getparams()[:3]
        except (wave.Error, EOFError) as error:
            raise InputError(f"{name} has a WAV header that cannot be used ({error}). {remedy}") from None
        if width != 2:
            raise InputError(f"{name} has {8 * width}-bit samples. {remedy}")
    elif pipe.peek(4).startswith((b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04")):
        raise InputError(f"{name} holds compressed audio. {remedy}")
    if not sample_rate:
        raise InputError("Raw PCM does not tell its rate, and a wrong guess would go unnoticed. Give --sample_rate.")
    column = _column(name, channels, channel)

    def chunks() -> Iterator[np.ndarray]:
        rest = b""
        while fresh := pipe.read1(1 << 16):
            content = rest + fresh
            whole = len(content) - len(content) % (2 * channels)
            rest = content[whole:]
            yield np.frombuffer(content[:whole], "<i2")[column::channels]

    return Source(name, sample_rate, chunks())


def from_microphone(device: str | None, sample_rate: int | None, channel: int | None) -> Source:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(
            f"The microphone cannot be used ({error}). Run `pip install sounddevice` and, on Linux, install "
            "libportaudio2. Or pipe it in: `arecord -f S16_LE -r 16000 | turn-models detect --model=FILE -`."
        ) from None
    chosen: Any = int(device) if device and device.isdecimal() else device
    try:
        stream = sounddevice.InputStream(sample_rate, device=chosen, channels=(channel or 0) + 1, dtype="int16")
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InputError(
            f"The microphone cannot be opened ({error}). `python -m sounddevice` lists the choices for --device."
        ) from None

    def chunks() -> Iterator[np.ndarray]:
        with stream:
            while True:
                block, overflowed = stream.read(round(_LIVE_BLOCK_S * stream.samplerate))
                if overflowed:
                    _log.warning("Some of the microphone's audio was lost, as it was not read in time.")
                yield block[:, -1]

    return Source("The microphone", round(stream.samplerate), chunks())


def _column(name: str, channels: int, channel: int | None) -> int:
    if channel is None and channels > 1:
        _log.warning(
            "%s has %d channels. The user is taken to be on the first; --channel=1 is the next.", name, channels
        )
    if (channel or 0) >= channels:
        raise InputError(f"{name} has {channels} channel(s), counted from 0, so there is no --channel={channel}.")
    return channel or 0
