"""What `evaluate` or a study found, for the terminal and as a folder with a page, tables and plots."""

import base64
import math
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from turn_models import files, written
from turn_models.corpus.readers.tables import write_table
from turn_models.evaluation.report.tables import Table
from turn_models.evaluation.scored import Scored
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.plots import Plot

FORMAT_VERSION = 2
PAGE, METRICS = "report.html", "metrics.json"
_EVENT_COLUMNS = ("dialogue", "scenario", "speaker", "start_s", "end_s", "label", "gap_s", "p_end", "wait_s")


@dataclass(frozen=True)
class Report:
    title: str
    conclusion: list[str]  # the headline first
    stamp: str  # synthetic speech and the like
    notes: list[str]
    tables: Sequence[Table]
    plots: Sequence[tuple[Plot, str]]  # each with its caption
    events: Mapping[str, Scored] = field(default_factory=dict)  # by the file's path, less .csv
    listings: Sequence[Table] = ()  # too long to show, so only saved

    template = "page.html"
    holds_voices = False

    def text(self) -> str:
        """For the terminal, where the end is read first."""
        tables = [table.text() for table in self.tables if table.rows]
        return "\n\n".join([*tables, wrapped(self.notes), wrapped([self.stamp, *self.conclusion])])

    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        notes = [self.stamp, *self.notes] if self.stamp else self.notes
        return _plain({"format_version": FORMAT_VERSION, "title": self.title, "notes": notes} | self.figures_as_data())

    def figures_as_data(self) -> dict[str, Any]:
        return {"conclusion": self.conclusion, "tables": {table.name: _records(table) for table in self.tables}}

    def write(self, folder: Path) -> None:
        """Replaces an earlier report, and no file of the user's."""
        with tempfile.TemporaryDirectory() as name:
            draft = Path(name)
            for table in (*self.tables, *self.listings):
                table.save(draft / "tables", self.stamp)
            for plot, _ in self.plots:
                plot.save(draft / "figures")
            for stem, scored in self.events.items():
                write_events(draft / f"{stem}.csv", scored)
            files.write_json(draft / METRICS, self.metrics())
            contents = {path.relative_to(draft).as_posix(): path.read_bytes() for path in draft.rglob("*.*")}
        written.write(folder, contents | {PAGE: self._page().encode()}, private=[PAGE] if self.holds_voices else [])

    def _page(self) -> str:
        """One file with no script, in which whatever a user wrote stays text."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("turn_models.evaluation.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
        return environment.get_template(self.template).render(report=self)


def wrapped(sentences: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(sentence, 100, break_on_hyphens=False) for sentence in sentences if sentence)


def write_events(path: Path, scored: Scored) -> None:
    rows = [
        (
            *(pause.dialogue.name, pause.dialogue.scenario, pause.ipu.speaker),
            *(round(pause.ipu.start_s, 6), round(pause.ipu.end_s, 6), "end" if pause.is_end else "hold"),
            *(round(pause.gap_s, 6), f"{p_end:.9g}", round(wait_s, 6)),
        )
        for pause, p_end, wait_s in zip(scored.pauses, scored.scores.p_end, scored.waits_s.tolist(), strict=True)
    ]
    write_table(path, _EVENT_COLUMNS, rows)


def _records(table: Table) -> list[dict[str, Any]]:
    """In seconds and shares, so without the unit that a column's title names."""
    keys = [title.removesuffix(" (ms)").removesuffix(" (%)") for title, _ in table.columns]
    return [
        {key: asdict(cell) if isinstance(cell, Estimate) else cell for key, cell in zip(keys, row, strict=True)}
        for row in table.rows
    ]


def _plain(value: Any) -> Any:
    """Nested figures as JSON can hold them: keys are text, and a figure that does not exist is null."""
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value
