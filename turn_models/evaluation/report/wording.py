"""Sentences and table columns that all reports share. A difference is claimed only where its interval allows."""

from collections.abc import Sequence

from turn_models.corpus.dialogue import Pause
from turn_models.evaluation.report.tables import MS, Unit, percent
from turn_models.metrics.intervals import FEWEST_GROUPS, Estimate
from turn_models.metrics.significance import Significance


def shown(estimate: Estimate, unit: Unit) -> str:
    return " ".join(unit.parts(estimate)).strip()


def sooner(name: str, other: str, gain_s: Estimate) -> str:
    """How `name` compares with `other`, as a clause."""
    if gain_s.value is None:
        return f"{name} cannot be compared with {other} at this rate"
    size = f"{MS.number(abs(gain_s.value))} ms {'sooner' if gain_s.value >= 0 else 'later'}"
    if gain_s.low is None or gain_s.high is None:
        return f"{name} measured {size} than {other}, which may be chance: the test is too small for an interval"
    low, high = sorted(bound if gain_s.value >= 0 else -bound for bound in (gain_s.low, gain_s.high))
    interval = f"95% interval {MS.number(low)} to {MS.number(high)} ms"
    if gain_s.sign:
        return f"{name} answers {size} than {other} ({interval})"
    return f"{name} is not shown to differ from {other} ({size}, {interval})"


def stamp(pauses: Sequence[Pause], upper_bound: bool = False) -> str:
    """The few words that go wherever a figure from these pauses does."""
    dialogues = {pause.dialogue for pause in pauses}
    caveats = {
        "Synthetic speech: these figures support no claim of accuracy.": any(each.synthetic for each in dialogues),
        "Upper bound: transcripts with no recognizer lag.": upper_bound,
        "Both speakers are scored, as no user was named.": any(not each.user for each in dialogues),
    }
    return " ".join(caveat for caveat, applies in caveats.items() if applies)


def words_note(lag_s: float | None, transcripts: bool) -> list[str]:
    """`lag_s` is None for a model that reads no words."""
    if lag_s is None:
        return []
    if not transcripts:
        return ["Words are a recognizer's timed hypotheses."]
    return [f"The transcript's words are delayed by a recognizer lag of {MS.number(lag_s)} ms."]


def p_value(test: Significance | None) -> str:
    if test is None:
        return "N/A"
    return "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"


def rate_columns(rates: Sequence[float], unit: Unit) -> list[tuple[str, Unit]]:
    return [(f"At {percent(rate)}", unit) for rate in rates]


def basis(pauses: Sequence[Pause], kind: str = "pauses") -> str:
    ends, dialogues = sum(pause.is_end for pause in pauses), len({pause.dialogue for pause in pauses})
    where = "one dialogue" if dialogues == 1 else f"{dialogues:,} dialogues"
    return f"{len(pauses):,} {kind} ({ends:,} ends, {len(pauses) - ends:,} holds) in {where}"


def intervals_note(count: int, resampled: str) -> str:
    if count < FEWEST_GROUPS:
        return f"There are no intervals, as those take {FEWEST_GROUPS} test dialogues or more."
    return f"Brackets are 95% intervals from a paired bootstrap over {count:,} {resampled}."
