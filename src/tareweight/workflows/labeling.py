"""Joining items with their human labels, from the data file and the store."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from tareweight.config.models import Config
from tareweight.core.items import ItemT
from tareweight.core.labels import Label
from tareweight.core.sequences import MappedSequence
from tareweight.metrics.labels import LabeledItem, aggregate_labels, compute_label_weights
from tareweight.stats.grouping import group_rows
from tareweight.workflows.loading import LoadedDataset

if TYPE_CHECKING:
    from tareweight.store.project import Store


def attach_labels(
    dataset: LoadedDataset[ItemT], store: "Store | None", config: Config
) -> Sequence[LabeledItem[ItemT]]:
    """Merge several raters' rows of one id, and add the stored labels of the same content, lazily."""
    stored_labels = load_labels_by_key(store, config)
    pass_at = config.judge.human_grade_scale.pass_at or config.judge.human_numeric_scale.pass_at
    rows = ((hash((item.id, getattr(item, "system", ""), item.key)), item.key) for item in dataset.items)
    row_hashes, keys = np.fromiter(rows, np.dtype((np.int64, 2)), len(dataset.items)).T
    groups = group_rows(row_hashes)
    has_stored_labels = np.isin(keys[groups.first_indices], list(stored_labels))

    def load_group(group_index: int) -> list[ItemT]:
        return [dataset.items[index] for index in groups.get_rows(group_index)]

    def collect_labels(items: Sequence[ItemT]) -> tuple[Label, ...]:
        labels = {}
        # Without text the content key is only an id, which another file may use for something else.
        if items[0].key in stored_labels and (items[0].texts or dataset.is_stored):
            labels = dict(stored_labels[items[0].key])
        for item in () if dataset.is_stored else items:
            if item.human is not None:
                labels[item.rater] = Label(key=item.key, value=item.human, rater=item.rater)
        return tuple(labels.values())

    # Only a stored label has an inclusion probability.
    stored_indices = np.flatnonzero(has_stored_labels).tolist()
    weights = compute_label_weights([collect_labels(load_group(index)) for index in stored_indices])
    weights_by_group = dict(zip(stored_indices, weights, strict=True))

    def label_item(item: Any, group_index: int, other_rows: Sequence[Any] = ()) -> LabeledItem[Any]:
        if item.human is None and not other_rows and group_index not in weights_by_group:
            return LabeledItem(item, (), 1.0)
        labels = collect_labels([item, *other_rows])
        human = aggregate_labels([label.value for label in labels], pass_at)
        return LabeledItem(replace(item, human=human), labels, weights_by_group.get(group_index, 1.0))

    def label_group(group_index: int) -> LabeledItem[ItemT]:
        item, *other_rows = load_group(group_index)
        return label_item(item, group_index, other_rows)

    if len(groups) == len(dataset.items):
        return MappedSequence(label_item, dataset.items, range(len(groups)))
    return MappedSequence(label_group, range(len(groups)))


def merge_labels(dataset: LoadedDataset[ItemT], store: "Store | None", config: Config) -> Sequence[ItemT]:
    """Return the items of `attach_labels`, each with its aggregated label."""
    return MappedSequence(attrgetter("item"), attach_labels(dataset, store, config))


def load_labels_by_key(store: "Store | None", config: Config) -> dict[int, dict[str, Label]]:
    """Return each rater's latest blind label, except the weekly queue's, which selects hard items."""
    labels_by_key: dict[int, dict[str, Label]] = defaultdict(dict)
    labels = store.labels.load(config.judge, criterion=config.criterion_name) if store else ()
    for label in labels:
        if label.source != "weekly" and not label.was_verdict_visible:
            labels_by_key[label.key][label.rater] = label
    return labels_by_key
