"""Any detector's scores, from a CSV file with a row for each pause."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.corpus.readers.tables import Row, parse_number, read_table
from turn_models.evaluation.peers.policy import fit_peer
from turn_models.evaluation.scored import Scored
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import PAUSE_S, Scores, logit

COLUMNS = ("dialogue", "speaker", "end_s", "p_end")
TIME_COLUMN = "silence_s"  # optional: the time into the pause from which the row's score holds
TOLERANCE_S = 0.051  # end_s may be rounded to a tenth of a second


class ScoreFile:
    """Rows for other pauses are ignored, so one file can serve the validation and the test part."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opinions: dict[tuple[str, ...], dict[float, dict[float, float]]] = defaultdict(dict)
        for row in read_table(path, COLUMNS):
            end_s, p_end = self._number(row, "end_s", np.inf), self._number(row, "p_end", 1)
            silence_s = self._number(row, TIME_COLUMN, 60) if row[TIME_COLUMN] else PAUSE_S
            opinions = self._opinions[_key(row["dialogue"], row["speaker"])].setdefault(end_s, {})
            if opinions.setdefault(silence_s, p_end) != p_end:
                raise InputError(
                    f"{path}, line {row.line}: this pause already has another p_end. Keep one row, or tell them "
                    f"apart by a column {TIME_COLUMN}, the seconds into the pause."
                )
        self._ends_s = {key: sorted(ends) for key, ends in self._opinions.items()}

    def covers(self, pauses: Sequence[Pause]) -> np.ndarray:
        """[pauses] Whether the file scores each."""
        return np.array([bool(self._of(pause)) for pause in pauses], bool)

    def scores(self, pauses: Sequence[Pause]) -> Scores:
        found = [self._of(pause) for pause in pauses]
        if missing := [pause for pause, opinions in zip(pauses, found, strict=True) if not opinions]:
            raise InputError(
                f"{self._path} has no score for {len(missing)} of the {len(pauses)} pauses, such as "
                f"{_named(missing[0])}. Score every row of the report's events.csv, with end_s in seconds."
            )
        rows = []
        for number, opinions in enumerate(found):
            # No answer comes before 200 ms, so only the latest opinion by then matters.
            timed = {max(time_s, PAUSE_S): opinions[time_s] for time_s in sorted(opinions)}
            if PAUSE_S not in timed:
                raise InputError(
                    f"{self._path} has no score by {TIME_COLUMN} {PAUSE_S} for {_named(pauses[number])}. "
                    "Add that row, with a p_end of 0 if the detector has said nothing yet."
                )
            rows += [(number, time_s, p_end) for time_s, p_end in timed.items()]
        pause, from_s, p_end = np.reshape(rows, (-1, 3)).T
        return Scores(pause.astype(int), from_s, logit(p_end)[:, None])

    def _of(self, pause: Pause) -> dict[float, float]:
        key, end_s = _key(pause.dialogue.name, pause.ipu.speaker), pause.ipu.end_s
        ends_s = self._ends_s.get(key, [])
        after = bisect_left(ends_s, end_s)
        nearest_s = min(ends_s[max(0, after - 1) : after + 1], key=lambda each: abs(each - end_s), default=np.inf)
        return self._opinions[key][nearest_s] if abs(nearest_s - end_s) <= TOLERANCE_S else {}

    def _number(self, row: Row, column: str, most: float) -> float:
        number = parse_number(row[column])
        if number is None or not 0 <= number <= most:
            wanted = "a probability from 0 to 1" if column == "p_end" else "a time in seconds"
            raise InputError(f"{self._path}, line {row.line}: {column} is {row[column][:40]!r}. Give {wanted}.")
        return number


def external_peer(
    path: Path,
    validation_pauses: Sequence[Pause],
    test_pauses: Sequence[Pause],
    target_cut_in: float,
    min_wait_s: float = PAUSE_S,
) -> Scored:
    """The file's detector under its best policy, which is chosen on validation if the file scores all of that."""
    file = ScoreFile(path)
    test = file.scores(test_pauses)
    validation = file.scores(validation_pauses) if file.covers(validation_pauses).all() else None
    return fit_peer(path.stem, validation_pauses, validation, test_pauses, test, target_cut_in, min_wait_s)


def _named(pause: Pause) -> str:
    return f"dialogue {pause.dialogue.name!r}, speaker {pause.ipu.speaker!r}, end_s {pause.ipu.end_s:.3f}"


def _key(*names: str) -> tuple[str, ...]:
    # A name that came from a file name on macOS is decomposed, and one that was typed is not.
    return tuple(" ".join(unicodedata.normalize("NFKC", name).casefold().split()) for name in names)
