from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.errors import InputError
from tareweight.core.verdicts import FAIL, PASS, Grade
from tareweight.inputs import batches as batches
from tests.support.reading import (
    get_input_error,
    parse_cells,
    read_all,
    read_field,
    read_warnings,
    write_file,
)

NUMERIC_JUDGE = {"scale": "1-10", "pass_at": 7}


def to_timestamp(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("field", "cell", "expected"),
    [
        ("cost", "$0.002", 0.002),
        ("cost", "0,002 $", 0.002),
        ("cost", "USD 1,234.50", 1234.5),
        ("cost", "1.234,5", 1234.5),
        ("cost", "1\u202f234,5", 1234.5),
        ("cost", "2E-03", 0.002),
        ("cost", "０．５", 0.5),
        ("cost", "1.234", 1.234),
        ("cost", "n/a", None),
        ("latency", "320 ms", 0.32),
        ("latency", "1.5s", 1.5),
        ("latency", "0:01:02.5", 62.5),
        ("confidence", "85%", 0.85),
        ("input_tokens", "1,234", 1234),
        ("output_tokens", 12.0, 12),
    ],
)
def test_number_is_parsed(field, cell, expected):
    assert parse_cells(field, [cell]) == [expected]


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        *(
            ("cost", cell)
            for cell in ("€4", "-1", -1, "inf", "1e999", "1.2.3", "#DIV/0!", True, [1], 10**400)
        ),
        ("confidence", 85),
        ("latency", "3 days"),
        ("input_tokens", "1.5"),
    ],
)
def test_invalid_number_reports_row(field, cell):
    assert "row 2: " in get_input_error([{"answer": "x", field: 1}, {"answer": "x", field: cell}])


@pytest.mark.parametrize("header", ["latency_ms", "Latency (ms)", "latencyMs", "LATENCYMS"])
def test_header_unit_is_the_default(header):
    assert read_field("latency", write_file(f"answer,{header}\nx,320\ny,2 s")) == [0.32, 2]


def test_decimal_separator_is_inferred_from_column():
    assert parse_cells("cost", ["1,234", "0,5"]) == [1.234, 0.5]
    assert parse_cells("cost", ["1,234", "0.5"]) == [1234, 0.5]
    assert parse_cells("cost", ["1.234", "0,5"]) == [1234, 0.5]
    assert parse_cells("cost", ["1,234"], decimal=",") == [1.234]
    assert "`decimal" in get_input_error(write_file('answer,cost\nx,"1,234"'))
    assert "`decimal" in get_input_error(write_file("answer;cost\nx;1.234"))
    assert "both '0.5' and '0,5'" in get_input_error(write_file("answer;cost\nx;1,234\nx;0.5\nx;0,5"))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (day, to_timestamp(2026, 11, 13))
            for day in ("2026-11-13", "13.11.26", "11/13/2026", "Friday, 13th of Nov 2026")
        ),
        *(
            (day, to_timestamp(2026, 11, 13))
            for day in ("Nov. 13, 2026", "20261113", 46339, "2026年11月13日")
        ),
        *((number, 1_794_528_000) for number in (1_794_528_000, "1794528000000", 1_794_528_000 * 10**9)),
        ("2026-11-13T09:30:00+01:00", to_timestamp(2026, 11, 13, 8, 30)),
        ("2026-11-13t09:30:00.5-0330", to_timestamp(2026, 11, 13, 13, 0) + 0.5),
        ("11/13/2026 12:05 AM", to_timestamp(2026, 11, 13, 0, 5)),
        ("13 Nov 2026 3pm PST", to_timestamp(2026, 11, 13, 23)),
        ("Fri Nov 13 09:30:00 UTC 2026", to_timestamp(2026, 11, 13, 9, 30)),
        (
            "Fri Nov 13 2026 09:30:00 GMT+0100 (Central European Standard Time)",
            to_timestamp(2026, 11, 13, 8, 30),
        ),
        ("05/05/2026", to_timestamp(2026, 5, 5)),
        ("", None),
    ],
)
def test_date_is_parsed(cell, expected):
    assert parse_cells("timestamp", [cell]) == [expected]


@pytest.mark.parametrize(
    "cell", ["31/02/2026", "13/13/2026", "Nov 2026", "soon", 12, "2026-11-13 25:00", "9:30 IST"]
)
def test_invalid_date_is_rejected(cell):
    assert "is not a date" in get_input_error([{"answer": "x", "timestamp": cell}])


def test_date_order_is_inferred_from_column(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BUFFERED_BATCHES", 2)
    ambiguous_dates = ["01/02/2026"] * 20_000
    assert set(parse_cells("timestamp", [*ambiguous_dates, "13/02/2026"])) == {
        to_timestamp(2026, 2, 1),
        to_timestamp(2026, 2, 13),
    }
    assert set(parse_cells("timestamp", ["02/13/2026", *ambiguous_dates])) == {
        to_timestamp(2026, 1, 2),
        to_timestamp(2026, 2, 13),
    }
    assert parse_cells("timestamp", ambiguous_dates[:1], dates="day-first") == [to_timestamp(2026, 2, 1)]
    for cells, message in (
        (ambiguous_dates, "row 1: .*`dates: day-first`"),
        (["13/02/26", *ambiguous_dates, "02/13/26"], "both"),
    ):
        with pytest.raises(InputError, match=message):
            parse_cells("timestamp", cells)
    assert "not a valid date under" in get_input_error(
        [{"answer": "x", "date": "02/13/2026"}], dates="day-first"
    )


@given(st.sampled_from(["cost", "timestamp", "human"]), st.text() | st.text("0123456789.,:/- aempt%$"))
def test_arbitrary_cell_parses_or_raises_input_error(field, cell):
    try:
        (parsed,) = parse_cells(field, [cell])
    except InputError as error:
        assert "row 1" in str(error)
    else:
        assert parsed is None or isinstance(parsed, Grade if field == "human" else float)


def test_pass_fail_label_variants():
    assert set(
        parse_cells("human", ["PASS", " yes ", 1, "1", 1.0, True, "good", "Pass.", "✔️", "ｐａｓｓ", "WAHR"])
    ) == {PASS}
    assert set(parse_cells("human", ["Fail", "no", 0, "0.0", False, "bad", "not ok", "👎"])) == {FAIL}
    assert set(parse_cells("human", ["", None, " ", "N/A"])) == {None}
    assert "data.csv, row 3: 'maybe'" in get_input_error(write_file("answer,label\nx,yes\ny,maybe"))
    assert "scale: 1-10" in get_input_error([{"answer": "x", "human": 8}])
    assert "is not pass or fail" in get_input_error([{"answer": "x", "human": -1}])


def test_numeric_labels_use_pass_at():
    expected = [Grade(False, 1), Grade(True, 7), Grade(False, 6.5), Grade(True, 8), PASS]
    assert parse_cells("human", [1, "7", "6,5", "8/10", "pass"], judge=NUMERIC_JUDGE) == expected
    dataset, items = read_all(write_file("answer,human\nx,1\ny,0"), judge=NUMERIC_JUDGE)
    assert [item.human for item in items] == [PASS, FAIL]
    assert "0s and 1s" in dataset.warnings[0]
    assert "a pass or the lowest score" in get_input_error(
        write_file("answer,human\nx,1"), judge=NUMERIC_JUDGE
    )
    assert "row 3: '0'" in get_input_error(write_file("answer,human\nx,8\ny,0"), judge=NUMERIC_JUDGE)
    assert "row 2: '11'" in get_input_error(write_file("answer,human\nx,11"), judge=NUMERIC_JUDGE)


def test_winner_label_variants():
    expected_winners = {
        "A": 0,
        "model_b": 1,
        "tie (bothbad)": 0.5,
        "Response A": 0,
        "M-2": 1,
        "0,25": 0.25,
        1: 1,
        "": None,
    }
    rows = [{"model_a": "m-1", "model_b": "m-2", "human": cell} for cell in expected_winners]
    assert read_field("human", rows) == list(expected_winners.values())
    assert "1 and 2 could refer to" in get_input_error(write_file("id,winner\n1,1\n2,2"))
    assert "row 2: 'c'" in get_input_error(write_file("id,winner\n1,c"))
    assert "win for b" in read_warnings(write_file("id,winner\n1,1"))[0]
