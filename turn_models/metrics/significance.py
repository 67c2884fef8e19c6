"""The two tests of Aldeneh et al."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Significance:
    statistic: float
    degrees_of_freedom: int
    p: float


def chi_square(counts: Any) -> Significance | None:
    """Whether the rows and columns of a table of counts are independent. None with under two of either in use."""
    counts = np.asarray(counts)
    counts = counts[counts.any(1)][:, counts.any(0)]
    if min(counts.shape) < 2:
        return None
    result = stats.chi2_contingency(counts, correction=False)
    return Significance(float(result.statistic), int(result.dof), float(result.pvalue))


def paired_t_test(first: Any, second: Any) -> Significance | None:
    """Two-sided, with a pair for each fold. None where the differences do not vary or one is unknown."""
    differences = np.subtract(first, second)
    if len(differences) < 2 or not np.ptp(differences) > 1e-12:
        return None
    result = stats.ttest_rel(first, second)
    return Significance(float(result.statistic), int(result.df), float(result.pvalue))
