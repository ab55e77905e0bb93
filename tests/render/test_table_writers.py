import csv
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from python_calamine import load_workbook

from tareweight import InputError
from tareweight.core.formula_escaping import escape_formula, unescape_formula
from tareweight.render import table_writers
from tareweight.render.table_writers import write_table

TIMESTAMP = datetime(2026, 11, 13, 9, 30, tzinfo=UTC)
COLUMNS = ["=name", "score", "when", "id", "big", "nested"]
ROW = ["=2+3", -0.25, TIMESTAMP, "007", 2**62, {"a": [1]}]


def write_file(suffix, columns=COLUMNS, rows=(ROW,)):
    write_table(path := Path(f"out.{suffix}"), columns, iter(rows))
    return path


def read_sheet(path):
    return load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("TSV", "\t")])
def test_csv_escapes_formulas(suffix, delimiter):
    with write_file(suffix).open(encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file, delimiter=delimiter)
    assert header[0] == "'=name"
    assert row == ["'=2+3", "-0.25", "2026-11-13T09:30:00Z", "007", str(2**62), '{"a":[1]}']


def test_workbook_writes_formulas_as_strings():
    path = write_file("xlsx")
    assert read_sheet(path) == [
        COLUMNS,
        ["=2+3", -0.25, TIMESTAMP.replace(tzinfo=None), "007", str(2**62), '{"a":[1]}'],
    ]
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_json_lines_keep_values_unchanged():
    row = json.loads(write_file("jsonl").read_text())
    assert row == dict(zip(COLUMNS, ROW, strict=True)) | {"when": "2026-11-13T09:30:00Z"}


def test_parquet_infers_column_type_from_all_rows(monkeypatch):
    monkeypatch.setattr(table_writers, "_ROWS_PER_GROUP", 2)
    rows = [[None, 1, "pass", None]] * 3 + [[True, 0.5, 7, TIMESTAMP]]
    table = parquet.read_table(write_file("parquet", list("abcd"), rows))
    assert table.to_pylist()[-1] == {"a": True, "b": 0.5, "c": "7", "d": TIMESTAMP}
    assert table.num_rows == 4


@given(st.text("'=+-@ \t\r\n5.a", max_size=6))
def test_formula_escaping_round_trips(text):
    assert unescape_formula(escaped := escape_formula(text)) == text
    assert not escaped.startswith(("\t", "\r"))
    assert not escaped.lstrip().startswith(("=", "+", "@", "-a"))


def test_workbook_keeps_long_text_that_resembles_its_markup():
    text = "<r>" + "&" * 32_760 + "</r>"
    assert read_sheet(write_file("xlsx", ["answer"], [[text]]))[1] == [text]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([["a"]] * 3, "holds 2 rows"), ([["a"], ["😀" * 16_384]], "'answer' in row 3 has 32,768 characters")],
)
def test_table_over_workbook_limits_is_rejected(monkeypatch, rows, message):
    monkeypatch.setattr(table_writers, "MAX_SHEET_ROWS", 3)
    with pytest.raises(InputError, match=message):
        write_file("xlsx", ["answer"], rows)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_error_keeps_the_existing_file(suffix):
    def generate_rows():
        yield ROW
        raise KeyboardInterrupt

    before = write_file(suffix).read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write_file(suffix, rows=generate_rows())
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


@pytest.mark.parametrize("name", ["out.xls", "out", "file/out.csv", "directory.csv"])
def test_invalid_path_raises_input_error(name):
    Path("file").touch()
    Path("directory.csv").mkdir()
    with pytest.raises(InputError, match=name):
        write_table(Path(name), COLUMNS, [ROW])
