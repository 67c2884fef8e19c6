"""A table of figures, which goes to the terminal, a page and a CSV file alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from turn_models.corpus.readers.tables import write_table
from turn_models.metrics.intervals import Estimate

Cell = str | float | Estimate | None


@dataclass(frozen=True)
class Unit:
    """How a column's numbers are shown. The column's title names the unit."""

    scale: float
    decimals: int
    signed: bool = False

    def number(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "N/A"
        return f"{value * self.scale:{'+' if self.signed else ''}z.{self.decimals}f}"

    def parts(self, cell: Cell) -> tuple[str, str]:
        """The figure, and its interval if it has one."""
        if isinstance(cell, Estimate):
            bounded = self.number(cell.low) != self.number(cell.high)
            return self.number(cell.value), f"[{self.number(cell.low)}, {self.number(cell.high)}]" if bounded else ""
        return cell if isinstance(cell, str) else self.number(cell), ""

    def saved(self, cell: Cell, with_interval: bool) -> list[object]:
        if isinstance(cell, str):
            return [cell, "", ""] if with_interval else [cell]
        estimate = cell if isinstance(cell, Estimate) else Estimate(cell)
        values = [estimate.value, estimate.low, estimate.high] if with_interval else [estimate.value]
        return ["" if (text := self.number(value)) == "N/A" else text.removeprefix("+") for value in values]


TEXT, COUNT, SCORE, PERCENT, MS = Unit(0, 0), Unit(1, 0), Unit(1, 3), Unit(100, 1), Unit(1000, 0)
SCORE_GAIN, PERCENT_GAIN, MS_GAIN = Unit(1, 3, True), Unit(100, 1, True), Unit(1000, 0, True)


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    title: str
    columns: Sequence[tuple[str, Unit]]
    rows: Sequence[Sequence[Cell]]  # in seconds and shares, whatever the column shows
    caption: str = ""

    def shown(self) -> list[list[tuple[str, str]]]:
        return [[unit.parts(cell) for (_, unit), cell in zip(self.columns, row, strict=True)] for row in self.rows]

    @property
    def alignment(self) -> list[str]:
        return ["left" if unit is TEXT else "right" for _, unit in self.columns]

    def text(self) -> str:
        rows = [[" ".join(parts).strip() for parts in row] for row in self.shown()]
        header = [title for title, _ in self.columns]
        return f"{self.title}\n{tabulate(rows, header, disable_numparse=True, colalign=rows and self.alignment)}"

    def save(self, folder: Path, note: str = "") -> None:
        """Write `name`.csv, with an interval's bounds in columns of their own and `note` beside every row."""
        if not self.rows:
            return
        header: list[str] = []
        rows: list[list[object]] = [[] for _ in self.rows]
        for (title, unit), cells in zip(self.columns, zip(*self.rows, strict=True), strict=True):
            with_interval = any(isinstance(cell, Estimate) for cell in cells)
            header += [title, f"{title} low", f"{title} high"] if with_interval else [title]
            for row, cell in zip(rows, cells, strict=True):
                row += unit.saved(cell, with_interval)
        if note:
            header, rows = [*header, "Note"], [[*row, note] for row in rows]
        write_table(folder / f"{self.name}.csv", header, rows)


def percent(rate: float) -> str:
    """A rate that the user or a paper chose, such as 10% or 2.5%."""
    return f"{100 * rate:.4g}%"
