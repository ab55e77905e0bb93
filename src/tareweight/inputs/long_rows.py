"""Merging of the rows that a long table has for one item: by criterion, judge and presentation order."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_list
from tareweight.core.items import KEY_COLUMN, Answer, Pair, compute_content_key
from tareweight.inputs.item_builder import ItemBuilder
from tareweight.inputs.labels.criterion import get_names
from tareweight.inputs.labels.merging import merge_humans, merge_verdicts
from tareweight.inputs.parsers.winners import parse_order
from tareweight.inputs.values import format_for_error

_CONTENT_FIELDS: dict[type, tuple[str, ...]] = {
    Answer: ("question", "answer", "history", "messages", "model"),
    Pair: ("question", "answer_a", "answer_b", "model_a", "model_b"),
}
# Rows may differ in these. The first value is kept.
_OPTIONAL_FIELDS: dict[type, tuple[str, ...]] = {
    Answer: (
        *("context", "reference", "other_references", "reworded", "timestamp"),
        *("confidence", "cost", "latency", "input_tokens", "output_tokens"),
    ),
    Pair: ("context", "reference", "other_references", "reworded", "timestamp", "history"),
}


class _Slot(NamedTuple):
    """What distinguishes the rows of one item."""

    criterion: str
    judge: str
    order: str


def get_long_fields(builder: ItemBuilder) -> list[str]:
    """Return the fields by which one item has several rows, if any."""
    has_orders = {"id", "order"} <= builder.mapping.fields.keys()
    return builder.labels.row_fields + ["order"] * has_orders


def merge_long_rows(builder: ItemBuilder, *, model_as_system: bool) -> list[Any]:
    """Return one item for each id, system and rater. Without ids, rows are matched by their content."""
    fields, input_fields = builder.mapping.fields, builder.context.config.input_fields
    long_fields = get_long_fields(builder)
    has_unique_ids = "id" in fields and KEY_COLUMN not in builder.mapping.headers
    items: dict[tuple[Hashable, str], Any] = {}  # by identity and rater
    first_rows: dict[tuple[Hashable, str], int] = {}
    slot_rows: dict[tuple[Hashable, str, _Slot], int] = {}
    occurrences: Counter[Hashable] = Counter()
    for batch, batch_items in builder:
        columns = (get_names(fields[name] if name in long_fields else None, batch) for name in _Slot._fields)
        for row_number, item, *cells in zip(batch.row_numbers, batch_items, *columns, strict=True):
            if model_as_system:
                item.system = item.model
            slot = _Slot(cells[0], cells[1], (cells[2] and parse_order(cells[2])) or "ab")
            identity: Hashable = (item.id if "id" in fields else "", getattr(item, "system", ""))
            if not has_unique_ids:
                identity = (identity, compute_content_key(item, input_fields), getattr(item, "model", ""))
                occurrences[identity, item.rater, slot] += 1
                identity = (identity, occurrences[identity, item.rater, slot])
            merged_item = items.setdefault((identity, item.rater), item)
            first_row = first_rows.setdefault((identity, item.rater), row_number)
            if (slot_row := slot_rows.setdefault((identity, item.rater, slot), row_number)) != row_number:
                raise _make_duplicate_error(builder, (slot_row, row_number), slot, merged_item, item)
            if merged_item is not item and (conflicts := _merge_items(merged_item, item)):
                raise _make_conflict_error(builder, (first_row, row_number), item, conflicts)
    if "rater" in fields and builder.labels.row_fields:
        _share_verdicts(items)
    if "id" not in fields:
        for number, item in enumerate(items.values(), 1):
            item.id = str(number)
    return list(items.values())


def _merge_items(target: Any, source: Any) -> list[str]:
    """Add the labels of `source` to `target`, fill its empty fields, and return the conflicting fields."""
    conflicts = []
    content_fields = _CONTENT_FIELDS[type(target)]
    for field in (*content_fields, *_OPTIONAL_FIELDS[type(target)]):
        target_value, source_value = getattr(target, field), getattr(source, field)
        if source_value in (None, "", (), target_value):
            continue
        if target_value in (None, "", ()):
            setattr(target, field, source_value)
        elif field in content_fields:
            conflicts.append(field)
    return conflicts + merge_humans(target, source) + merge_verdicts(target, source)


def _share_verdicts(items: dict[tuple[Hashable, str], Any]) -> None:
    """Give each rater's item the verdicts that are recorded only in other raters' rows."""
    groups = defaultdict(list)
    for (identity, _), item in items.items():
        groups[identity].append(item)
    for first_item, *other_items in groups.values():
        for item in other_items:
            merge_verdicts(first_item, item)
        for item in other_items:
            merge_verdicts(item, first_item)


def _describe_rows(builder: ItemBuilder, row_numbers: Sequence[int]) -> str:
    return " and ".join(f"{builder.context.row_unit} {number}" for number in row_numbers)


def _make_conflict_error(
    builder: ItemBuilder, row_numbers: Sequence[int], item: Any, conflicts: Sequence[str]
) -> InputError:
    hint = "Give different items different ids"
    if isinstance(item, Pair):
        hint = "In both rows, a and b must refer to the original answers"
    return builder.context.make_error(
        f"{_describe_rows(builder, row_numbers)} both belong to {format_for_error(item.id)}, "
        f"but differ in {format_list(conflicts)}. {hint}"
    )


def _make_duplicate_error(
    builder: ItemBuilder, row_numbers: Sequence[int], slot: _Slot, first: Any, second: Any
) -> InputError:
    qualifiers = {
        "criterion": f" for {format_for_error(slot.criterion)}",
        "judge": f" by {format_for_error(slot.judge)}",
        "order": f" in order {slot.order}",
    }
    qualifier = "".join(qualifiers[field] for field in get_long_fields(builder))
    first_extra, second_extra = first.extra or {}, second.extra or {}
    columns = [
        format_for_error(name) for name, value in first_extra.items() if value != second_extra.get(name)
    ]
    has_verdicts = builder.mapping.verdict_field in builder.mapping.fields
    hint = "Keep one, or distinguish them in a `rater` column"
    if has_verdicts and columns:
        hint = f"They differ in {format_list(columns[:3])}: keep the rows of one judge with one prompt"
    elif has_verdicts:
        hint = "Keep one, or distinguish them in a `judge` column and select one with --recorded-by"
    return builder.context.make_error(
        f"{_describe_rows(builder, row_numbers)} both contain a {'verdict' if has_verdicts else 'label'} on "
        f"{format_for_error(second.id)}{qualifier}. {hint}"
    )
