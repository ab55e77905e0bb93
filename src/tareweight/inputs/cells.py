"""Application of a parser to a column's cells, with errors that name the row and the column."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from tareweight.core.errors import InputError
from tareweight.inputs.batches import RecordBatch, SourceContext
from tareweight.inputs.columns.matching import ColumnPath
from tareweight.inputs.values import ParseError, format_for_error

FieldColumns = dict[str, Sequence[Any]]  # one batch's values, by item field


class FieldLocation(NamedTuple):
    """A field's column in one batch."""

    field: str
    column: ColumnPath
    batch: RecordBatch
    context: SourceContext

    def parse_distinct_cells(self, parse: Callable[[Any], Any], cells: Sequence[Hashable]) -> list[Any]:
        """Parse `cells`, calling `parse` once for each distinct value."""
        cache: dict[Hashable, Any] = dict.fromkeys(cells)
        for cell in cache:
            try:
                cache[cell] = parse(cell)
            except ParseError as error:
                raise self._make_error(cell, error, self.batch.row_numbers[cells.index(cell)]) from None
        return list(map(cache.__getitem__, cells))

    def parse_cells(self, parse: Callable[[Any], Any], cells: Sequence[Any]) -> list[Any]:
        values = []
        for row_number, cell in zip(self.batch.row_numbers, cells, strict=True):
            try:
                values.append(parse(cell))
            except ParseError as error:
                raise self._make_error(cell, error, row_number) from None
        return values

    def describe_error(self, cell: Any, error: ParseError) -> str:
        value = format_for_error(cell[0] if type(cell) is tuple else cell)
        return f"{value} in column {format_for_error(str(self.column))} {error}"

    def _make_error(self, cell: Any, error: ParseError, row_number: int) -> InputError:
        hint = f'If the column is not `{self.field}`, set `columns: {{{self.field}: ""}}`'
        return self.context.make_error(f"{self.describe_error(cell, error)}. {hint}", row_number)
