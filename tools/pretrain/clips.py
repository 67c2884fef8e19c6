"""Audio files that join many single utterances, each with a table that says where they are."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from turn_models import files
from turn_models.corpus.readers.tables import write_table
from turn_models.runtime.audio.vad import VAD_RATE

RATE = VAD_RATE  # the clips go to the VAD as they are
HELD_OUT = 0.04  # of each file, from its end


def read_clips(path: Path) -> Iterator[tuple[np.ndarray, dict[str, str]]]:
    """Each one's samples, and its row of the table."""
    audio, _ = soundfile.read(path, dtype="float32")
    with path.with_suffix(".csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            yield audio[round(float(row["start"]) * RATE) : round(float(row["end"]) * RATE)], row


def write_clips(path: Path, clips: Iterable[tuple[np.ndarray, str, bool]]) -> None:
    """Takes each one's samples, its text, and whether it finishes a turn."""
    silence, pieces, rows, start_s = np.zeros(RATE // 4, np.float32), [], [], 0.0
    for samples, text, is_end in clips:
        pieces.append(np.concatenate([silence, 0.5 * samples / np.abs(samples).max(), silence]))
        rows.append((round(start_s, 4), round(start_s := start_s + len(pieces[-1]) / RATE, 4), text, int(is_end)))
    write_table(path.with_suffix(".csv"), ("start", "end", "text", "is_end"), rows)
    with files.atomic(path) as scratch:
        soundfile.write(scratch, np.concatenate(pieces), RATE)
