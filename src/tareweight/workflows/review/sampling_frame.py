"""The items that a queue can draw, and the sampling weight of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tareweight.core.weeks import truncate_to_week
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import IntArray
from tareweight.store import review_candidates
from tareweight.store.project import Store
from tareweight.store.review_candidates import FAILED_FLAG, JUDGED_FLAG, UNCERTAIN_FLAG, CandidateRows

# Oversampling makes the labels' weights unequal and so increases variance, which is why this factor is small.
HARD_ITEM_WEIGHT = 3.0
# Only a label on a judged item measures agreement. If a fifth are judged, 3 labels in 4 are on such items.
JUDGED_ITEM_WEIGHT = 12.0
EARLIER_WEEK_WEIGHT = 0.25
LIKELY_FAIL_WEIGHT = 5.0


@dataclass(frozen=True)
class SamplingFrame:
    """Distinct item keys in ascending order, with their sampling weights."""

    keys: IntArray
    weights: FloatArray

    def get_weights(self, keys: list[int]) -> list[float]:
        """Return the weight of each of `keys`, or 0 for one that is not in the frame."""
        indices = np.searchsorted(self.keys, keys).tolist()
        return [
            float(self.weights[index]) if index < len(self.keys) and self.keys[index] == key else 0.0
            for index, key in zip(indices, keys, strict=True)
        ]


EMPTY_FRAME = SamplingFrame(np.empty(0, np.int64), np.empty(0))


class _WeightedRows(NamedTuple):
    rows: CandidateRows
    base_weight: float


def iter_daily_frames(store: Store, *, pairs: bool) -> Iterator[SamplingFrame]:
    """Yield ever larger frames: the latest 2, 4, 8, ... stored weeks, and finally all stored answers."""
    if pairs:
        yield _build_daily_frame([_WeightedRows(review_candidates.load_pair_rows(store), 1.0)])
        return
    weeks: list[_WeightedRows] = []
    week_end = None
    latest_timestamp = review_candidates.find_latest_timestamp(store)
    while latest_timestamp is not None:
        week_start = truncate_to_week(latest_timestamp)
        rows = review_candidates.load_run_rows(store, week_start, week_end)
        weeks.append(_WeightedRows(rows, EARLIER_WEEK_WEIGHT if weeks else 1.0))
        week_end = week_start
        latest_timestamp = review_candidates.find_latest_timestamp(store, before=week_start)
        if latest_timestamp is None or (len(weeks) > 1 and len(weeks).bit_count() == 1):
            yield _build_daily_frame(weeks)
    run_keys = np.concatenate([EMPTY_FRAME.keys, *(week.rows["key"] for week in weeks)])
    standalone_rows = review_candidates.load_standalone_rows(store, run_keys)
    yield _build_daily_frame([*weeks, _WeightedRows(standalone_rows, EARLIER_WEEK_WEIGHT)])


def build_calibration_frame(store: Store, excluded_keys: set[int], *, pairs: bool) -> SamplingFrame:
    """Oversample likely fails among answers. Pairs have no fails, and so have equal weights."""
    rows = review_candidates.load_pair_rows(store) if pairs else review_candidates.load_failure_rows(store)
    rows = rows[~np.isin(rows["key"], np.fromiter(excluded_keys, np.int64))]
    keys, key_indices = np.unique(rows["key"], return_inverse=True)
    has_failed = np.bincount(key_indices, rows["flags"] & FAILED_FLAG) > 0
    return SamplingFrame(keys, np.where(has_failed & (not pairs), LIKELY_FAIL_WEIGHT, 1.0))


def _build_daily_frame(groups: list[_WeightedRows]) -> SamplingFrame:
    """An item's weight is the sum over its rows, since the report counts each row."""
    rows = np.concatenate([group.rows for group in groups])
    weights = np.concatenate([np.full(len(group.rows), group.base_weight) for group in groups])
    weights *= np.where(rows["flags"] & (FAILED_FLAG | UNCERTAIN_FLAG), HARD_ITEM_WEIGHT, 1)
    weights *= np.where(rows["flags"] & JUDGED_FLAG, JUDGED_ITEM_WEIGHT, 1)
    keys, key_indices = np.unique(rows["key"], return_inverse=True)
    return SamplingFrame(keys, np.bincount(key_indices, weights).astype(float))
