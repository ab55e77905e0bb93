"""Which human labels count in the weekly metrics, and for which rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade
from tareweight.core.weeks import to_week_number
from tareweight.metrics.labels import aggregate_labels
from tareweight.stats.sampling import BoolArray, IntArray
from tareweight.store.records import Columns

_KEY_FILTER_SIZE = 2**20


def is_random_label(label: Label) -> bool:
    """Return whether `label` is blind and from a random sample: the daily queue, or `labels: random`."""
    is_sampled = label.source in ("daily", "file") and bool(label.inclusion_probability)
    return is_sampled and isinstance(label.value, Grade) and not label.was_verdict_visible


def build_label_columns(columns: Columns, labels: Sequence[Label], pass_at: float | None) -> Columns:
    """Return the columns `human` and `label_weight`, from the random labels.

    If an item recurs in several weeks, its label applies only to the week that it was drawn from.
    """
    keys = columns["key"]
    labels_by_key: dict[int, list[Label]] = defaultdict(list)
    for label in filter(is_random_label, labels):
        labels_by_key[label.key].append(label)
    human, label_weights = np.full(len(keys), np.nan), np.ones(len(keys))
    labeled_indices = np.flatnonzero(_match_keys(keys, np.array(sorted(labels_by_key), np.int64)))
    for indices in split_by_value(labeled_indices, keys[labeled_indices]):
        item_labels = labels_by_key[int(keys[indices[0]])]
        if len(indices) > 1:
            indices = _select_sampled_week(indices, columns, item_labels[0].created_at)
        values_by_rater = {label.rater: label.value for label in item_labels}
        majority = aggregate_labels(list(values_by_rater.values()), pass_at)
        # Excluding an even split would bias the sample.
        human[indices] = majority.passed if isinstance(majority, Grade) else 0.5
        label_weights[indices] = 1 / max(label.inclusion_probability or 0 for label in item_labels)
    return {"human": human, "label_weight": label_weights}


def count_excluded_labels(keys: IntArray, labels: Sequence[Label]) -> dict[str, int]:
    """Count, by source, the items among `keys` that have a label but no random one."""
    random_keys = {label.key for label in labels if is_random_label(label)}
    sources = {label.key: label.source for label in labels if label.key not in random_keys}
    excluded_keys = np.unique(keys[_match_keys(keys, np.array(sorted(sources), np.int64))])
    return dict(Counter[str](sources[key] for key in excluded_keys.tolist()).most_common())


def split_by_value(indices: IntArray, values: IntArray) -> list[IntArray]:
    """Group `indices` by their `values`, in ascending order of value."""
    if not len(indices):
        return []
    order = np.argsort(values, kind="stable")
    return np.split(indices[order], np.flatnonzero(np.diff(values[order])) + 1)


def _select_sampled_week(indices: IntArray, columns: Columns, labeled_at: float) -> IntArray:
    weeks = to_week_number(columns["timestamp"][indices].astype(np.int64))
    past_weeks = weeks[weeks <= to_week_number(int(labeled_at))]
    sampled_indices: IntArray = indices[weeks == (past_weeks.max() if len(past_weeks) else weeks.min())]
    return sampled_indices


def _match_keys(keys: IntArray, target_keys: IntArray) -> BoolArray:
    """Return `np.isin(keys, target_keys)` without sorting `keys`: their low bits exclude most of them."""
    key_filter = np.zeros(_KEY_FILTER_SIZE, bool)
    key_filter[target_keys & (_KEY_FILTER_SIZE - 1)] = True
    matches: BoolArray = key_filter[keys & (_KEY_FILTER_SIZE - 1)]
    matches[matches] = np.isin(keys[matches], target_keys)
    return matches
