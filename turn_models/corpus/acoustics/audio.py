"""Reading a speaker's audio by the dialogue's timeline, at any sample rate and in bounded memory."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from turn_models.corpus.dialogue import MAX_TIME_S, Track
from turn_models.runtime.errors import InputError

CONTAINER_SUFFIXES = (".m4a", ".webm", ".mp4", ".mov", ".mkv")
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".oga", ".mp3", ".sph", ".aif", ".aiff", *CONTAINER_SUFFIXES)
_BLOCK_S = 10
_RUN_UP_S = 0.3  # a lossy decoder needs this long after a seek to give the true samples
_SEEK_BEYOND_S = 1.0  # nearer than this, decoding on is cheaper than seeking in a compressed file


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    duration_s: float


def audio_info(path: Path) -> AudioInfo:
    with closing(_open(path)) as file:
        return AudioInfo(file.samplerate, file.channels, file.frames / file.samplerate)


def read_span(track: Track, start_s: float, end_s: float, sample_rate: int) -> np.ndarray:
    """float32[round((end_s - start_s) * sample_rate)], with zeros where the file has no audio."""
    [samples] = read_spans(track, [(start_s, end_s)], sample_rate)
    return samples


def read_spans(track: Track, spans: Iterable[tuple[float, float]], sample_rate: int) -> Iterator[np.ndarray]:
    """`read_span` for many spans, fastest in order of start. Nothing after a span's end has any effect on it."""
    for samples in read_together([track], spans, sample_rate):
        yield samples[0]


def read_together(
    tracks: Sequence[Track], spans: Iterable[tuple[float, float]], sample_rate: int
) -> Iterator[np.ndarray]:
    """float32[tracks, samples] for each span. Channels of one file are decoded once."""
    with _readers(tracks) as readers:
        for start_s, end_s in spans:
            samples = np.zeros((len(tracks), max(0, round((end_s - start_s) * sample_rate))), np.float32)
            for reader in readers:
                piece = reader.span(end_s, samples.shape[1], sample_rate)[: samples.shape[1]]
                samples[reader.rows, : len(piece)] = piece.T
            yield samples


def stream(track: Track, sample_rate: int) -> Iterator[np.ndarray]:
    """The track in float32 blocks of any length, from the timeline's zero to the end of the file."""
    with _readers([track]) as [reader]:
        for block in reader.blocks(sample_rate):
            yield block[:, 0]


def stream_together(tracks: Sequence[Track], sample_rate: int, size: int) -> Iterator[np.ndarray]:
    """float32[tracks, size] from the timeline's zero until every file has ended, padded with zeros."""
    with _readers(tracks) as readers:
        streams = [_in_blocks_of(size, reader.blocks(sample_rate)) for reader in readers]
        for pieces in zip_longest(*streams):
            samples = np.zeros((len(tracks), size), np.float32)
            for reader, piece in zip(readers, pieces, strict=True):
                if piece is not None:
                    samples[reader.rows, : len(piece)] = piece.T
            yield samples


def _in_blocks_of(size: int, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    rest = None
    for block in blocks:
        rest = block if rest is None else np.concatenate([rest, block])
        while len(rest) >= size:
            yield rest[:size]
            rest = rest[size:]
    if rest is not None and len(rest):
        yield rest


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which restarts an MP3 or Opus decoder.
        return False


class _Reader:
    """The tracks that share a file, as [samples, tracks]. It keeps the last span, so that overlaps are decoded once."""

    def __init__(self, path: Path, file: Any, offset_s: float, channels: dict[int, int]) -> None:
        self.rows = list(channels)  # the tracks' places in the caller's list
        self._path, self._file, self._offset_s, self._channels = path, file, offset_s, list(channels.values())
        if not all(0 <= channel < file.channels for channel in self._channels):
            raise InputError(
                f"{path} has {file.channels} channel(s), fewer than its speakers are said to use. "
                "Correct the channels in the manifest."
            )
        lossy = not isinstance(file, soundfile.SoundFile) or file.format in ("OGG", "MP3")
        self._run_up = round(_RUN_UP_S * file.samplerate) if lossy else 0
        self._reach = round(_SEEK_BEYOND_S * file.samplerate) if lossy else 0
        self._kept = self._silence(0)
        self._position = 0  # of the file, and of the end of what is kept

    def span(self, end_s: float, count: int, sample_rate: int) -> np.ndarray:
        """About `count` samples up to `end_s`, cut before they are resampled."""
        rate = self._file.samplerate
        stop = round((end_s - self._offset_s) * rate)
        samples = self._read(stop - round(count * rate / sample_rate), stop)
        return samples if rate == sample_rate else soxr.resample(samples, rate, sample_rate)

    def blocks(self, sample_rate: int) -> Iterator[np.ndarray]:
        rate, frames = self._file.samplerate, self._file.frames
        resampler = soxr.ResampleStream(rate, sample_rate, len(self._channels))
        for start in range(round(-self._offset_s * rate), frames, _BLOCK_S * rate):
            stop = min(start + _BLOCK_S * rate, frames)
            block = self._read(start, stop)
            yield block if rate == sample_rate else resampler.resample_chunk(block, last=stop == frames)

    def _silence(self, count: int) -> np.ndarray:
        return np.zeros((count, len(self._channels)), np.float32)

    def _decoded(self, count: int) -> np.ndarray:
        if isinstance(self._file, soundfile.SoundFile) and self._file.subtype == "PCM_16":  # NumPy scales it sooner
            return self._file.read(count, "int16", always_2d=True)[:, self._channels] * np.float32(2**-15)
        return self._file.read(count, "float32", always_2d=True)[:, self._channels]

    def _read(self, start: int, stop: int) -> np.ndarray:
        samples = self._silence(stop - start)
        first, last = max(start, 0), min(stop, self._file.frames)
        if first >= last:
            return samples
        if not self._position - len(self._kept) <= first <= self._position + self._reach:
            with _explained(self._path):
                self._position = self._file.seek(max(0, first - self._run_up))
            self._kept = self._kept[:0]
        if last > self._position:
            with _explained(self._path):
                fresh = self._decoded(last - self._position)
            # An MP3's header may promise more than it holds.
            missing = self._silence(last - self._position - len(fresh))
            self._kept = np.concatenate([self._kept, fresh, missing])[first - last :]
            self._position = last
        samples[first - start : last - start] = self._kept[first - self._position :][: last - first]
        if not np.isfinite(samples).all():
            raise InputError(f"{self._path} holds samples that are not numbers. Export the recording again.")
        return samples


@contextmanager
def _readers(tracks: Sequence[Track]) -> Iterator[list[_Reader]]:
    channels: dict[tuple[Path, float], dict[int, int]] = defaultdict(dict)
    for row, track in enumerate(tracks):
        channels[track.path, track.offset_s][row] = track.channel
    with ExitStack() as stack:
        yield [
            _Reader(path, stack.enter_context(closing(_open(path, decoding=True))), offset_s, rows)
            for (path, offset_s), rows in channels.items()
        ]


def _open(path: Path, decoding: bool = False) -> Any:
    """A soundfile.SoundFile, or a Container, which has the same few methods."""
    if not path.is_file():
        raise InputError(f"The audio file {path} is missing. Put it there, or correct its name.")
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        file = _container(path)
    else:
        with _explained(path):
            file = _Sequential(os.fsencode(path))
        if decoding and file.subtype == "OPUS" and file.samplerate == 48_000:  # FFmpeg takes half the time
            file.close()
            file = _container(path)
    if file.frames > MAX_TIME_S * file.samplerate:
        file.close()
        raise InputError(f"{path} lasts over {MAX_TIME_S // 3600} hours. Split it into shorter recordings.")
    return file


def _container(path: Path) -> Any:
    from turn_models.corpus.acoustics.containers import Container  # slow to import, and few corpora need it

    return Container(path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        tool = "sph2pipe -f wav" if path.suffix.lower() == ".sph" else "ffmpeg"
        raise InputError(
            f"{path} cannot be read as audio: {error.error_string} Convert it to WAV, for example with {tool}."
        ) from None
