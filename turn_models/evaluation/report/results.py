"""The report folder: report.html, metrics.json, events.csv, figures/ and tables/."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from turn_models import files
from turn_models.corpus.readers.tables import write_table
from turn_models.evaluation.comparison import OperatingPoint
from turn_models.evaluation.report.examples import worst_moments
from turn_models.evaluation.report.figures import Curves, Figures, Replay, ReportContext, find
from turn_models.evaluation.report.page import write_page
from turn_models.evaluation.report.plots import Line, calibration_plot, curves_plot
from turn_models.evaluation.report.run_tables import report_tables
from turn_models.evaluation.report.tables import Table
from turn_models.evaluation.report.verdict import Verdict, method_notes, stamp, verdict
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.calibration import reliability

__all__ = ["Replay", "ReportContext", "Results", "write_events", "write_report"]

FORMAT_VERSION = 1
EVENT_COLUMNS = ("dialogue", "scenario", "speaker", "start_s", "end_s", "label", "gap_s", "p_end", "wait_s")
_IN_TERMINAL = ("classification", "latency", "operating_point", "comparison", "late_words", "intentions")


@dataclass(frozen=True)
class Results:
    title: str
    verdict: Verdict
    stamp: str  # synthetic speech and the like
    notes: list[str]
    findings: Figures
    tables: dict[str, Table]

    def text(self) -> str:
        """For the terminal."""
        opening = [self.verdict.headline, self.stamp, *self.verdict.details]
        tables = [self.tables[name].text() for name in _IN_TERMINAL if self.tables[name].rows]
        return "\n\n".join([wrapped(opening), *tables, wrapped(self.notes)])

    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        notes = [self.stamp] * bool(self.stamp) + self.notes
        head = {"format_version": FORMAT_VERSION, "title": self.title, "verdict": asdict(self.verdict), "notes": notes}
        return plain(head | asdict(self.findings))


def write_report(folder: Path, main: Scored, others: Sequence[Scored], context: ReportContext) -> Results:
    """Report on `main`, beside the timer and the `others`, which were scored on the same pauses."""
    findings, curves = find(main, others, context)
    notes = [*method_notes(findings.data, context.target_cut_in), *context.notes]
    notes += [f"{scored.name}: {note}" for scored in (main, *others) for note in scored.notes]
    mark = stamp(main.pauses, findings.data.upper_bound)
    results = Results(context.title, verdict(findings), mark, notes, findings, report_tables(findings))

    is_end = outcomes_of(main.pauses).is_end
    bins = [(scored.name, reliability(is_end, scored.scores.p_end)) for scored in (main, *others)]
    plots = {
        "curves": curves_plot("latency_curves", {context.title: _lines(findings, curves)}, context.target_cut_in, mark),
        "calibration": calibration_plot("calibration", context.title, bins, mark),
    }
    cut_ins, slowest = worst_moments(main, context.embed_audio)

    for plot in plots.values():
        plot.save(folder / "figures")
    for table in results.tables.values():
        table.save(folder / "tables", mark)
    write_events(folder / "events.csv", main)
    files.write_json(folder / "metrics.json", results.metrics())
    values = {"title": context.title, "results": results, "cut_ins": cut_ins, "slowest": slowest}
    write_page(folder / "report.html", "report.html", **values, **plots)
    return results


def write_events(path: Path, scored: Scored) -> None:
    rows = (
        (
            pause.dialogue.name,
            pause.dialogue.scenario,
            pause.ipu.speaker,
            round(pause.ipu.start_s, 6),
            round(pause.ipu.end_s, 6),
            "end" if pause.is_end else "hold",
            round(pause.gap_s, 6),
            f"{p_end:.9g}",
            round(wait_s, 6),
        )
        for pause, p_end, wait_s in zip(scored.pauses, scored.scores.p_end, scored.waits_s.tolist(), strict=True)
    )
    write_table(path, EVENT_COLUMNS, rows)


def plain(value: Any) -> Any:
    """Nested figures as JSON can hold them: keys are text, and a figure that does not exist is null."""
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value


def _lines(findings: Figures, curves: Curves) -> list[Line]:
    def dot(point: OperatingPoint) -> tuple[float, float] | None:
        cut_in, latency_s = point.cut_in.value, point.mean_latency_s.value
        return None if cut_in is None or latency_s is None else (cut_in, latency_s)

    model = findings.model
    names = [f"{model.name}, {findings.policy}", *(each.name for each in findings.others)]
    return [
        Line("Timer", curves.timer, baseline=True, point=dot(findings.timer.operating_point)),
        Line(f"{model.name}, label-based", curves.label_based, baseline=True),
        *(
            Line(name, curve, point=dot(each.operating_point))
            for name, curve, each in zip(names, curves.detectors, findings.detectors, strict=True)
        ),
    ]


def wrapped(sentences: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(sentence, 118, break_on_hyphens=False) for sentence in sentences if sentence)
