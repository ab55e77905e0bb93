"""The columns of an export that come from the items themselves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from tareweight.core.items import KEY_COLUMN, Answer, CriterionLabels, Item, ItemT
from tareweight.store.export import ROWS_PER_BATCH
from tareweight.store.items import decode_item
from tareweight.workflows.export.columns import (
    COLUMN_INDICES,
    Cells,
    Columns,
    add_criterion_suffix,
    has_values,
    serialize_verdict,
    to_columns,
)

_VERDICT_FIELDS = ("human", "rater", "verdict", "reason", "cause", "probabilities")
# `Item.get_column` gives these as a data file spells them, where the field on the right is set.
_STRUCTURED_FIELDS = {"messages": "messages", "context": "context", "reference": "other_references"}


def build_batch(items: Sequence[Item], stored_columns: Columns) -> Columns:
    """Combine the items' own fields, `stored_columns`, and the other columns of the items' files."""
    fields = [name for name in items[0].__struct_fields__ if name in COLUMN_INDICES]
    columns: Columns = {
        name: _get_field_column(items, name)
        for name in fields
        if name not in _VERDICT_FIELDS and name not in stored_columns
    }
    columns |= stored_columns
    columns[KEY_COLUMN] = ["k" + item.key.to_bytes(8, signed=True).hex() for item in items]
    for name, cells in columns.items():
        if not name.startswith("answer") and "" in cells:
            columns[name] = [None if cell == "" else cell for cell in cells]
    columns = {name: cells for name, cells in columns.items() if has_values(cells)}
    _add_extra_columns(columns, [item.extra or {} for item in items])
    return columns


def list_recorded_verdicts(item: Item) -> Mapping[str, Any]:
    """Return, by criterion, the objects that hold the item's recorded verdict or votes."""
    return item.criteria or {"": item}


def build_recorded_cells(item: Answer) -> Cells:
    cells: Cells = {}
    for criterion, record in list_recorded_verdicts(item).items():
        cells |= add_criterion_suffix(_build_verdict_cells(record), criterion)
    return cells


def _build_verdict_cells(record: Answer | CriterionLabels) -> Cells:
    return {
        "verdict": serialize_verdict(record.verdict),
        "reason": record.reason,
        "cause": record.cause,
        "probabilities": record.probabilities,
    }


def _get_field_column(items: Sequence[Item], name: str) -> list[Any]:
    if name in _STRUCTURED_FIELDS and any(map(attrgetter(_STRUCTURED_FIELDS[name]), items)):
        return [item.get_column(name) for item in items]
    if name in ("messages", "context"):
        return []
    return list(map(attrgetter(name), items))


def _add_extra_columns(columns: Columns, extras: Sequence[Cells]) -> None:
    """A column whose name the export uses gets the suffix `_column`, where its value differs."""
    for name, cells in to_columns(extras).items():
        if name not in COLUMN_INDICES and name not in columns:
            columns[name] = cells
            continue
        own_cells = columns.get(name) or [None] * len(cells)
        # In a row that was read from an export, a value that differs is merely out of date.
        other_cells = [
            None if cell == own_cell or KEY_COLUMN in extra else cell
            for cell, own_cell, extra in zip(cells, own_cells, extras, strict=True)
        ]
        if has_values(other_cells):
            columns[f"{name}_column"] = other_cells


def iter_sorted_batches(rows: Iterable[Any], item_type: type[ItemT]) -> Iterator[list[ItemT]]:
    """Decode rows of (key, body), and yield them in batches by id, with numeric ids in order."""
    items = [decode_item(item_type, key, body) for key, body in rows]
    items.sort(key=lambda item: (len(item.id), item.id))
    for start in range(0, len(items), ROWS_PER_BATCH):
        yield items[start : start + ROWS_PER_BATCH]
