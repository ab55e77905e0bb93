import bz2
import csv
import gzip
import io
import json
import math
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch
from xml.sax.saxutils import escape

import numpy
import pandas
import polars
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tareweight.core.items import Answer, compute_content_key
from tareweight.core.verdicts import FAIL, PASS
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.formats import streams
from tests.support.reading import (
    SAMPLE_FILE_NAMES,
    get_input_error,
    read_all,
    read_field,
    read_items,
    write_file,
)
from tests.support.shared import get_shared_path


def to_grid(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def make_delimited_writer(delimiter, encoding="utf-8"):
    def write_rows(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(to_grid(rows))
        return text.getvalue().encode(encoding)

    return write_rows


def make_xlsx(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_formulas": False, "strings_to_urls": False}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
    return content.getvalue()


def make_ods(body):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
    return content.getvalue()


def make_ods_from_rows(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(cell.format(escape(text, {"\r": "&#13;"})) for text in row) for row in to_grid(rows))
    return make_ods("".join(f"<table:table-row>{line}</table:table-row>" for line in lines))


def make_parquet(rows, **metadata):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=metadata), content)
    return content.getvalue()


WRITERS = {
    "csv": make_delimited_writer(","),
    "semicolons": make_delimited_writer(";", "utf-8-sig"),
    "tsv": make_delimited_writer("\t", "utf-16"),
    "json": lambda rows: json.dumps(rows, indent=1).encode(),
    "jsonl": lambda rows: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(),
    "xlsx": lambda rows: make_xlsx(S=to_grid(rows)),
    "ods": make_ods_from_rows,
    "parquet": make_parquet,
}
ROWS = [
    {"id": "007", "question": "Wo ist Zoë?", "answer": "None", "human": "pass"},
    {"id": "008", "question": "And, then?", "answer": 'Say "hi"\n# twice', "human": "fail"},
]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=25)
@given(data=st.data(), is_compressed=st.booleans())
def test_text_round_trips_through_every_format(name, data, is_compressed):
    # XML cannot represent most control characters.
    characters = st.characters(exclude_categories=["Cs", *["Cc", "Cn"] * (name in ("xlsx", "ods"))])
    text = st.text(characters | st.sampled_from(',;|"\n\t #'))
    pairs = data.draw(st.lists(st.tuples(text, text), min_size=1, max_size=5))
    rows = [
        {"id": f"0{index}", "question": question, "answer": answer}
        for index, (question, answer) in enumerate(pairs)
    ]
    content = WRITERS[name](rows)
    items = read_items(write_file(gzip.compress(content) if is_compressed else content, "data"))
    assert [(item.question, item.answer) for item in items] == pairs


@pytest.mark.parametrize("name", SAMPLE_FILE_NAMES)
def test_sample_formats_give_same_items(name):
    expected = read_items(get_shared_path("inputs/clean.csv"))
    assert [item.id for item in expected] == [f"{index:03}" for index in range(7, 17)]
    assert (expected[5].answer, expected[6].answer, expected[9].latency) == ("", "None", 1.4)
    items = [replace(item, history="") for item in read_items(get_shared_path(f"inputs/{name}"))]
    assert [replace(item, key=compute_content_key(item, ()), messages=()) for item in items] == expected


@pytest.mark.parametrize(
    "source",
    [
        iter,
        pandas.DataFrame,
        lambda rows: pandas.DataFrame(rows).set_index("id"),
        polars.DataFrame,
        polars.LazyFrame,
        pyarrow.Table.from_pylist,
        lambda rows: pandas.DataFrame(rows).to_dict("list"),
        lambda rows: write_file(json.dumps({"count": 2, "data": rows}, indent=2), "x.json"),
        lambda rows: write_file(pandas.DataFrame(rows).to_json(), "x.json"),
        lambda rows: write_file(pandas.DataFrame(rows).to_json(orient="split"), "x.json"),
        lambda rows: write_file("\n".join(json.dumps(row, indent=2) for row in rows), "x.jsonl"),
        lambda rows: write_file(json.dumps({row["id"]: row for row in rows}), "x.json"),
    ],
)
def test_frames_and_wrappers_give_the_same_items(source):
    assert read_items(source(ROWS)) == read_items(ROWS)


def test_numpy_and_pandas_values_convert_to_json():
    timestamps = pandas.to_datetime(["2026-11-13 09:00+01:00", None])
    frame = pandas.DataFrame(
        {
            "id": [7, None],
            "answer": ["a\ud83d", None],
            "timestamp": timestamps,
            "tags": [numpy.array([1]), pandas.NA],
        },
        dtype=object,
    )
    first, second = read_items(frame)
    assert (first.id, first.answer, first.extra) == ("7", "a\ufffd", {"tags": [1]})
    assert first.timestamp == datetime(2026, 11, 13, 8, tzinfo=UTC).timestamp()
    assert (second.id, second.answer, second.timestamp, second.extra) == ("row 2", "", None, {"tags": None})


def test_hugging_face_class_labels_are_decoded():
    class FakeClassLabel:
        names = ("good", "bad")

    class FakeDataset(list):
        features = {"label": FakeClassLabel}  # noqa: RUF012

        def with_format(self, _):
            return self

    split = FakeDataset([{"answer": "x", "label": index} for index in (0, 1, -1)])
    assert read_field("human", {"test": split}) == [PASS, FAIL, None]
    assert "train, test" in get_input_error({"train": split, "test": split})
    metadata = {"info": {"features": {"label": {"names": FakeClassLabel.names, "_type": "ClassLabel"}}}}
    assert read_field("human", write_file(make_parquet(split, huggingface=json.dumps(metadata)))) == [
        PASS,
        FAIL,
        None,
    ]


def test_json_values_convert_to_answer_text():
    lines = '{"answer": {"a": [1, "é"]}}\n{"answer": 4}\n\n{"answer": null}\n{"question": "q"}\n'
    lines += '{"answer": "\\ud83d", "cost": NaN}'
    assert read_field("answer", write_file(lines, "x.jsonl")) == ['{"a": [1, "é"]}', "4", "", "", "\ufffd"]


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(WRITERS["jsonl"](ROWS)))))
    dataset, items = read_all("-")
    assert (dataset.name, items) == ("standard input", read_items(ROWS))


def test_ids_may_repeat_across_the_files_of_a_glob():
    (
        write_file(WRITERS["csv"](ROWS), "day1.csv"),
        write_file(WRITERS["json"](ROWS), "day2.json"),
        write_file("", "day3.csv"),
    )
    dataset, items = read_all("day*")
    assert items == read_items(ROWS) * 2 == read_items(Path().glob("day*"))
    assert (dataset.name, dataset.warnings) == ("day1.csv and 2 more", ["day3.csv: there are no rows."])
    assert "contains pairs" in get_input_error([Path("day1.csv"), write_file("answer_a,answer_b\nx,y")])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café; crème €4", "cp1252"),
        ("Não há informação", "cp1252"),
        ("naïve", "cp1252"),
        ("x × 2", "cp1252"),
        ("très bien", "cp1252"),
        ("Siparişim nerede? Yarın geliyor", "cp1254"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy", "cp1250"),
        ("Где мой заказ? Он уже в пути", "cp1251"),
        ("注文はどこですか。明日届きます", "cp932"),
        ("Łódź 東京 ✓", "utf-16-be"),
    ],
)
def test_encoding_is_detected(text, encoding):
    content = f"id,question,answer\r\n1,Where is it,{text}\r\n2,Where is it,{text}\r\n".encode(encoding)
    assert (
        read_field("answer", write_file(content))
        == read_field("answer", "data.csv", encoding=encoding)
        == [text] * 2
    )


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        ("sep=;\nid;answer\n1;a, b, c\n", ["a, b, c"]),
        ('id, answer\n1, "a, b"\n', ["a, b"]),
        ('id\tanswer\n1\t"Yes" she said\n', ['"Yes" she said']),
        ('answer\nfirst, with a comma\n""\n\nanswer\n', ["first, with a comma", "", "answer"]),
        ("Model,m1\nDate,today\n\nid,answer,cost\n1,x,1\nid,answer,cost\n2,y\nTotal,,1\n", ["x", "y"]),
        pytest.param("\n" * 60 + "id,answer\n1,x", ["x"], id="leading empty rows"),
        pytest.param("id,answer" + "," * 100_000 + "\n1,x\n2,y", ["x", "y"], id="empty columns"),
        ("id,answer\r1,x\r2,y", ["x", "y"]),
        ("id,answer\n#1,x,,\n", ["x"]),
    ],
)
def test_csv_dialect_and_layout_variants(content, answers):
    assert read_field("answer", write_file(content)) == answers


def test_sheet_is_selected_only_if_unambiguous():
    assert read_items(write_file(make_xlsx(Notes=[["Read me first"]], Grades=to_grid(ROWS)))) == read_items(
        ROWS
    )
    path = write_file(make_xlsx(Old=to_grid(ROWS[:1]), New=to_grid(ROWS[1:])))
    assert "'Old' and 'New' could each be the data" in get_input_error(path)
    assert read_field("id", path, sheet="new") == ["008"]
    assert "there is no sheet 'Newer'" in get_input_error(path, sheet="Newer")


def test_worksheet_numbers_merged_cells_and_row_numbers():
    with xlsxwriter.Workbook("x.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(
            [["id", "question", "answer", "label"], [7, "", 42, True], [8, "", 0.5, "eh"]]
        ):
            sheet.write_row(number + 2, 1, row)
        sheet.merge_range(3, 2, 4, 2, "Why?")
    assert "row 5: 'eh'" in get_input_error("x.xlsx")
    items = read_items("x.xlsx", columns={"human": ""})
    assert [(item.id, item.question, item.answer) for item in items] == [
        ("7", "Why?", "42"),
        ("8", "Why?", "0.5"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "there are no rows"),
        ("id,answer\n", "there are no rows"),
        ("[]", "there are no rows"),
        ('id,answer\n1,x\n2,"open\n3,y\n', "row 3: the double quotes are unbalanced"),
        ("id,answer\n1,x\n2,a, b\n3,y\n", "row 3: the row has 3 cells, but the header has 2"),
        ("id,question,answer\n1,two\nlines,x\n", "row 2: the row has 2 cells, but the header has 3"),
        ("answer,answer\nx,y\n", "2 columns are named 'answer'"),
        ('{"answer": "x"}\n\n{"answer": "y\n{"answer": "z"}', "line 3: invalid JSON"),
        ('{"answer": "x\n{"answer": "z"}', "line 1: invalid JSON"),
        ('{"answer": "x"}\n{"answer": "y"\n{"answer": "z"}', "line 2: invalid JSON"),
        ('{"answer": "x"}\n{"answer": "y"},{"answer": "z"}', "line 2: invalid JSON"),
        ('{"answer": "x"}\n{"answer": "y"}{"answer": "z"}', "line 2: expected one JSON object, got 2"),
        ('{"answer": "x"}\n[1]\n', "line 2: a row must be an object"),
        ('```json\n[{"answer": "x"}]\n```', "line 1: invalid JSON"),
        (b"id,answer\n1," + b"x" * 3_000_000 + b"\n2,\xe9", "line 3: the text is not valid utf-8"),
        (gzip.compress(b"answer\nx\n" * 99)[:-12], "corrupt or truncated"),
        (make_xlsx(S=to_grid(ROWS))[:-99], "corrupt"),
        (make_parquet(ROWS)[:-9], "corrupt or truncated"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_malformed_file_error_names_file_and_cause(content, message):
    error_message = get_input_error(write_file(content, "data"))
    assert error_message.startswith("data") and message in error_message


def test_invalid_source_is_rejected():
    write_file("answer\nx", "answers.csv")
    assert get_input_error("answer.csv") == "answer.csv: there is no such file. Did you mean 'answers.csv'?"
    assert "No file matches" in get_input_error("*.jsonl")
    assert "is a directory" in get_input_error(".")
    assert "cannot read a" in get_input_error(4)
    assert "there are no rows" in get_input_error([])
    assert "unknown" in get_input_error("answers.csv", encoding="utf-9")


def make_sparse_xlsx():
    with xlsxwriter.Workbook("far.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "answer"), sheet.write("CC1000000", "x")
    return Path("far.xlsx").read_bytes()


def make_repeated_cell_ods(rows, columns, text):
    cell = f'table:number-columns-repeated="{columns}" office:value-type="string"><text:p>{text}</text:p>'
    row = f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell {cell}</table:table-cell>'
    return make_ods(row + "</table:table-row>")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "id,answer\n1," + "x" * 16_000_001, "row 2: a field exceeds the limit of 16,000,000"),
        (lambda: json.dumps([{"answer": "x", "m": ["x" * 16_000_001]}]), "row 1: a field exceeds the limit"),
        (lambda: '{"answer": "x"}\n{"answer": ' + "[" * 101 + "]" * 101 + "}", "line 2: lists and objects"),
        (lambda: 'id,answer\n1,"' + "long line\n" * 1_700_000, "row 2: a field exceeds the limit"),
        (lambda: "[" * 100_000, "nesting limit of 100"),
        (lambda: "answer," + ",".join(map(str, range(2000))) + "\nx", "limit of 2,000 columns"),
        (lambda: gzip.compress(b"\n" * 2**20) * 100, "compression ratio exceeds the limit of 500"),
        (lambda: make_ods(" " * 40_000_000), "compression ratio exceeds the limit of 500"),
        (
            lambda: make_parquet([{"answer": "x" * 50_000}] * 1000),
            "compression ratio exceeds the limit of 500",
        ),
        (make_sparse_xlsx, "1,000,000 rows by 81 columns"),
        (lambda: make_repeated_cell_ods(1_000_000, 90, "x"), "1,000,000 rows by 90 columns"),
        (lambda: make_repeated_cell_ods(1_000_000, 1, "x" * 5000), "limit of 1,024 MB"),
    ],
)
def test_input_over_limit_is_rejected(content, message):
    assert message in get_input_error(write_file(content(), "data"))


def test_large_input_within_limits_is_read():
    nested = json.loads("[" * 100 + "]" * 100)
    assert read_items([{"answer": "x", "m": nested}]) == read_items(
        write_file(json.dumps({"answer": "x", "m": nested}))
    )
    long_answer = "long,\n" * 1_000_000
    assert read_field("answer", write_file(f'id,answer\n1,"{long_answer}"\n2,y')) == [long_answer, "y"]


def test_rows_stream_in_batches():
    dataset, items = read_all(write_file("answer\r\n" + "".join(f"a{index}\r\n" for index in range(200_000))))
    assert (dataset.kind, dataset.has_ids) == (Answer, False)
    assert [(item.id, item.answer) for item in items] == [
        (str(index + 1), f"a{index}") for index in range(200_000)
    ]
    with pytest.raises(RuntimeError, match="only once"):
        dataset.iter_batches()


def test_markdown_separator_row_is_skipped():
    assert read_field("answer", write_file("|id|answer|\n|:---|---:|\n|1|x|\n")) == ["x"]


def test_unsupported_format_reports_mime_type():
    assert "application/x-bzip2" in get_input_error(write_file(bz2.compress(b"answer\nx")))


def test_code_page_is_read_with_warning():
    dataset, (item,) = read_all(write_file("id,answer\n1,I can’t help".encode("cp1252")))
    assert item.answer == "I can’t help" and "read as cp1252" in dataset.warnings[0]


@pytest.mark.parametrize("padding", ["", "x", "xx"])
def test_utf8_is_detected_when_prefix_splits_character(padding):
    answer = padding + "東" * 1_000_000
    assert read_field("answer", write_file(f"answer\n{answer}")) == [answer]


def test_footnote_row_produces_warning():
    dataset, items = read_all(write_file("id,question,answer\n1,q,\nGraded on Friday,,"))
    assert len(items) == 2
    assert ["row 3 contains only 'Graded on Friday'" in warning for warning in dataset.warnings] == [True]


def test_largest_sheet_is_suggested_first():
    table = [["Nr", "Antwort"], [1, "Ja"], [2, "Nein"]]
    notes = [["Read me"], ["Mark each reply"]]
    assert "columns: 'Nr', 'Antwort'" in get_input_error(write_file(make_xlsx(Notes=notes, Grades=table)))
    assert "`sheet: 'Grades'`" in get_input_error(
        write_file(make_xlsx(Notes=notes, Totals=table[:2], Grades=table))
    )


def test_lookahead_error_is_reraised(monkeypatch):
    monkeypatch.setattr(RecordBatchReader.get_headers, "__defaults__", (1,))
    path = write_file('{"answer": "x", "log": {}}\n' * 9000 + '{"answer": \n{"answer": "y"}\n')
    assert "line 9001: invalid JSON" in get_input_error(path, columns={"model": "log.model"})


def test_parquet_final_partial_batch_is_read():
    rows = [{"id": str(index), "answer": f"a{index}"} for index in range(9001)]
    assert read_items(write_file(make_parquet(rows))) == read_items(rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_chunk_boundaries_do_not_affect_rows_or_line_numbers(encoding, line_break):
    answers = ["é東😀", "a\u2028b\x85c", "x" * 150]
    jsonl = line_break.join(json.dumps({"answer": answer}, ensure_ascii=False) for answer in answers)
    csv_text = line_break.join(["id,answer", *(f"{index},{answer}" for index, answer in enumerate(answers))])
    for chunk_size in range(64, 80):
        with patch.object(streams, "BATCH_BYTES", chunk_size):
            assert read_field("answer", write_file(csv_text.encode(encoding)), encoding=encoding) == answers
            assert read_field("answer", write_file(jsonl.encode(encoding)), encoding=encoding) == answers
            invalid_jsonl = (jsonl + line_break * 2 + "{").encode(encoding)
            assert "line 5: invalid JSON" in get_input_error(write_file(invalid_jsonl), encoding=encoding)


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", "ude00", "x"])).map("".join))
def test_json_escapes_never_yield_lone_surrogates(answer):
    expected = answer.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert read_field("answer", write_file(json.dumps([{"answer": answer}]), "data.json")) == [expected]


def test_concatenated_jsonl_files_with_byte_order_marks_are_read():
    content = '{"answer": "x"}\n'.encode("utf-8-sig") + '{"answer": "y"}\n'.encode("utf-8-sig")
    assert read_field("answer", write_file(content, "data.jsonl")) == ["x", "y"]


def test_non_text_codec_is_rejected():
    assert "`encoding: base64` is unknown" in get_input_error(write_file("answer\nx"), encoding="base64")


@given(st.lists(st.floats() | st.text('NaInfity\\"-1e9\ud83d ')))
def test_json_written_by_python_is_read(values):
    expected = [
        value.replace("\ud83d", "\ufffd") if type(value) is str else value if math.isfinite(value) else None
        for value in values
    ]
    row = json.dumps({"answer": "x", "m": values})
    for text in (f"{row}\n{row}", f"[{row}, {row}]"):
        assert read_field("extra", write_file(text, "data.json")) == [{"m": expected}] * 2


@pytest.mark.parametrize("character", "\v\f\x1c\x1d\x1e\x85\u2028\u2029")
def test_csv_rows_end_only_at_cr_and_lf(character):
    path = write_file(f"id,answer\n1,x{character}y\n")
    assert read_field("answer", path, encoding="utf-8") == [f"x{character}y"]
