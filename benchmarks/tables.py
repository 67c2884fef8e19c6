"""How the benchmarks print their figures."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from turn_models.metrics.intervals import Estimate

LAG_S = 0.3  # of the recognizer, in every benchmark that reads words


def shown(estimate: Estimate, scale: float = 1, digits: int = 0) -> str:
    """With its 95% interval, where it has one."""
    value, low, high = (
        None if x is None else f"{scale * x:.{digits}f}" for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} [{low}, {high}]" if low and high else value or "N/A"


def print_table(rows: Iterable[Sequence[object]], titles: Sequence[str], digits: int = 2) -> None:
    print(tabulate(rows, titles, "github", floatfmt=f".{digits}f"), end="\n\n", flush=True)
