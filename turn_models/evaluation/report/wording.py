"""Sentences and table columns that several studies share. A difference is claimed only where its interval allows."""

from collections.abc import Sequence

from turn_models.corpus.dialogue import Pause
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.report.tables import MS, Unit, percent
from turn_models.metrics.intervals import Estimate
from turn_models.metrics.significance import Significance


def shown(estimate: Estimate, unit: Unit) -> str:
    return " ".join(unit.parts(estimate)).strip()


def sooner(name: str, other: str, gain_s: Estimate, comparison: Comparison, rate: float) -> str:
    """How `name` compares with `other` at a cut-in rate, as a clause."""
    holds = len(comparison.outcomes.holds_s)
    if holds * rate < 1:
        return f"{holds} test holds are too few to compare {name} with {other}"
    if gain_s.value is None:
        return f"{name} cannot be compared with {other}, as one of them never has so few cut-ins"
    size = f"{MS.number(abs(gain_s.value))} ms {'sooner' if gain_s.value >= 0 else 'later'}"
    if gain_s.low is None or gain_s.high is None:
        return f"{name} measured {size} than {other}, which may be chance: the test gives no interval"
    low, high = sorted(bound if gain_s.value >= 0 else -bound for bound in (gain_s.low, gain_s.high))
    interval = f"95% interval {MS.number(low)} to {MS.number(high)} ms"
    if gain_s.sign:
        return f"{name} answers {size} than {other} ({interval})"
    return f"{name} is not shown to differ from {other} ({size}, {interval})"


def p_value(test: Significance | None) -> str:
    if test is None:
        return "N/A"
    return "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"


def rate_columns(rates: Sequence[float], unit: Unit) -> list[tuple[str, Unit]]:
    return [(f"At {percent(rate)}", unit) for rate in rates]


def basis(pauses: Sequence[Pause], kind: str = "pauses") -> str:
    ends, dialogues = sum(pause.is_end for pause in pauses), len({pause.dialogue for pause in pauses})
    return f"{len(pauses):,} {kind} ({ends:,} ends, {len(pauses) - ends:,} holds) in {dialogues:,} dialogue(s)"


def intervals_note(comparison: Comparison) -> list[str]:
    count = comparison.bootstrap.groups
    note = f"Brackets are 95% intervals from a paired bootstrap over {count:,} {comparison.resampled}."
    return [note] * (count > 1)
