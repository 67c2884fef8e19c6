"""Plots of figures that were computed elsewhere. Nothing here touches matplotlib's global state."""

import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from turn_models import files
from turn_models.metrics.calibration import Reliability
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.latency import Curve

with matplotlib.rc_context():  # importing it registers the Japanese font, and would also make it everyone's default
    import matplotlib_fontja  # noqa: F401

_STYLE: Any = {
    "font.family": ["DejaVu Sans", "IPAexGothic"],
    "text.parse_math": False,  # a name with $ in it is no formula
    "text.usetex": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294")  # safe for the colour-blind
_WIDEST_CUT_IN = 0.4


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    description: str  # for those who cannot see it
    png: bytes
    pdf: bytes

    def save(self, folder: Path) -> None:
        files.write_bytes(folder / f"{self.name}.png", self.png)
        files.write_bytes(folder / f"{self.name}.pdf", self.pdf)


@dataclass(frozen=True)
class Line:
    name: str
    curve: Curve
    baseline: bool = False  # drawn in grey
    point: tuple[float, float] | None = None  # the cut-in rate and latency of the operating point


def curves_plot(name: str, panels: Mapping[str, Sequence[Line]], target_cut_in: float, note: str = "") -> Plot:
    """Cut-ins against latency, as in Lala's figures, with a titled panel for each entry."""
    with _figure(len(panels), (7.2, 4.4) if len(panels) == 1 else (5.4, 4.0)) as (figure, axes):
        for panel, (title, lines) in zip(axes, panels.items(), strict=True):
            _draw_curves(panel, title, lines, target_cut_in)
        return _rendered(figure, name, "Cut-in rate against mean latency; lower and further left is better", note)


def calibration_plot(name: str, title: str, detectors: Sequence[tuple[str, Reliability]], note: str = "") -> Plot:
    with _figure(1, (7.2, 4.4)) as (figure, (panel,)):
        handles = panel.plot([0, 1], [0, 1], "--", color="#555555", linewidth=1)
        for (_, bins), colour in zip(detectors, cycle(_COLOURS)):
            handles += panel.plot(bins.p_end, bins.end_share, color=colour)
            sizes = 8 + 300 * bins.pauses / bins.pauses.sum()
            panel.scatter(bins.p_end, bins.end_share, sizes, colour, zorder=3, clip_on=False)
        panel.set(xlim=(0, 1), ylim=(0, 1), xlabel="p_end, 200 ms into the pause", ylabel="Share that were ends")
        labels = ["Perfect", *(f"{_short(label)} (error {bins.error:.3f})" for label, bins in detectors)]
        panel.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.02, 1))
        panel.set_title(_short(title, 60), loc="left")
        return _rendered(figure, name, "The share of true ends against the probability given", note)


def bars_plot(name: str, title: str, label: str, shares: Mapping[str, Estimate], note: str = "") -> Plot:
    """A bar in percent for each share that exists, with its interval."""
    known = {key: share for key, share in shares.items() if share.value is not None}
    with _figure(1, (7.2, 1.4 + 0.4 * len(known))) as (figure, (panel,)):
        for row, share in enumerate(known.values()):
            panel.barh(row, 100 * (share.value or 0), 0.6, color=_COLOURS[5], zorder=2)
            if share.low is not None and share.high is not None:
                panel.plot([100 * share.low, 100 * share.high], [row, row], "|-", color="#1c2024", zorder=3)
        panel.set(xlim=(0, 100), xlabel=label, yticks=range(len(known)), yticklabels=list(known))
        panel.invert_yaxis()
        panel.set_title(title, loc="left")
        return _rendered(figure, name, f"{title}: {label}", note)


def waits_plot(name: str, dots: Mapping[str, tuple[float, float]], note: str = "") -> Plot:
    """A bar for each detector's mean wait, from its cut-in rate and latency."""
    with _figure(1, (5.2, 0.9 + 0.5 * len(dots))) as (figure, (panel,)):
        colours = ["#999999" if label == "Timer" else colour for label, colour in zip(dots, cycle(_COLOURS))]
        bars = panel.barh(list(map(_short, dots)), [1000 * wait_s for _, wait_s in dots.values()], 0.7, color=colours)
        labels = [f"{1000 * wait_s:.0f} ms\ninterrupts {cut_in:.0%}" for cut_in, wait_s in dots.values()]
        panel.bar_label(bars, labels, padding=5)
        panel.set_title("Wait before answering (shorter is better)", loc="left", fontsize=11)
        panel.set(xticks=[], xmargin=0.45)
        panel.spines["bottom"].set_visible(False)
        panel.grid(False)
        panel.invert_yaxis()
        return _rendered(figure, name, "The mean wait of each detector, and how often it interrupts", note)


def _draw_curves(panel: Axes, title: str, lines: Sequence[Line], target_cut_in: float) -> None:
    colours, dashes = cycle(_COLOURS), cycle(["--", ":", "-."])
    top = max(_WIDEST_CUT_IN, 1.25 * target_cut_in, *(1.1 * line.point[0] for line in lines if line.point))
    # The last few holds are very long, and would squeeze all the rest against the axis.
    handles, shown_s = [], [0.5, *(line.curve.latency_at(0.4 * target_cut_in) or 0 for line in lines[:1])]
    lines = [line for line in lines if not line.baseline or np.nanmin(line.curve.cut_in, initial=1) < top]
    for line in lines:
        best = line.curve.frontier()
        colour, dash = ("#555555", next(dashes)) if line.baseline else (next(colours), "-")
        handles += panel.plot(1000 * best.latency_s, 100 * best.cut_in, linestyle=dash, color=colour)
        if not line.baseline:
            shown_s.append(line.curve.latency_at(target_cut_in) or 0)
        if line.point:
            panel.plot(1000 * line.point[1], 100 * line.point[0], "o", color=colour, markeredgecolor="white", zorder=4)
            shown_s.append(line.point[1])
    handles.append(panel.axhline(100 * target_cut_in, color="#999999", linewidth=1, zorder=1.9))
    panel.set(xlim=(0, 1100 * np.max(shown_s)), ylim=(0, 100 * top), xlabel="Mean latency (ms)", ylabel="Cut-ins (%)")
    panel.legend(handles, [*(_short(line.name) for line in lines), "Target"], loc="upper right")
    panel.set_title(_short(title, 60), loc="left")


@contextmanager
def _figure(panels: int, size_in: tuple[float, float]) -> Iterator[tuple[Figure, list[Axes]]]:
    columns = min(panels, 2)
    rows = -(-panels // columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((size_in[0] * columns, size_in[1] * rows), layout="constrained")
        yield figure, [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]


def _rendered(figure: Figure, name: str, description: str, note: str) -> Plot:
    if note:
        figure.supxlabel(textwrap.fill(note, int(15 * figure.get_figwidth())), fontsize=8, color="#8a4b00")
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    figure.set_layout_engine("none")  # keep the layout just found
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, description, png.getvalue(), pdf.getvalue())


def _short(label: str, most: int = 36) -> str:
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"
