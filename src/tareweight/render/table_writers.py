"""Writing rows as CSV, TSV, XLSX, JSONL or Parquet, chosen by the file's suffix."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from msgspec import json

from tareweight.core.atomic_write import write_atomically
from tareweight.core.errors import InputError, require_extra, suggest_closest_match
from tareweight.render.delimited_text import format_cell, format_lines

TableRow = Sequence[Any]
TableWriter = Callable[[Path, Sequence[str], Iterable[TableRow]], None]

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_SHEET_NUMBER = 10**15  # a spreadsheet keeps 15 digits
_MAX_EXACT_FLOAT_INTEGER = 2**53
_ROWS_PER_GROUP = 5000
_WORKBOOK_OPTIONS = {
    "constant_memory": True,
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
    "remove_timezone": True,
    "use_zip64": True,
}


class _WorkbookLimitError(Exception):
    """The table exceeds a limit of the XLSX format."""


def write_table(path: Path, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    """Write `rows`, whose cells are JSON values or datetimes. After an error, `path` is unchanged."""
    write_rows = get_table_writer(path)
    try:
        with write_atomically(path) as temporary_path:
            write_rows(temporary_path, columns, rows)
    except _WorkbookLimitError as error:
        raise InputError(f"Cannot write {path}: {error}. Use .csv, .jsonl or .parquet.") from None


def build_dataframe(columns: Sequence[str], rows: Iterable[TableRow]) -> Any:
    try:
        import pandas
    except ImportError:
        raise InputError("A DataFrame needs pandas: pip install pandas. Or name a file to write.") from None
    return pandas.DataFrame(rows, columns=columns)


def get_table_writer(path: Path) -> TableWriter:
    """Raise an `InputError` if the suffix of `path` names no format."""
    writers: dict[str, TableWriter] = {
        ".csv": partial(_write_delimited, ","),
        ".tsv": partial(_write_delimited, "\t"),
        ".xlsx": _write_workbook,
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
    }
    suffix = path.suffix.lower()
    if suffix not in writers:
        raise InputError(
            f"The suffix of {path} names no table format. {suggest_closest_match(path.suffix, writers)}"
        )
    return writers[suffix]


def _write_delimited(delimiter: str, path: Path, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    # Without the byte order mark, Excel reads UTF-8 as its local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(format_lines([[name] for name in columns], delimiter))
        file.writelines(format_lines(group, delimiter) for group in _transpose_groups(iter(rows)))


def _write_json_lines(path: Path, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    with path.open("wb") as file:
        file.writelines(json.encode(dict(zip(columns, row, strict=True))) + b"\n" for row in rows)


def _write_workbook(path: Path, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    from xlsxwriter import Workbook

    if len(columns) > MAX_SHEET_COLUMNS:
        raise _WorkbookLimitError(f"it has {len(columns):,} columns, and a sheet holds {MAX_SHEET_COLUMNS:,}")
    with (
        TemporaryDirectory() as temporary_directory,
        path.open("wb") as file,
        Workbook(file, {"tmpdir": temporary_directory, **_WORKBOOK_OPTIONS}) as workbook,
    ):
        sheet = workbook.add_worksheet("items")
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        for column_index, name in enumerate(columns):
            width = 50 if name.startswith(("question", "answer")) else 19
            sheet.set_column(column_index, column_index, width)
            _write_cell(sheet, 0, column_index, name, name)
        row_index = 0
        for row_index, row in enumerate(rows, 1):
            if row_index >= MAX_SHEET_ROWS:
                raise _WorkbookLimitError(f"a sheet holds {MAX_SHEET_ROWS - 1:,} rows, and there are more")
            for column_index, cell in enumerate(row):
                if cell is not None:
                    _write_cell(sheet, row_index, column_index, cell, columns[column_index])
        sheet.autofilter(0, 0, row_index, len(columns) - 1)


def _write_cell(sheet: Any, row_index: int, column_index: int, cell: Any, column_name: str) -> None:
    """Write a number or a date as such only if the sheet represents it exactly."""
    if type(cell) is bool:
        sheet.write_boolean(row_index, column_index, cell)
    elif type(cell) in (int, float) and abs(cell) < _MAX_EXACT_SHEET_NUMBER:
        sheet.write_number(row_index, column_index, cell)
    elif isinstance(cell, datetime) and not cell.microsecond and cell.year > 1900:
        sheet.write_datetime(row_index, column_index, cell)
    else:
        text = format_cell(cell)
        length = len(text.encode("utf-16-le")) // 2
        if length > MAX_CELL_CHARACTERS:
            raise _WorkbookLimitError(
                f"'{column_name}' in row {row_index + 1:,} has {length:,} characters, "
                f"and a cell holds {MAX_CELL_CHARACTERS:,}"
            )
        sheet.write_string(row_index, column_index, text)


def _write_parquet(path: Path, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    with require_extra("parquet", "Writing Parquet"):
        import pyarrow.parquet

    # A column's type is known only after its last cell, so the row groups are buffered in a file.
    cell_types: list[set[type]] = [set() for _ in columns]
    with TemporaryFile() as spool:
        group_count = 0
        for group in _transpose_groups(iter(rows)):
            for column_types, cells in zip(cell_types, group, strict=True):
                column_types.update(map(_get_cell_type, cells))
            pickle.dump(group, spool)
            group_count += 1
        spool.seek(0)
        native_types = {
            frozenset({bool}): pyarrow.bool_(),
            frozenset({int}): pyarrow.int64(),
            frozenset({float}): pyarrow.float64(),
            frozenset({int, float}): pyarrow.float64(),
            frozenset({datetime}): pyarrow.timestamp("us", "UTC"),
        }
        arrow_types = [
            native_types.get(frozenset(types - {type(None)}), pyarrow.string()) for types in cell_types
        ]
        schema = pyarrow.schema(zip(columns, arrow_types, strict=True))
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for _ in range(group_count):
                arrays = [
                    _format_column(cells) if arrow_type == pyarrow.string() else cells
                    for arrow_type, cells in zip(arrow_types, pickle.load(spool), strict=True)
                ]
                writer.write_table(pyarrow.table(arrays, schema=schema))


def _get_cell_type(cell: Any) -> type:
    return str if type(cell) is int and abs(cell) > _MAX_EXACT_FLOAT_INTEGER else type(cell)


def _format_column(cells: Iterable[Any]) -> list[str | None]:
    return [None if cell is None else format_cell(cell) for cell in cells]


def _transpose_groups(rows: Iterator[TableRow]) -> Iterator[list[Sequence[Any]]]:
    while group := list(islice(rows, _ROWS_PER_GROUP)):
        yield list(zip(*group, strict=True))
