"""A distribution-free confidence interval for the median."""

from math import floor, sqrt

import numpy as np

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray

MIN_SAMPLE_SIZE = 6  # below this, even the sample's range covers the median with probability under 95%


def estimate_median(values: FloatArray) -> Estimate | None:
    """Return the median of the non-NaN `values`, with two order statistics as its 95% interval."""
    sorted_values = np.sort(values[~np.isnan(values)])
    n = len(sorted_values)
    if n < MIN_SAMPLE_SIZE:
        return None
    tail_count = max(floor((n + 1 - Z95 * sqrt(n)) / 2) - 1, 0)
    median = (sorted_values[(n - 1) // 2] + sorted_values[n // 2]) / 2
    low, high = sorted_values[tail_count], sorted_values[n - 1 - tail_count]
    return Estimate(float(median), float(low), float(high), n)
