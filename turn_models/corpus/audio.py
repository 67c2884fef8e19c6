"""Reading a speaker's audio by the dialogue's timeline, at any sample rate and in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from turn_models.corpus.dialogue import Track
from turn_models.runtime.errors import InputError

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".oga", ".mp3", ".sph", ".aif", ".aiff")
_BLOCK_S = 10
_RUN_UP_S = 0.3  # a lossy decoder needs this long after a seek to give the true samples
_SEEK_BEYOND_S = 3.0  # nearer than this, decoding on is cheaper than seeking in a compressed file


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    duration_s: float


def audio_info(path: Path) -> AudioInfo:
    with _opened(Track(path)) as file:
        return AudioInfo(file.samplerate, file.channels, file.frames / file.samplerate)


def read_span(track: Track, start_s: float, end_s: float, sample_rate: int) -> np.ndarray:
    """float32[round((end_s - start_s) * sample_rate)], with zeros where the file has no audio."""
    [samples] = read_spans(track, [(start_s, end_s)], sample_rate)
    return samples


def read_spans(track: Track, spans: Iterable[tuple[float, float]], sample_rate: int) -> Iterator[np.ndarray]:
    """`read_span` for many spans, fastest in order of start. Nothing after a span's end has any effect on it."""
    with _opened(track) as file:
        reader = _Reader(file, track.channel)
        for start_s, end_s in spans:
            count = max(0, round((end_s - start_s) * sample_rate))
            stop = round((end_s - track.offset_s) * file.samplerate)
            samples = reader.read(stop - round(count * file.samplerate / sample_rate), stop)
            if file.samplerate != sample_rate:
                samples = soxr.resample(samples, file.samplerate, sample_rate)
            yield np.pad(samples[:count], (0, max(0, count - len(samples))))


def stream(track: Track, sample_rate: int) -> Iterator[np.ndarray]:
    """The track in float32 blocks of any length, from the timeline's zero to the end of the file."""
    with _opened(track) as file:
        reader = _Reader(file, track.channel)
        resampler = soxr.ResampleStream(file.samplerate, sample_rate, 1)
        step = _BLOCK_S * file.samplerate
        for start in range(round(-track.offset_s * file.samplerate), file.frames, step):
            block = reader.read(start, min(start + step, file.frames))
            if file.samplerate != sample_rate:
                block = resampler.resample_chunk(block, last=start + step >= file.frames)
            yield block


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts an MP3 or Opus decoder.
        return False


class _Reader:
    """One channel by sample index. It keeps the last span, so that overlapping spans are decoded once."""

    def __init__(self, file: soundfile.SoundFile, channel: int) -> None:
        self._file, self._channel = file, channel
        lossy = file.format in ("OGG", "MP3")
        self._run_up = round(_RUN_UP_S * file.samplerate) * lossy
        self._reach = round(_SEEK_BEYOND_S * file.samplerate) * lossy
        self._kept = np.zeros(0, np.float32)
        self._position = 0  # of the file, and of the end of what is kept

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = np.zeros(stop - start, np.float32)
        first, last = max(start, 0), min(stop, self._file.frames)
        if first >= last:
            return samples
        if not self._position - len(self._kept) <= first <= self._position + self._reach:
            self._position = self._file.seek(max(0, first - self._run_up))
            self._kept = self._kept[:0]
        if last > self._position:
            fresh = self._file.read(last - self._position, "float32", always_2d=True)[:, self._channel]
            # An MP3's header may promise more than it holds.
            missing = np.zeros(last - self._position - len(fresh), np.float32)
            self._kept = np.concatenate([self._kept, fresh, missing])[first - last :]
            self._position = last
        samples[first - start : last - start] = self._kept[first - self._position :][: last - first]
        if not np.isfinite(samples).all():
            raise InputError(f"{self._file.name} holds samples that are not numbers. Export the recording again.")
        return samples


@contextmanager
def _opened(track: Track) -> Iterator[soundfile.SoundFile]:
    if not track.path.is_file():
        raise InputError(f"The audio file {track.path} is missing. Put it there, or correct its name.")
    try:
        with _Sequential(track.path) as file:
            if not 0 <= track.channel < file.channels:
                raise InputError(
                    f"{track.path} has {file.channels} channel(s), fewer than its speakers are said to use. "
                    "Correct the channels in the manifest."
                )
            yield file
    except soundfile.LibsndfileError as error:
        tool = "sph2pipe -f wav" if track.path.suffix.lower() == ".sph" else "ffmpeg"
        raise InputError(
            f"{track.path} cannot be read as audio: {error.error_string} Convert it to WAV, for example with {tool}."
        ) from None
