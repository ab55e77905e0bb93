"""The stored labels that a judge has already judged, which no calibration on a subset may leave out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tareweight.config.models import Config
from tareweight.metrics.labels import LabeledItem
from tareweight.workflows.calibrate.history import AgreementSnapshot
from tareweight.workflows.labeling import attach_labels
from tareweight.workflows.loading import LoadedDataset

if TYPE_CHECKING:
    from tareweight.store.project import Store


def load_pooled_items(
    store: "Store",
    config: Config,
    dataset: LoadedDataset[Any],
    signature: str,
    snapshots: Sequence[AgreementSnapshot],
) -> list[LabeledItem[Any]]:
    """Return the labelled items outside `dataset` that were judged under `signature`, by any command."""
    criterion = config.criterion_name
    missing_keys = set(store.labels.list_calibration_keys(criterion)) - {item.key for item in dataset.items}
    if not missing_keys:
        return []
    judged_keys = {
        key for snapshot in snapshots if snapshot.signature == signature for key in snapshot.agreed
    }
    judged_keys |= store.judgements.load_by_judge(signature, criterion=criterion).keys()
    stored_items = store.items.find(missing_keys & judged_keys).values()
    items = [item for item in stored_items if isinstance(item, dataset.kind) and item.texts]
    labeled_items = attach_labels(replace(dataset, items=items, is_stored=True), store, config)
    return [labeled for labeled in labeled_items if labeled.item.human is not None]
