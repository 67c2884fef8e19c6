"""Spans of time: how much they cover, which one holds a moment, and times for words that have none."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from typing import Any, Generic, TypeVar

Span = tuple[float, float]
Written = tuple[float | None, float | None, str]  # a row's start, end and transcript, as far as the file gives them
T = TypeVar("T", bound=tuple[Any, ...])
_TOUCH_S = 1e-3


def covered_s(spans: Iterable[Span]) -> float:
    """The time that at least one span covers."""
    total_s, reached_s = 0.0, -float("inf")
    for start_s, end_s in sorted(spans):
        total_s += max(0.0, end_s - max(start_s, reached_s))
        reached_s = max(reached_s, end_s)
    return total_s


def covered_share(spans: list[Span], others: list[Span]) -> float:
    own_s = covered_s(spans)
    return (own_s + covered_s(others) - covered_s(spans + others)) / own_s if own_s else 0.0


class SpanIndex(Generic[T]):
    """Looks up tuples that begin with a start and an end. They may overlap."""

    def __init__(self, spans: Iterable[T]) -> None:
        self._spans = sorted(spans, key=lambda span: span[:2])
        self._starts_s = [span[0] for span in self._spans]
        self._furthest = list(accumulate(self._spans, self._later))

    @staticmethod
    def _later(one: T, other: T) -> T:
        return other if other[1] >= one[1] else one

    def over(self, start_s: float, end_s: float) -> T | None:
        """A span that overlaps this time, and does not just touch it."""
        if place := bisect_left(self._starts_s, end_s - _TOUCH_S):
            for found in (self._spans[place - 1], self._furthest[place - 1]):
                if found[1] > start_s + _TOUCH_S:
                    return found
        return None

    def at(self, start_s: float, end_s: float) -> T | None:
        """The span that holds the middle of this time."""
        middle_s = (start_s + end_s) / 2
        return self.over(middle_s - 1.001 * _TOUCH_S, middle_s + 1.001 * _TOUCH_S)


def with_times_shared_out(words: Sequence[Written], start_s: float | None, end_s: float | None) -> list[Written]:
    """Words with no times fill the time between their neighbours, or up to their utterance's start or end."""
    filled: list[Written] = []
    for timed, group in groupby(words, lambda word: None not in word[:2]):
        run = list(group)
        after = len(filled) + len(run)
        first_s = filled[-1][1] if filled else start_s
        last_s = words[after][0] if after < len(words) else end_s
        if timed or first_s is None or last_s is None:
            filled += run
            continue
        first_s = first_s if filled else min(first_s, last_s)
        step_s = max(last_s - first_s, 0) / len(run)
        filled += [(first_s + n * step_s, first_s + (n + 1) * step_s, word[2]) for n, word in enumerate(run)]
    return filled
