"""Joins of separate label and verdict files to the data, by id."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_count, format_list
from tareweight.core.items import Answer, Pair
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.columns.matching import ItemKind
from tareweight.inputs.columns.resolution import map_join_columns
from tareweight.inputs.id_validation import has_ids_shared_by_models, iter_unique_items
from tareweight.inputs.item_builder import ItemBuilder
from tareweight.inputs.labels.merging import has_human_label, merge_humans, merge_verdicts
from tareweight.inputs.labels.reader import LabelReader
from tareweight.inputs.values import format_for_error


class Join(ABC):
    """A hash join. The joined files are held in memory as entries, which are items without text."""

    def __init__(self, tables: Sequence[RecordBatchReader], kind: ItemKind, value_field: str) -> None:
        self.name = format_list([table.context.name for table in tables])
        self.columns = {value_field}
        self.label_readers: list[LabelReader] = []
        self._warnings = tables[0].context.warnings
        self._entries_by_id: dict[str, list[Any]] = {}
        self._matched_keys: dict[int, int] = {}  # id(entry) -> content key of the matched item
        self._example_data_id = ""
        map_columns = partial(map_join_columns, kind=kind, value_field=value_field)
        for table in tables:
            builder = ItemBuilder(table, map_columns)
            for entries in iter_unique_items(builder, model_as_system=has_ids_shared_by_models(builder)):
                for entry in entries:
                    if len(tables) > 1 and value_field == "human":
                        entry.rater = entry.rater or table.context.name
                    self._entries_by_id.setdefault(entry.id, []).append(entry)
            self.columns |= builder.mapping.fields.keys() & {"rater", "order", "reason", "judge"}
            self.label_readers.append(builder.labels)

    @abstractmethod
    def join_items(self, items: list[Any]) -> list[Any]:
        """Return `items` with the values of their matching entries."""

    def report_unmatched_ids(self, dataset_name: str) -> None:
        """Warn about ids that matched no item, or raise if none matched. Call after the last batch."""
        unmatched_ids = [
            entry_id
            for entry_id, entries in self._entries_by_id.items()
            if any(id(entry) not in self._matched_keys for entry in entries)
        ]
        if not self._matched_keys:
            raise InputError(
                f"{self.name}: none of its ids is in {dataset_name}. It has ids such as "
                f"{format_for_error(unmatched_ids[0])}, and the data such as "
                f"{format_for_error(self._example_data_id)}. Ids, and systems if given, must match as text."
            )
        if unmatched_ids:
            examples = ", ".join(map(format_for_error, unmatched_ids[:3]))
            id_count = format_count(len(unmatched_ids), "id")
            self._warnings.append(f"{self.name}: {id_count} not in {dataset_name}, such as {examples}.")

    def _match_entries(self, item: Answer | Pair) -> list[Any]:
        self._example_data_id = self._example_data_id or item.id
        entries = [entry for entry in self._entries_by_id.get(item.id, ()) if _is_same_system(entry, item)]
        for entry in entries:
            if self._matched_keys.setdefault(id(entry), item.key) != item.key:
                raise InputError(
                    f"{self.name}: the id {format_for_error(item.id)} matches several different rows of the "
                    "data. Add a `system` column to distinguish them, or read one data file at a time."
                )
            if isinstance(item, Pair) and _has_different_models(entry, item):
                raise InputError(
                    f"{self.name}: for the id {format_for_error(item.id)}, model_a and model_b differ from "
                    "the data. In both files, a and b must refer to the original answers."
                )
        return entries


def _is_same_system(entry: Answer | Pair, item: Answer | Pair) -> bool:
    if isinstance(entry, Pair) or isinstance(item, Pair):
        return True
    if entry.system and (item.system or item.model):
        return entry.system == (item.system or item.model) or (entry.system == entry.model == item.model)
    return not (entry.model and item.model) or entry.model == item.model


def _has_different_models(entry: Pair, item: Pair) -> bool:
    if not (entry.model_a and item.model_a):
        return False
    return (entry.model_a, entry.model_b) != (item.model_a, item.model_b)


def _clear_verdicts(item: Answer | Pair) -> None:
    """Only a table with an `order` column still has its own verdicts at this point."""
    if isinstance(item, Pair):
        item.votes, item.recorded = (), None
        for labels in (item.criteria or {}).values():
            labels.votes, labels.recorded = (), None


class VerdictJoin(Join):
    """Replaces all verdicts in the data, so that two judges are never mixed."""

    def __init__(self, tables: Sequence[RecordBatchReader], kind: ItemKind) -> None:
        super().__init__(tables, kind, "winner" if kind is Pair else "verdict")

    def join_items(self, items: list[Any]) -> list[Any]:
        for item in items:
            _clear_verdicts(item)
            if any(merge_verdicts(item, entry) for entry in self._match_entries(item)):
                raise InputError(
                    f"{self.name}: there are several verdicts on {format_for_error(item.id)}. Keep one."
                )
        return items


class LabelJoin(Join):
    """Replaces the labels of matching ids, producing one row for each rater."""

    def __init__(self, tables: Sequence[RecordBatchReader], kind: ItemKind) -> None:
        super().__init__(tables, kind, "human")
        self._first_raters: dict[tuple[str, str, int], str] = {}  # by id, system and content key

    def join_items(self, items: list[Any]) -> list[Any]:
        joined_items = []
        for item in items:
            entries = [entry for entry in self._match_entries(item) if has_human_label(entry)]
            if not entries:
                joined_items.append(item)
                continue
            # The data may repeat an item for each of its own raters. Only the first rater's row is joined.
            first_rater = self._first_raters.setdefault(
                (item.id, item.get_column("system"), item.key), item.rater
            )
            items_by_rater = {item.rater: item} if _drop_replaced_labels(item, entries) else {}
            for entry in entries if first_rater == item.rater else ():
                if entry.rater not in items_by_rater:
                    items_by_rater[entry.rater] = _copy_without_labels(item, entry.rater)
                if merge_humans(items_by_rater[entry.rater], entry):
                    raise InputError(
                        f"{self.name}: {format_for_error(entry.rater)} has several different labels on "
                        f"{format_for_error(item.id)}. Keep one."
                    )
            joined_items += items_by_rater.values()
        return joined_items


def _drop_replaced_labels(item: Answer | Pair, entries: Sequence[Any]) -> bool:
    """Remove the item's labels for the criteria that `entries` label. Return whether it has others."""
    item.human = None
    for name, labels in (item.criteria or {}).items():
        if any(name in entry.criteria and entry.criteria[name].human is not None for entry in entries):
            labels.human = None
    return has_human_label(item)


def _copy_without_labels(item: Answer | Pair, rater: str) -> Answer | Pair:
    criteria = item.criteria and {name: replace(labels, human=None) for name, labels in item.criteria.items()}
    return replace(item, rater=rater, criteria=criteria)
