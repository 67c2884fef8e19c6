"""Shows what a detector does: a live meter on the terminal, and a picture of a whole recording."""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from turn_models.runtime.audio.samples import as_samples
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.io.timed_lines import TimedEvent
from turn_models.runtime.policy import TIMES_S, sigmoid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAR, _QUIETEST_DB = 30, -60
_STATES = {"speech_start": "speaking", "speech_resumed": "speaking", "turn_end": "TURN END", "revised": "pause"}
_BIN_S = 0.02
_ROW_S, _MOST_ROWS = 30, 20


class Meter:
    """One line on standard error, redrawn in place."""

    def __init__(self) -> None:
        self._state = "listening"

    def watch(self, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        try:
            for chunk in chunks:
                level_db = 20 * math.log10(max(np.abs(as_samples(chunk)).max(initial=0), 1e-5))
                bar = "#" * round(_BAR * min(1, 1 - level_db / _QUIETEST_DB))
                self._draw(f"[{bar:<{_BAR}}] {level_db:4.0f} dB  {self._state}")
                yield chunk
        finally:
            self._draw("")

    def note(self, event: TurnEvent) -> None:
        self._state = _STATES.get(event.event, event.event)
        if event.p_end is not None:
            self._state += f"  p_end {event.p_end:.2f}, wait {event.wait_s:.2f} s"
        self._draw("")  # makes room for a line of output

    def _draw(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


class Timeline:
    """Keeps the waveform's outline and the events, to draw them at the end."""

    def __init__(self, sample_rate: int) -> None:
        try:
            import matplotlib  # noqa: F401
        except ImportError:
            raise InputError("--plot needs matplotlib. Run `pip install matplotlib`.") from None
        self._size, self._rate = round(_BIN_S * sample_rate), sample_rate
        self._peaks: list[float] = []
        self._events: list[TurnEvent] = []

    def watch(self, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        rest = np.zeros(0, np.float32)
        for chunk in chunks:
            rest = np.concatenate([rest, as_samples(chunk)])
            bins, rest = np.split(rest, [len(rest) - len(rest) % self._size])
            self._peaks += np.abs(bins).reshape(-1, self._size).max(1).tolist()
            yield chunk

    def note(self, event: TurnEvent) -> None:
        self._events.append(event)

    def figure(self, title: str, lines: Iterable[TimedEvent]) -> "Figure":
        from matplotlib.figure import Figure

        peaks = np.array(self._peaks) / max(max(self._peaks, default=0), 1e-3)
        times_s = np.arange(len(peaks)) * self._size / self._rate
        total_s = max([1.0, *times_s[-1:], *(event.time_s + 0.2 for event in self._events[-1:])])
        rows = min(math.ceil(total_s / _ROW_S), _MOST_ROWS)
        figure = Figure(figsize=(14, 0.9 + 1.5 * rows), layout="constrained")
        curve, robot = self._curve(), _robot_spans(lines, total_s)
        ends_s = [event.time_s for event in self._events if event.event == "turn_end"]
        for row, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
            start_s, stop_s = row * total_s / rows, (row + 1) * total_s / rows
            shown = slice(*np.searchsorted(times_s, [start_s, stop_s]))
            axes.broken_barh(robot, (0, 1), color="#fdf0d0", label="robot speaks" if robot else None)
            axes.fill_between(times_s[shown], 0.5 - peaks[shown] / 2, 0.5 + peaks[shown] / 2, color="0.7", label="user")
            axes.plot(*curve, color="#0072b2", linewidth=2, marker=".", markersize=2, label="p_end in a pause")
            axes.vlines(ends_s, 0, 1, color="#d55e00", label="turn end")
            axes.set(xlim=(start_s, stop_s), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1], ylabel="p_end")
        axes.set_xlabel("Time (s)")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
        figure.suptitle(title, x=0.01, horizontalalignment="left", parse_math=False)
        return figure

    def _curve(self) -> np.ndarray:
        """[2, points] Time and p_end, from each opinion until the next event, with gaps between."""
        pieces = [np.zeros((2, 0))]
        for event, following in zip(self._events, [*self._events[1:], None], strict=False):
            if event.event != "turn_end" and event.forecast is not None and event.wait_s is not None:
                stop_s = min(event.boundary_s + event.wait_s, following.time_s if following else math.inf)
                times_s = np.append(np.linspace(event.time_s, stop_s, 12), np.nan)
                logits = np.interp(times_s - event.boundary_s, TIMES_S[: len(event.forecast)], event.forecast)
                pieces.append(np.stack([times_s, sigmoid(logits)]))
        return np.hstack(pieces)


def _robot_spans(lines: Iterable[TimedEvent], total_s: float) -> list[tuple[float, float]]:
    """Start and duration."""
    marks = [line for line in lines if line.event != "text"]
    stops_s = [line.time_s for line in marks[1:]] + [total_s]
    pairs = zip(marks, stops_s, strict=False)
    return [(line.time_s, stop_s - line.time_s) for line, stop_s in pairs if line.event == "robot_start"]
