"""What a study found, for the terminal and as a folder with a page, tables and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from turn_models import files
from turn_models.evaluation.report.page import write_page
from turn_models.evaluation.report.plots import Plot
from turn_models.evaluation.report.results import plain, wrapped, write_events
from turn_models.evaluation.report.tables import Table
from turn_models.evaluation.scored import Scored
from turn_models.metrics.intervals import Estimate

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StudyReport:
    title: str
    conclusion: list[str]
    stamp: str  # synthetic speech and the like
    notes: list[str]
    tables: Sequence[Table]
    plots: Sequence[tuple[Plot, str]]  # each with its caption
    events: Mapping[str, Scored] = field(default_factory=dict)  # by file name
    listings: Sequence[Table] = ()  # too long to show, so only saved

    def text(self) -> str:
        """For the terminal, where the end is read first."""
        tables = [table.text() for table in self.tables if table.rows]
        return "\n\n".join([*tables, wrapped(self.notes), wrapped([self.stamp, *self.conclusion])])

    def write(self, folder: Path) -> None:
        for table in (*self.tables, *self.listings):
            table.save(folder / "tables", self.stamp)
        for plot, _ in self.plots:
            plot.save(folder / "figures")
        for name, scored in self.events.items():
            write_events(folder / "events" / f"{name}.csv", scored)
        metrics = {
            "format_version": FORMAT_VERSION,
            "title": self.title,
            "conclusion": self.conclusion,
            "notes": [self.stamp] * bool(self.stamp) + self.notes,
            "tables": {table.name: _records(table) for table in self.tables},
        }
        files.write_json(folder / "metrics.json", plain(metrics))
        write_page(folder / "report.html", "study.html", title=self.title, report=self)


def _records(table: Table) -> list[dict[str, Any]]:
    """In seconds and shares, so without the unit that a column's title names."""
    keys = [title.removesuffix(" (ms)").removesuffix(" (%)") for title, _ in table.columns]
    return [
        {key: asdict(cell) if isinstance(cell, Estimate) else cell for key, cell in zip(keys, row, strict=True)}
        for row in table.rows
    ]
