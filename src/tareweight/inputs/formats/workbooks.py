"""XLSX, ODS and XLS workbooks."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import IO, Any, NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from tareweight.core.errors import suggest_closest_match
from tareweight.core.formatting import format_list
from tareweight.inputs.batches import RecordBatch, SourceContext, iter_chunks
from tareweight.inputs.formats.header_detection import (
    HEADER_SEARCH_ROWS,
    Row,
    find_header,
    has_primary_field,
    read_grid,
)
from tareweight.inputs.values import format_for_error, to_json_value


class _Worksheet(NamedTuple):
    name: str
    cells: CalamineSheet
    merged_ranges: Any  # the first and last (row, column) of each range


class _SheetContent(IntEnum):
    """What a worksheet contains, in ascending order of preference."""

    EMPTY = 0
    TEXT = 1
    UNRECOGNIZED_TABLE = 2
    RECOGNIZED_TABLE = 3


def read_workbook(stream: IO[bytes], context: SourceContext) -> Iterator[RecordBatch]:
    stream.seek(0)
    try:
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheet = _select_sheet(workbook, context)
    except CalamineError as error:
        raise context.make_error(f"the workbook is corrupt or encrypted ({error})") from error
    if sheet is not None:
        yield from read_grid(iter_chunks(_iter_rows(sheet)), context)


def _select_sheet(workbook: CalamineWorkbook, context: SourceContext) -> _Worksheet | None:
    """Return the worksheet named by the `sheet` setting, or else the only one with the best content."""
    names, requested_name = workbook.sheet_names, context.config.sheet
    if requested_name and len(names) > 1:
        matches = [name for name in names if name.strip().casefold() == requested_name.strip().casefold()]
        if not matches:
            hint = suggest_closest_match(requested_name, names)
            raise context.make_error(f"there is no sheet {format_for_error(requested_name)}. {hint}")
        return _load_sheet(workbook, matches[0])
    best_content, best_sheet = _SheetContent.EMPTY, None
    candidate_heights: dict[str, int] = {}
    for metadata in workbook.sheets_metadata:
        if metadata.visible != SheetVisibleEnum.Visible:
            continue
        sheet = _load_sheet(workbook, metadata.name)
        content = _classify_sheet(sheet, context)
        if content > best_content:
            best_content, best_sheet, candidate_heights = content, sheet, {}
        if content == best_content != _SheetContent.EMPTY:
            candidate_heights[sheet.name] = sheet.cells.height
    if len(candidate_heights) > 1:
        choices = sorted(candidate_heights, key=lambda name: -candidate_heights[name])
        quoted_choices = [format_for_error(name) for name in choices]
        raise context.make_ambiguity_error(
            f"the sheets {format_list(quoted_choices)} could each be the data. "
            f"Choose in tare.yaml, as in `sheet: {quoted_choices[0]}`",
            "sheet",
            choices,
        )
    return best_sheet


def _classify_sheet(sheet: _Worksheet, context: SourceContext) -> _SheetContent:
    rows = list(islice(_iter_rows(sheet), HEADER_SEARCH_ROWS))
    header_index = find_header(rows, context.config)
    if header_index is None:
        return _SheetContent.EMPTY
    if header_index == len(rows) - 1:
        return _SheetContent.TEXT
    if has_primary_field(rows[header_index], context.config):
        return _SheetContent.RECOGNIZED_TABLE
    return _SheetContent.UNRECOGNIZED_TABLE if sheet.cells.width > 1 else _SheetContent.TEXT


def _load_sheet(workbook: CalamineWorkbook, name: str) -> _Worksheet:
    try:
        cells = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return _Worksheet(name, workbook.get_sheet_by_name(name, load_merged_cells=False), [])
    return _Worksheet(name, cells, cells.merged_cell_ranges or [])


def _iter_rows(sheet: _Worksheet) -> Iterator[Row]:
    """Yield the rows, copying a vertically merged cell into each row that it spans."""
    if sheet.cells.start is None:
        return
    column_offset = sheet.cells.start[1]
    merges_by_first_row: dict[int, list[tuple[int, int]]] = {}  # column index and last row
    for (first_row, column), (last_row, _) in sheet.merged_ranges:
        if last_row > first_row and 0 <= column - column_offset < sheet.cells.width:
            merges_by_first_row.setdefault(first_row, []).append((column - column_offset, last_row))
    active_merges: dict[int, tuple[Any, int]] = {}  # value and last row, by column index
    rows: Iterator[Row] = sheet.cells.iter_rows(preserve_errors=True)
    for row_index, cells in enumerate(rows):
        row = [cell if type(cell) is str else _convert_cell(cell) for cell in cells]
        for column, (value, last_row) in active_merges.items():
            if row_index <= last_row:
                row[column] = value
        for column, last_row in merges_by_first_row.get(row_index, ()):
            active_merges[column] = (row[column], last_row)
        yield row


def _convert_cell(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)  # worksheets store every number as a float, and display 7.0 as 7
    return cell.value if isinstance(cell, CellError) else to_json_value(cell)
