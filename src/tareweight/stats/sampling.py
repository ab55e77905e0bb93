"""Stratified sampling by hash, which makes a sample reproducible and independent of row order."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
MIN_STRATUM_SAMPLE_SIZE = 2
OVERSAMPLING_FACTOR = 2


def count_prior_occurrences(keys: NDArray[Any], then_by: NDArray[Any] | None = None) -> IntArray:
    """Count, for each row, the earlier rows with the same key, ordered by `then_by` and then by index."""
    order = np.argsort(keys, kind="stable") if then_by is None else np.lexsort((then_by, keys))
    sorted_keys = keys[order]
    positions = np.arange(len(keys))
    is_group_start = np.ones(len(keys), dtype=bool)
    is_group_start[1:] = sorted_keys[1:] != sorted_keys[:-1]
    counts = np.empty(len(keys), dtype=np.int64)
    counts[order] = positions - np.maximum.accumulate(np.where(is_group_start, positions, 0))
    return counts


def hash_keys(keys: IntArray, salt: IntArray | int) -> IntArray:
    """Hash each key with its `salt`, by the SplitMix64 finaliser (Steele, Lea and Flood, 2014)."""
    salts = np.atleast_1d(salt % 2**63 if isinstance(salt, int) else salt).astype(np.uint64)
    hashes = keys.astype(np.uint64) + (salts + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ (hashes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ (hashes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (hashes ^ (hashes >> np.uint64(31))).astype(np.int64)


def draw_stratified_sample(
    strata: NDArray[Any],
    is_oversampled: BoolArray,
    priorities: IntArray,
    sample_size: int,
    is_preselected: BoolArray,
    minimum_rates: NDArray[Any] | None = None,
) -> BoolArray:
    """Draw a simple random sample from each stratum, and return the mask of the drawn rows.

    Args:
        strata: Each row's stratum.
        is_oversampled: The rows whose stratum is sampled at `OVERSAMPLING_FACTOR` times the base rate.
        priorities: A random number for each row. The lowest are drawn first.
        sample_size: The approximate number of rows to draw.
        is_preselected: Rows that are always drawn. They must be a random sample of their stratum.
        minimum_rates: For each row, the lowest rate at which its stratum is drawn, beyond `sample_size`.
    """
    row_count = len(strata)
    oversampled_count = int(is_oversampled.sum())
    base_rate = sample_size / (row_count + (OVERSAMPLING_FACTOR - 1) * oversampled_count)
    if OVERSAMPLING_FACTOR * base_rate >= 1:
        # The oversampled strata are drawn in full, so the other strata supply the remainder.
        remainder_rate = (sample_size - oversampled_count) / max(row_count - oversampled_count, 1)
        base_rate = max(remainder_rate, 1 / OVERSAMPLING_FACTOR)
    is_drawn = np.zeros(row_count, dtype=bool)
    stratum_members = [np.flatnonzero(strata == code) for code in np.unique(strata).tolist()]
    # Base-rate strata are drawn first, so that the factor applies to their rate after rounding up.
    for indices in sorted(stratum_members, key=lambda indices: bool(is_oversampled[indices[0]])):
        factor = OVERSAMPLING_FACTOR if is_oversampled[indices[0]] else 1
        target_count = ceil(round(factor * base_rate * len(indices), 9))
        preselected_count = int(is_preselected[indices].sum())
        minimum_count = 0 if minimum_rates is None else ceil(minimum_rates[indices[0]] * len(indices))
        draw_count = max(target_count, preselected_count, minimum_count, MIN_STRATUM_SAMPLE_SIZE)
        draw_count = min(draw_count, len(indices))
        order = np.lexsort((priorities[indices], ~is_preselected[indices]))
        is_drawn[indices[order[:draw_count]]] = True
        if factor == 1 and not minimum_count:
            base_rate = max(base_rate, draw_count / len(indices))
    return is_drawn
