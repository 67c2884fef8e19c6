"""95% intervals from a bootstrap over groups of pauses. Figures that share a `Bootstrap` are paired."""

from dataclasses import dataclass

import numpy as np
from scipy import special

DRAWS = 1000
FEWEST_GROUPS = 4  # resampling fewer says too little about the groups that were not seen
_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """`value` is None where it does not exist, and the bounds are None where the data cannot give them."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @property
    def sign(self) -> int:
        """1 or -1 where the interval excludes zero, and otherwise 0: the only ground for a claim."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


class Bootstrap:
    """Draws whole groups with replacement. An array of draws has the figure of the data itself in row 0."""

    def __init__(self, group: np.ndarray, draws: int = DRAWS, seed: int = 0) -> None:
        names, self.group = np.unique(group, return_inverse=True)
        self.groups = count = len(names)
        drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), draws if self.suffices else 0)
        self.weights = np.vstack([np.ones(count), drawn])  # [1 + draws, groups]

    @property
    def suffices(self) -> bool:
        return self.groups >= FEWEST_GROUPS

    def means(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The draws of the mean of `values`, which has an entry for each pause where `among` is true."""
        sums, counts = (np.bincount(self.group[among], each, self.groups) for each in (values, None))
        with np.errstate(invalid="ignore"):
            return self.weights @ sums / (self.weights @ counts)

    def estimate(self, draws: np.ndarray, lowest: float = -np.inf, highest: float = np.inf) -> Estimate:
        """NaN marks a draw without both classes, which is left out, and infinity a rate that was not reached."""
        value, others = float(draws[0]), draws[1:][~np.isnan(draws[1:])]
        if not np.isfinite(value):
            return Estimate(None)
        if len(others) < 0.9 * len(draws):
            return Estimate(value)
        bounds = np.quantile(others, [_TAIL, 1 - _TAIL], method="closest_observation")
        if not np.isfinite(bounds).all():
            return Estimate(value)
        # Percentiles of a few groups are lopsided, so neither side is nearer than a normal interval's. They are also
        # too narrow, by as much as a normal interval is beside Student's.
        normal = -special.ndtri(_TAIL) * others[np.isfinite(others)].std()
        if normal < 1e-12:
            return Estimate(value)
        count = self.groups
        widening = special.stdtrit(count - 1, _TAIL) / special.ndtri(_TAIL) * np.sqrt(count / (count - 1))
        low, high = value - widening * max(value - bounds[0], normal), value + widening * max(bounds[1] - value, normal)
        return Estimate(value, float(max(low, lowest)), float(min(high, highest)))

    def rate(self, happened: np.ndarray, among: np.ndarray) -> Estimate:
        """A share. Its interval is never narrower than the exact binomial one, as resampling no events would be."""
        share = self.estimate(self.means(happened, among), 0, 1)
        if share.value is None or not self.suffices:
            return share
        yes, no = happened.sum(), (~happened).sum()
        low = special.betaincinv(yes, no + 1, _TAIL) if yes else 0
        high = special.betaincinv(yes + 1, no, 1 - _TAIL) if no else 1
        return Estimate(
            share.value, float(low if share.low is None else min(share.low, low)), float(max(share.high or 0, high))
        )
