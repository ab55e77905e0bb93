"""The queue in a spreadsheet, and the import of its grades."""

import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner
from xlsxwriter import Workbook

import tareweight as tw
from tareweight.cli.main import app
from tests.support.cli import write_rows
from tests.support.reviewing import (
    freeze_day,
    load_labeled_items,
    make_answer_rows,
    make_pair_rows,
)


def invoke_review(*arguments):
    return CliRunner().invoke(app, ["review", *arguments])


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_as_csv(rows, delimiter=";", encoding="cp1252"):
    with Path("graded.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0])[::-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return "graded.csv"


def save_as_workbook(rows):
    with Workbook("graded.xlsx") as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write(0, 0, "Graded on Monday")
        for number, cells in enumerate([map(str.title, rows[0]), *(row.values() for row in rows)], 2):
            worksheet.write_row(number, 0, list(cells))
    return "graded.xlsx"


@pytest.mark.parametrize(
    "save_rows", [save_as_csv, lambda rows: save_as_csv(rows, "\t", "utf-16"), save_as_workbook]
)
def test_grades_match_their_items_in_every_file_format(save_rows):
    edge_case_answers = ["=2+3", "007", "東京\r\nŁódź", "", "1/2", 'a,"b";c']
    write_rows("day.jsonl", make_answer_rows(12, id="", answer=lambda n: edge_case_answers[n % 6]))
    assert "Wrote 12 items" in invoke_review("day.jsonl", "-o", "today.csv").output
    rows = sorted(read_csv("today.csv"), key=lambda row: row["question"], reverse=True)
    assert "'=2+3" in {row["answer"] for row in rows}
    for row in rows:
        row |= {"grade": " PASS" if row["question"].endswith("1?") else "no", "note": row["question"]}
        row["answer"] = row["answer"].lstrip("0'")
    for _ in range(2):
        assert "Saved 12 labels" in invoke_review("--labels", save_rows(rows), "--rater", "qa").output
    labels = load_labeled_items()
    assert len(labels) == 12
    for label, item in labels:
        assert (label.note, label.value.passed) == (item.question, item.question.endswith("1?"))
        assert (label.rater, label.source, label.inclusion_probability) == ("qa", "daily", 1)


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tsv", "jsonl"])
def test_unedited_spreadsheet_imports_no_labels(suffix):
    tw.review_queue(make_answer_rows(3), output=f"today.{suffix}")
    assert tw.review_labels(f"today.{suffix}") == 0


def test_spreadsheet_reveals_no_verdict_or_system():
    hidden_columns = {
        "verdict": "fail",
        "reason": "SECRET",
        "system": "SECRET",
        "other": "SECRET",
        "policy": "30 days",
    }
    [row] = tw.review_queue(make_answer_rows(1, id="SECRET", **hidden_columns), rubric="Must say {policy}.")
    assert list(row) == ["ticket", "question", "answer", "grade", "note", "choices", "rubric", "rater"]
    assert (row["grade"], row["rubric"]) == ("", "Must say 30 days.")
    assert "SECRET" not in str(row)
    assert "-system" not in str(tw.review_queue(make_pair_rows(15, winner="a")))


def test_rubric_uses_the_presentation_order_of_a_pair():
    rows = tw.review_queue(make_pair_rows(15), rubric="{answer_1}")
    assert [row["rubric"] for row in rows] == [row["answer_1"] for row in rows]


def test_dataframe_imports_scores_of_several_raters():
    pandas = pytest.importorskip("pandas")
    first, second = tw.review_queue(make_answer_rows(2), scale="1-10")
    frame = pandas.DataFrame(
        [
            first | {"grade": 1, "rater": "first"},
            first | {"grade": 1, "rater": "second"},
            second | {"grade": None},
        ]
    )
    assert tw.review_labels(frame, scale="1-10") == 2
    assert {(label.rater, label.value.score) for label, _ in load_labeled_items()} == {
        ("first", 1),
        ("second", 1),
    }


def test_spreadsheet_can_be_imported_in_a_later_period():
    with freeze_day(0):
        monday = tw.review_queue(make_answer_rows(100))
    with freeze_day(3):
        thursday = tw.review_queue()
        assert tw.review_labels([row | {"grade": "pass"} for row in monday + thursday]) == 30
    assert len({label.inclusion_probability for label, _ in load_labeled_items()}) == 1


@pytest.mark.parametrize(
    ("corrupt_rows", "message"),
    [
        (lambda rows: rows[2].update(grade="maybe"), "row 3: the grade 'maybe' is not a known label"),
        (lambda rows: rows[2].update(ticket=""), "row 3: `grade` is set, but '' is not a valid `ticket`"),
        (lambda rows: rows[2].update(ticket="daily-" + "0" * 16), "row 3: daily-0+ is in no queue"),
        (
            lambda rows: rows[2].update(answer=rows[0]["answer"]),
            "row 3: its `answer` belongs to another ticket",
        ),
        (
            lambda rows: rows.append(rows[0] | {"grade": "fail"}),
            "row 5: an earlier row gives this item another",
        ),
        (lambda rows: [row.pop("ticket") for row in rows], "there is no `ticket` column"),
    ],
)
def test_invalid_row_prevents_all_labels_from_being_saved(corrupt_rows, message):
    rows = [row | {"grade": "pass"} for row in tw.review_queue(make_answer_rows(4))]
    corrupt_rows(rows)
    with pytest.raises(tw.InputError, match=message):
        tw.review_labels(rows)
    assert load_labeled_items() == []


def test_pair_grade_must_be_a_position():
    [row] = tw.review_queue(make_pair_rows(1))
    with pytest.raises(tw.InputError, match="'a' is not 1, 2 or tie"):
        tw.review_labels([row | {"grade": "a"}])


def test_existing_output_is_not_overwritten():
    Path("today.csv").write_text("grades")
    result = invoke_review(write_rows("day.jsonl", make_answer_rows(3)), "-o", "today.csv")
    assert (result.exit_code, Path("today.csv").read_text()) == (2, "grades")


def test_failed_export_takes_no_entries():
    with freeze_day(0), pytest.raises(tw.InputError, match="a cell holds"):
        tw.review_queue(make_answer_rows(3, answer="long " * 10_000), output="today.xlsx")
    with freeze_day(1):
        assert len(tw.review_queue()) == 3


def test_empty_queue_writes_no_file():
    assert json.loads(invoke_review("-o", "today.csv", "--json").stdout)["items"] == 0
    assert not Path("today.csv").exists()
