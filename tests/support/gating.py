"""Rows and certified judges for tests of the gate."""

import re

import tareweight as tw
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows


def make_output_rows(pass_rate, row_count=100, seed=7, **columns):
    return [row | columns for row in make_answer_rows(row_count, good=pass_rate, seed=seed, labelled=False)]


def make_json_rows(valid_count, invalid_count, **columns):
    answers = ["{}"] * valid_count + ["no"] * invalid_count
    return [{"id": index, "answer": answer, **columns} for index, answer in enumerate(answers)]


def judge_leniently(question, answer):
    """Miss the failures of grade 4, and only those."""
    return judge_answer_fairly(question, re.sub(r"grade 4\b", "grade 8", answer))


def hide_failures(rows, count):
    """Make the first `count` failures ones that `judge_leniently` passes."""
    for row in [row for row in rows if "grade 3" in row["answer"]][:count]:
        row["answer"] = row["answer"].replace("grade 3", "grade 4")
    return rows


def certify_judge(function=judge_answer_fairly, labeled_rows=None, **options):
    judge = tw.Judge(function, version="1")
    assert tw.audit(make_answer_rows(60), judge=judge, **options).verdict == "pass"
    assert tw.calibrate(labeled_rows or make_answer_rows(60), judge=judge, **options).verdict == "pass"
    return judge
