"""Saves a live conversation as a corpus: the user's audio, who spoke when, and what the recognizer heard."""

import csv
import json
import math
import os
import time
import uuid
import wave
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from turn_models.runtime.audio.vad import FRAME_S
from turn_models.runtime.errors import InputError
from turn_models.runtime.events import TurnEvent
from turn_models.runtime.inputs.text import normalize
from turn_models.runtime.patience import CUT_IN_S

USER, ROBOT = "user", "robot"
_PIECE_S, _LONGEST_PIECE_S = 120, 3600  # training splits by file, so a long conversation becomes several


@dataclass
class _Row:
    speaker: str
    start_s: float
    end_s: float
    text: str = ""
    act: str = "statement"  # or a short answer might be read as a backchannel
    announced: bool = True


class Recorder:
    """Every file can be read by its owner alone, and is whole after each turn, should the program be killed."""

    _rows: list[_Row]
    _last_text: tuple[str, bool] | None

    def __init__(self, folder: str | Path, sample_rate: int) -> None:
        self._folder, self._rate = Path(folder).expanduser(), sample_rate
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._begin(0.0)
        except OSError as error:
            raise InputError(f"Nothing can be recorded in {folder} ({error.strerror}). Give another folder.") from None

    def take_audio(self, samples: np.ndarray) -> None:
        self._wave.writeframes(np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes())

    def take_text(self, text: str, final: bool, time_s: float) -> None:
        line = {"time_s": round(time_s - self._start_s, 3), "speaker": USER, "text": text, "final": bool(final)}
        if (text, final) != self._last_text and (text.strip() or self._last_text):
            with self._open(".hypotheses.jsonl", "a") as file:
                file.write(json.dumps(line) + "\n")
            self._last_text = text, final

    def robot_started(self, text: str, time_s: float) -> None:
        last = self._last(ROBOT)
        if last and last.end_s == math.inf:
            last.text = f"{last.text} {normalize(text)}".strip()
            return
        self._rows = [row for row in self._rows if row.announced]
        self._rows.append(_Row(ROBOT, time_s, math.inf, normalize(text)))
        self._announces = True

    def robot_stopped(self, time_s: float) -> None:
        if (last := self._last(ROBOT)) and last.end_s == math.inf:
            last.end_s = time_s

    def take_turns(self, ipus: list[tuple[float, float]], events: list[TurnEvent], time_s: float, idle: bool) -> None:
        """`idle` if nobody is speaking or owed an answer."""
        self._rows += [_Row(USER, *span) for span in ipus]
        for event in events:
            self._take_event(event)
        last_s = max((row.end_s for row in self._rows[-3:]), default=self._start_s)
        length_s = time_s - self._start_s
        if length_s > _LONGEST_PIECE_S or (length_s > _PIECE_S and idle and self._rows and time_s > last_s):
            self.close(time_s)
            self._begin(time_s)
        elif any(event.event == "turn_end" for event in events):
            self._audio.flush()
            self._save_rows(time_s)

    def close(self, time_s: float) -> None:
        """A piece with no turn teaches nothing, and is not kept."""
        self._wave.close()
        self._audio.close()
        self._save_rows(time_s)
        if len({row.speaker for row in self._rows}) < 2:
            for path in self._folder.glob(f"{self._name}*"):
                path.unlink()

    def _begin(self, time_s: float) -> None:
        self._name, self._start_s = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}", time_s
        self._rows, self._last_text, self._announces = [], None, False
        self._audio = self._open(f"_{USER}.wav", "wb")
        self._wave = wave.open(self._audio, "wb")  # noqa: SIM115
        self._wave.setparams((1, 2, self._rate, 0, "NONE", ""))

    def _take_event(self, event: TurnEvent) -> None:
        own = [row for row in self._rows[-20:] if row.speaker == USER and row.end_s > event.boundary_s]
        if event.event in ("backchannel", "barge_in"):
            for row in own:
                row.act = "backchannel" if event.event == "backchannel" else "statement"
        elif event.event == "turn_dropped" and not ((last := self._last(ROBOT)) and last.end_s == math.inf):
            self._rows = [row for row in self._rows if row not in own]  # it was not speech
        elif event.event == "turn_end" and not self._announces:
            # With no robot announced, its reply is taken to start at the turn end.
            self._rows.append(_Row(ROBOT, event.time_s, event.time_s + CUT_IN_S, announced=False))
        elif event.event == "cut_in" and (last := self._last(ROBOT)) and not last.announced:
            self._rows.remove(last)

    def _last(self, speaker: str) -> _Row | None:
        return next((row for row in reversed(self._rows) if row.speaker == speaker), None)

    def _save_rows(self, time_s: float) -> None:
        with self._open(".partial", "w") as file:
            table = csv.writer(file)
            table.writerow(("speaker", "start", "end", "text", "act"))
            for row in sorted(self._rows, key=lambda row: row.start_s):
                start_s, end_s = max(row.start_s - self._start_s, 0), min(row.end_s, time_s + FRAME_S) - self._start_s
                if end_s > start_s:
                    table.writerow((row.speaker, f"{start_s:.3f}", f"{end_s:.3f}", row.text, row.act))
        (self._folder / f"{self._name}.partial").replace(self._folder / f"{self._name}.csv")

    def _open(self, ending: str, mode: str) -> IO[Any]:
        options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
        path = self._folder / f"{self._name}{ending}"
        return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600), **options)
