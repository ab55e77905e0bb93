"""Header detection and row cleanup for grids of cells, as in CSV files and worksheets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, dropwhile
from typing import Any

from tareweight.config.models import Config
from tareweight.core.formatting import format_count
from tareweight.inputs import limits
from tareweight.inputs.aliases import (
    PRIMARY_FIELDS,
    TEXT_FIELDS,
    get_criterion_headers,
    normalize_header,
    resolve_field_name,
)
from tareweight.inputs.batches import RecordBatch, SourceContext
from tareweight.inputs.values import format_for_error, to_text

HEADER_SEARCH_ROWS = 50
Row = Sequence[Any]

_SUMMARY_LABEL_PATTERN = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
_MARKDOWN_SEPARATOR_PATTERN = re.compile(r"[ :]*---[ :-]*")


def _get_nonempty_cells(row: Row) -> list[str]:
    return [text for cell in row if (text := to_text(cell).strip())]


@lru_cache(maxsize=16)
def _get_configured_fields(columns: tuple[tuple[str, str], ...], criteria: tuple[str, ...]) -> dict[str, str]:
    wide_fields = {name: key.field for name, key in get_criterion_headers(criteria).items()}
    return wide_fields | {
        normalize_header(name): wide_fields.get(normalize_header(field), field)
        for field, header in columns
        for name in (header, header.partition(".")[0])
    }


def match_known_fields(row: Row, config: Config) -> set[str]:
    """Return the fields that `row` would define if it were the header."""
    configured_fields = _get_configured_fields(tuple(config.columns.items()), tuple(config.criteria))
    cells = (cell for cell in _get_nonempty_cells(row[: limits.MAX_COLUMNS]) if len(cell) < 1000)
    return {
        field
        for cell in cells
        if (field := configured_fields.get(normalize_header(cell)) or resolve_field_name(cell))
    }


def has_primary_field(row: Row, config: Config) -> bool:
    return not PRIMARY_FIELDS.isdisjoint(match_known_fields(row, config))


def find_header(rows: Sequence[Row], config: Config) -> int | None:
    """Return the index of the header, which may follow title rows, or None if all `rows` are empty."""
    if rows and len(fields := match_known_fields(rows[0], config)) > 1 and fields & PRIMARY_FIELDS:
        return 0  # the common case, which needs no row widths
    widths = [len(_get_nonempty_cells(row)) for row in rows]
    if not any(widths):
        return None
    max_width = max(widths)
    widest_index = widths.index(max_width)
    for index, row in enumerate(rows):
        fields = match_known_fields(row, config)
        # A single match could also be a title, or a data cell under a header in another language.
        is_plausible = len(fields) > 1 or (index <= widest_index and 2 * widths[index] > max_width)
        if fields & PRIMARY_FIELDS and is_plausible:
            return index
    if max_width == 1:
        return next(
            (index for index, row in enumerate(rows[:4]) if has_primary_field(row, config)), widest_index
        )
    return next(index for index, width in enumerate(widths) if 3 * width > 2 * max_width)


def read_grid(chunks: Iterable[list[Row]], context: SourceContext) -> Iterator[RecordBatch]:
    """Convert chunks of rows to batches. Rows are numbered as in a spreadsheet."""
    chunks = iter(chunks)
    leading_rows: list[Row] = []
    skipped_count = 0
    while len(leading_rows) < HEADER_SEARCH_ROWS and (chunk := next(chunks, None)):
        rows = chunk if leading_rows else list(dropwhile(lambda row: not _get_nonempty_cells(row), chunk))
        leading_rows += rows
        skipped_count += len(chunk) - len(rows)
    header_index = find_header(leading_rows[:HEADER_SEARCH_ROWS], context.config)
    if header_index is None:
        return
    parser = _RowParser(leading_rows[header_index], context)
    body = leading_rows[header_index + 1 :]
    if context.delimiter == "|" and body and _MARKDOWN_SEPARATOR_PATTERN.fullmatch("".join(body[0])):
        del body[0]
    first_row = skipped_count + len(leading_rows) - len(body) + 1
    for rows in chain([body], chunks):
        yield parser.build_batch(rows, range(first_row, first_row + len(rows)))
        first_row += len(rows)


class _RowParser:
    """Converts the rows under one header to batches, dropping empty, summary and repeated header rows."""

    def __init__(self, header: Row, context: SourceContext) -> None:
        if _get_nonempty_cells(header[limits.MAX_COLUMNS :]):
            raise context.make_error(limits.COLUMN_COUNT_MESSAGE)
        self._context = context
        self._header = [to_text(cell).strip() for cell in header[: limits.MAX_COLUMNS]]
        self._width = len(self._header)
        self._column_names = self._make_unique_names()
        self._first_column = next(index for index, name in enumerate(self._header) if name)
        fields = [match_known_fields([name], context.config) for name in self._header]
        self._primary_columns = [index for index, matches in enumerate(fields) if matches & PRIMARY_FIELDS]
        # A summary row may have a mean or a sum of labels, but it has no answer.
        answer_columns = [index for index, matches in enumerate(fields) if matches & TEXT_FIELDS]
        self._identifying_columns = answer_columns or self._primary_columns
        self._should_warn_about_sparse_row = all(
            {field} in fields[self._first_column + 1 :] for field in ("question", "answer")
        )

    def _make_unique_names(self) -> list[str]:
        counts = Counter(self._header)
        for name, count in counts.items():
            if count > 1 and match_known_fields([name], self._context.config):
                raise self._context.make_error(
                    f"{count} columns are named {format_for_error(name)}. Rename all but one"
                )
        return [
            name if name and counts[name] == 1 else f"{name} column {number}".lstrip()
            for number, name in enumerate(self._header, 1)
        ]

    def build_batch(self, rows: list[Row], row_numbers: Sequence[int]) -> RecordBatch:
        if not self._has_only_data_rows(rows):
            indices = [index for index, row in enumerate(rows) if row and self._is_data_row(row)]
            rows = [self._pad_row(rows[index], row_numbers[index]) for index in indices]
            row_numbers = [row_numbers[index] for index in indices]
        if self._should_warn_about_sparse_row:
            self._warn_about_sparse_row(rows, row_numbers)
        columns = zip(self._column_names, self._header, zip(*rows, strict=True), strict=False)
        return RecordBatch(
            row_numbers,
            {name: cells for name, header, cells in columns if header or _get_nonempty_cells(cells)},
        )

    def _has_only_data_rows(self, rows: list[Row]) -> bool:
        """A fast check on row widths and first cells, which avoids per-row cleanup in most batches."""
        if set(map(len, rows)) != {self._width}:
            return False
        first_column = self._first_column
        first_cells = {str(row[first_column]).strip() for row in rows}
        first_header = self._header[first_column]
        return first_cells.isdisjoint(
            ("", first_header, f"\ufeff{first_header}")
        ) and not self._is_summary_row(rows[-1])

    def _is_data_row(self, row: Row) -> bool:
        if len(row) == self._width == 1:
            # In a single column, `""` is an empty answer and a cell equal to the header is an answer too.
            return True
        cells = [to_text(cell).strip().removeprefix("\ufeff") for cell in row]
        if self._is_summary_row(row):
            self._context.add_warning(
                f"the summary row {format_for_error(cells[self._first_column])} was skipped"
            )
            return False
        return any(cells) and cells[: self._width] != self._header

    def _warn_about_sparse_row(self, rows: list[Row], row_numbers: Sequence[int]) -> None:
        """Warn once about a row with only a first cell, which may be a footnote and not an empty answer."""
        for row_number, row in zip(row_numbers, rows, strict=True):
            if row[-1] == "" and row.count("") == self._width - 1 and row[self._first_column] != "":
                self._should_warn_about_sparse_row = False
                self._context.add_warning(
                    f"row {row_number} contains only {format_for_error(row[self._first_column])}, "
                    "and counts as an empty answer. Remove such rows if they are not data"
                )
                return

    def _is_summary_row(self, row: Row) -> bool:
        if self._first_column in self._primary_columns or len(row) <= self._first_column:
            return False
        if not _SUMMARY_LABEL_PATTERN.fullmatch(to_text(row[self._first_column]).strip()):
            return False
        return not _get_nonempty_cells(
            [row[index] for index in self._identifying_columns if index < len(row)]
        )

    def _pad_row(self, row: Row, row_number: int) -> Row:
        """Pad `row` to the header's width. Reject surplus values, and a row that ends before the answer."""
        has_surplus_values = len(row) > self._width and _get_nonempty_cells(row[self._width :])
        if has_surplus_values or (self._primary_columns and len(row) <= self._primary_columns[0]):
            raise self._context.make_error(
                f"the row has {format_count(len(row), 'cell')}, but the header has {self._width}. "
                f"It starts with {format_for_error(row[0])}. Remove it if it is not data, "
                "or double-quote text that contains the delimiter or a line break",
                row_number,
            )
        return [*row[: self._width], *[""] * (self._width - len(row))]
