"""The list of items: its filters, its rows, and the choices in its filter form."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgspec
from msgspec import json, structs

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade, get_preferred_side
from tareweight.metrics.labels import aggregate_labels
from tareweight.store.project import Store
from tareweight.store.records import RunRecord
from tareweight.store.statements import replace_nul_characters
from tareweight.store.view import catalog
from tareweight.store.view.filters import OUTPUT_FILTERS, ItemFilter
from tareweight.store.view.matching import Matches, find_matches
from tareweight.workflows.calibrate.history import AgreementSnapshot
from tareweight.workflows.labeling import load_labels_by_key


@dataclass(frozen=True)
class FilterChoices:
    runs: list[RunRecord]
    weeks: list[date]
    systems: list[str]
    criteria: list[str]
    checks: list[str]
    triggers: list[str]
    slices: dict[str, list[str]]  # the values of each column


def parse_filters(store: Store, parameters: Mapping[str, str]) -> ItemFilter:
    """Validate the parameters of a URL. Without `scope`, it is the one that the other filters imply."""
    values: dict[str, Any] = {
        name: replace_nul_characters(value) for name, value in parameters.items() if value
    }
    if not values.keys().isdisjoint(OUTPUT_FILTERS):
        values["scope"] = "outputs"
    elif "scope" not in values:
        values["scope"] = catalog.find_default_scope(store)
    try:
        filters = msgspec.convert(values, ItemFilter)
    except msgspec.ValidationError as error:
        raise InputError(f"Invalid filter: {error}.") from None
    if not filters.calibration:
        return filters
    result_id, snapshot = _find_calibration(store, filters)
    scope = "pairs" if snapshot.is_pairwise else "answers"
    return structs.replace(filters, scope=scope, calibration=result_id, criterion=snapshot.criterion)


def find_items(store: Store, config: Config, filters: ItemFilter) -> Matches:
    """Under `calibration`, a label is the raters' majority, and a verdict is the calibrated judge's."""
    if not filters.calibration:
        return find_matches(store, filters)
    agreed = _find_calibration(store, filters)[1].agreed
    criterion_config = (
        config.select_criterion(filters.criterion) if filters.criterion in config.criteria else config
    )
    labels = load_labels_by_key(store, criterion_config)
    pass_at = criterion_config.judge.human_numeric_scale.pass_at
    majorities = {key: _get_majority_name(list(labels[key].values()), pass_at) for key in agreed}
    keys = [key for key in agreed if filters.label in ("", "any", majorities[key])]
    if filters.scope == "pairs":
        # Agreement leaves out the pairs that the raters tied, but the confusion matrix has them.
        keys += [
            key
            for key in labels.keys() - agreed.keys()
            if filters.label == _get_majority_name(list(labels[key].values()), None) == "tie"
        ]
        return find_matches(store, structs.replace(filters, label=""), keys)
    if filters.verdict:
        keys = [key for key in keys if agreed[key] == (majorities[key] == filters.verdict)]
    if filters.disagreement:
        keys = [key for key in keys if not agreed[key]]
    return find_matches(store, structs.replace(filters, label="", verdict="", disagreement=""), keys)


def load_filter_choices(store: Store, config: Config) -> FilterChoices:
    runs, tags = store.runs.load_all(), catalog.list_tags(store)
    slices = defaultdict(list)
    for tag in tags:
        if tag.kind == "slice":
            slices[tag.name].append(tag.value or "")
    criteria = [*config.criteria, *(name for run in runs for name in run.criteria if name)]
    return FilterChoices(
        runs=runs,
        weeks=catalog.list_weeks(store),
        systems=catalog.list_systems(store),
        criteria=list(dict.fromkeys(criteria)),
        checks=list(dict.fromkeys(tag.name for tag in tags if tag.kind == "check")),
        triggers=[tag.name for tag in tags if tag.kind == "trigger" and tag.outcome],
        slices=dict(slices),
    )


def _find_calibration(store: Store, filters: ItemFilter) -> tuple[str, AgreementSnapshot]:
    for result in store.results.load("calibrate"):
        if filters.calibration in ("latest", result.id):
            for encoded in store.results.iter_snapshots("calibrate", result.id):
                snapshot = json.decode(encoded, type=AgreementSnapshot)
                if filters.calibration == result.id or snapshot.criterion == filters.criterion:
                    return result.id, snapshot
    raise InputError(f"There is no valid calibration {filters.calibration!r} in this store.")


def _get_majority_name(labels: list[Label], pass_at: float | None) -> str | None:
    value = aggregate_labels([label.value for label in labels], pass_at)
    if value is None:
        return None
    return value.name if isinstance(value, Grade) else get_preferred_side(value)
