"""Conversion of record batches to items. Values are parsed column by column, for speed."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_list
from tareweight.inputs.batches import RecordBatch, RecordBatchReader
from tareweight.inputs.cells import FieldLocation
from tareweight.inputs.columns.mapping import MappingFactory
from tareweight.inputs.item_text import TextFieldReader
from tareweight.inputs.labels.reader import LabelReader
from tareweight.inputs.parsers.dates import DateParser
from tareweight.inputs.parsers.numbers import NUMBER_SPECS, NumberParser
from tareweight.inputs.values import format_for_error, to_identifiers, to_text


class ItemBatch(NamedTuple):
    rows: RecordBatch
    items: list[Any]


class ItemBuilder:
    """Converts the batches of one table to items. Content keys are assigned by the caller."""

    def __init__(self, table: RecordBatchReader, map_columns: MappingFactory) -> None:
        self.table, self.context = table, table.context
        self._map_columns = map_columns
        self._parsers: dict[str, NumberParser | DateParser] = {}
        self._item_count = 0
        if table.is_empty:
            raise self.context.make_error("there are no rows")
        self._headers = table.get_headers()
        try:
            self.mapping = map_columns(table, self._headers)
        except InputError:
            # In JSON, a required key may first appear in a later row.
            self._headers = table.get_headers(None)
            self.mapping = map_columns(table, self._headers)
        self.labels = LabelReader(table, self.mapping)
        self._texts = TextFieldReader(table)

    def __iter__(self) -> Iterator[ItemBatch]:
        for unfiltered_batch in self.table:
            if not self.mapping.headers.issuperset(unfiltered_batch.columns):
                self._extend_mapping(unfiltered_batch)
            batch = self.labels.filter_rows(unfiltered_batch)
            if batch.row_numbers:
                yield ItemBatch(batch, self._build_items(batch))
        self.labels.warn_about_unused_range()

    def get_ids(self, batch: RecordBatch) -> Sequence[str]:
        """Return the id column, with the row number in place of an empty id."""
        ids = to_identifiers(self.mapping.fields["id"].get_cells(batch))
        if all(ids):
            return ids
        unit = self.context.row_unit
        return [item_id or f"{unit} {number}" for item_id, number in zip(ids, batch.row_numbers, strict=True)]

    def _iter_remaining_cells(self, field: str) -> Iterator[Sequence[Any]]:
        return map(self.mapping.fields[field].get_cells, self.table.peek_batches())

    def _extend_mapping(self, batch: RecordBatch) -> None:
        self._headers = list(dict.fromkeys([*self._headers, *batch.columns]))
        previous, self.mapping = self.mapping, self._map_columns(self.table, self._headers)
        is_remapped = any(
            self.mapping.fields.get(field) != column for field, column in previous.fields.items()
        )
        if is_remapped or self.mapping.has_text != previous.has_text:
            new_headers = [format_for_error(name) for name in batch.columns if name not in previous.headers]
            raise self.context.make_error(
                f"rows from about here add {format_list(new_headers[:5])}, which changes the column mapping "
                "of earlier rows. Give all rows the same keys",
                batch.row_numbers[0],
            )
        if self.mapping.label_columns != previous.label_columns:
            self.labels = LabelReader(self.table, self.mapping)

    def _build_items(self, batch: RecordBatch) -> list[Any]:
        fields = self.mapping.fields
        values = self._texts.parse_texts(self.mapping, batch) | self.labels.parse_labels(batch)
        for field in ("system", "model", "model_a", "model_b", "rater"):
            if field in fields:
                values[field] = to_identifiers(fields[field].get_cells(batch))
        for field in (*NUMBER_SPECS, "timestamp"):
            if field in fields:
                values[field] = self._parse_measurements(field, batch)
        if self.mapping.extras:
            values["extra"] = self._collect_extras(batch)

        first_id = self._item_count + 1
        self._item_count += len(batch.row_numbers)
        ids = self.get_ids(batch) if "id" in fields else map(str, range(first_id, self._item_count + 1))
        kind = self.mapping.kind
        items = [kind(id=item_id) for item_id in ids]
        for field, column in values.items():
            deque(map(setattr, items, repeat(field), column), maxlen=0)  # runs the loop in C
        return items

    def _create_parser(self, field: str) -> NumberParser | DateParser:
        lookahead = partial(self._iter_remaining_cells, field)
        if field == "timestamp":
            return DateParser(lookahead, self.context)
        return NumberParser(NUMBER_SPECS[field], str(self.mapping.fields[field]), lookahead, self.context)

    def _parse_measurements(self, field: str, batch: RecordBatch) -> Sequence[Any]:
        column = self.mapping.fields[field]
        cells = column.get_cells(batch)
        if field not in self._parsers:
            self._parsers[field] = self._create_parser(field)
        parser = self._parsers[field]
        if values := parser.try_fast_path(cells):  # such cells cannot contradict the detected format
            return values
        parser.format_detector.scan_cells(cells)
        if examples := parser.format_detector.describe_conflict():
            header = format_for_error(str(column))
            raise self.context.make_error(f"column {header} has both {examples}. Use one format")
        if values := parser.try_fast_path(cells):
            return values
        location = FieldLocation(field, column, batch, self.context)
        # Lists and dicts are unhashable, and True would share a cache entry with 1.
        if set(map(type, cells)).isdisjoint((list, dict, bool)):
            return location.parse_distinct_cells(parser, cells)
        return location.parse_cells(parser, cells)

    def _collect_extras(self, batch: RecordBatch) -> list[dict[str, Any]]:
        columns = {name: column.get_cells(batch) for name, column in self.mapping.extras.items()}
        # These enter the content key, which must not depend on whether a format distinguishes 30 from "30".
        for name in columns.keys() & self.context.config.input_fields:
            columns[name] = [cell if type(cell) in (list, dict) else to_text(cell) for cell in columns[name]]
        return list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
