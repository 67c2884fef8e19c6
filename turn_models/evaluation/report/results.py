"""The report of `evaluate`: report.html, metrics.json, events.csv, figures/ and tables/."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from turn_models.evaluation.comparison import OperatingPoint
from turn_models.evaluation.report.document import Report, wrapped
from turn_models.evaluation.report.examples import Example, worst_moments
from turn_models.evaluation.report.figures import Curves, Figures, ReportContext, figures_of
from turn_models.evaluation.report.run_tables import report_tables
from turn_models.evaluation.report.tables import Table
from turn_models.evaluation.report.verdict import Verdict, deployed, verdict
from turn_models.evaluation.report.wording import basis, intervals_note, stamp, words_note
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.calibration import reliability
from turn_models.metrics.plots import Line, calibration_plot, curves_plot, waits_plot
from turn_models.training.folder import READY_MADE


@dataclass(frozen=True, kw_only=True)
class Results(Report):
    verdict: Verdict
    figures: Figures
    cut_ins: list[Example]
    slowest: list[Example]

    template = "report.html"

    @property
    def holds_voices(self) -> bool:  # type: ignore[override]
        return any(example.mp3 for example in (*self.cut_ins, *self.slowest))

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)

    def text(self) -> str:
        said = self.verdict
        opening = [said.headline, said.speed, said.interruptions, *said.details, self.stamp]
        closing = [*self.notes, f"Next: {said.advice}"]
        return "\n\n".join([wrapped(opening), self.table("operating_point").text(), wrapped(closing)])

    def figures_as_data(self) -> dict[str, Any]:
        return {"verdict": asdict(self.verdict)} | asdict(self.figures)


def write_report(folder: Path, main: Scored, others: Sequence[Scored], context: ReportContext) -> Results:
    """Report on `main`, beside the timer and the `others`, which were scored on the same pauses."""
    figures, curves = figures_of(main, others, context)
    data, said, mark = (
        figures.data,
        verdict(figures, context.small_encoder),
        stamp(main.pauses, figures.data.upper_bound),
    )
    notes = [f"Scored on {basis(main.pauses)}.", intervals_note(data.resampled_count, data.resampled)]
    if 0 < data.holds * context.target_cut_in < 10:
        notes.append(f"Holds are few: each one moves the cut-in rate by {100 / data.holds:.1f} points.")
    notes += [*words_note(data.recognizer_lag_s, data.transcripts), *context.notes]
    notes += [f"{scored.name}: {note}" for scored in (main, *others) for note in scored.notes]

    is_end = outcomes_of(main.pauses).is_end
    bins = [(scored.name, reliability(is_end, scored.scores.p_end)) for scored in (main, *others) if scored.drawn]
    lines = _lines(figures, curves, [scored.drawn for scored in (main, *others)])
    plots = [
        (waits_plot("waits", _waits(figures), mark), ""),
        (
            curves_plot("latency_curves", {context.title: lines}, context.target_cut_in, mark),
            "Lower and further left is better. A dot is the setting that is exported.",
        ),
        (
            calibration_plot("calibration", context.title, bins, mark),
            "Below the diagonal, a detector is too sure of an end. Larger dots hold more pauses.",
        ),
    ]
    cut_ins, slowest = worst_moments(main, context.embed_audio)
    results = Results(
        *(context.title, [said.headline], mark, notes, report_tables(figures), plots, {"events": main}),
        verdict=said,
        figures=figures,
        cut_ins=cut_ins,
        slowest=slowest,
    )
    results.write(folder)
    return results


def _dot(point: OperatingPoint) -> tuple[float, float] | None:
    cut_in, latency_s = point.cut_in.value, point.mean_latency_s.value
    return None if cut_in is None or latency_s is None else (cut_in, latency_s)


def _waits(figures: Figures) -> dict[str, tuple[float, float]]:
    point = deployed(figures)
    dots = {figures.model.name: _dot(point)}
    dots |= {each.name: _dot(each.operating_point) for each in figures.others if each.name == READY_MADE}
    if point.cut_in.value is not None and point.matched_timer_s:
        dots["Timer"] = point.cut_in.value, point.matched_timer_s
    return {name: dot for name, dot in dots.items() if dot}


def _lines(figures: Figures, curves: Curves, drawn: list[bool]) -> list[Line]:
    detectors = zip(curves.detectors, figures.detectors, drawn, strict=True)
    return [
        Line("Timer", curves.timer, baseline=True),
        Line(f"{figures.model.name}, label-based", curves.label_based, baseline=True),
        *(Line(each.name, curve, point=_dot(each.operating_point)) for curve, each, wanted in detectors if wanted),
    ]
