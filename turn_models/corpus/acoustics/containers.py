"""The sound in the files of phones and meeting tools, decoded by FFmpeg through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np

from turn_models.runtime.errors import InputError

# Whatever its name, a file must not turn out to be a playlist that leads to other files.
_FORMATS = {"format_whitelist": "mov,matroska,ogg,aac,mp3,wav"}
_JITTER_S = 0.02  # WebM rounds its times. A longer step is a real gap, as from a muted microphone


class Container:
    """The first sound track, on the video's clock. It has what `audio` uses of a soundfile.SoundFile."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _explained(path):
            self._file = _open(path)
            if not self._file.streams.audio or not getattr(self._file.streams.audio[0].codec_context, "rate", 0):
                self.close()
                raise InputError(
                    f"{path} has no sound that can be decoded. Give the recording's audio, or --ignore_audio."
                )
            self._stream = self._file.streams.audio[0]
            self.samplerate, self.channels = self._stream.rate, self._stream.channels
            self.frames = round(self._end_s() * self.samplerate)
        self._pieces = self._decoded()
        self._piece: tuple[int, np.ndarray] | None = None
        self._position = 0

    def close(self) -> None:
        self._file.close()

    def seek(self, position: int) -> int:
        with _explained(self._path):
            self._file.seek(int(position / self.samplerate / self._stream.time_base), stream=self._stream)
        self._pieces, self._piece, self._position = self._decoded(), None, position
        return position

    def read(self, count: int, dtype: str, always_2d: bool) -> np.ndarray:
        """[count, channels], with zeros where the file has no sound."""
        samples = np.zeros((count, self.channels), dtype)
        with _explained(self._path):
            while piece := self._piece or next(self._pieces, None):
                start, sound = piece[0] - self._position, piece[1]
                first, stop = max(start, 0), min(start + len(sound), count)
                if first < stop:
                    samples[first:stop] = sound[first - start : stop - start]
                self._piece = piece if start + len(sound) > count else None
                if self._piece:
                    break
        self._position += count
        return samples

    def _end_s(self) -> float:
        if self._stream.duration:
            return float(((self._stream.start_time or 0) + self._stream.duration) * self._stream.time_base)
        if self._file.duration:
            return self._file.duration / av.time_base
        return _last_packet_s(self._path, self._path.stat().st_mtime_ns)

    def _decoded(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame's position, and its samples as [samples, channels]."""
        scale = float(self._stream.time_base) * self.samplerate
        position = None
        for frame in self._file.decode(self._stream):
            if frame.sample_rate != self.samplerate or frame.layout.nb_channels not in (1, self.channels):
                raise InputError(f"{self._path} changes its sample rate or channels midway. Convert it to WAV.")
            stated = (position or 0) if frame.pts is None else round(frame.pts * scale)
            if position is None or abs(stated - position) > _JITTER_S * self.samplerate:
                position = stated
            sound = frame.to_ndarray()
            sound = sound.T if frame.format.is_planar else sound.reshape(frame.samples, -1)
            yield position, sound if sound.dtype.kind == "f" else sound / -float(np.iinfo(sound.dtype).min)
            position += len(sound)


@lru_cache(maxsize=4096)
def _last_packet_s(path: Path, _changed_ns: int) -> float:
    """A browser writes WebM as it records, and so states no length."""
    with _open(path) as file:
        packets = (packet for packet in file.demux(audio=0) if packet.pts is not None)
        return max((float((packet.pts + (packet.duration or 0)) * packet.time_base) for packet in packets), default=0.0)


def _open(path: Path) -> Any:
    return av.open(f"file:{path}", container_options=_FORMATS, metadata_errors="ignore")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as audio: {error.strerror}. Save it again, or as WAV.") from None
