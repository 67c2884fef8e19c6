"""How much of one set of time spans lies within another."""

from collections.abc import Iterable

Span = tuple[float, float]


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
