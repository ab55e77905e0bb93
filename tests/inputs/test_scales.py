import pytest

from tareweight.config.loader import load_config
from tareweight.core.verdicts import FAIL, PASS, Grade, Vote
from tests.support.reading import (
    get_input_error,
    parse_cells,
    read_all,
    read_field,
    read_warnings,
    write_file,
)

LEVELS = {"scale": ["wrong", "partial", "correct"], "pass_at": "partial"}


@pytest.mark.parametrize(
    ("scale", "cells", "scores", "passes"),
    [
        (
            "1-5",
            [1, "4", "3,5E+00", "5/5", "2 out of 5"],
            [1, 4, 3.5, 5, 2],
            [False, True, False, True, False],
        ),
        ("0-1", [0, 1, "0.85", "60%"], [0, 1, 0.85, 0.6], [False, True, True, False]),
        ("0-3", [0, 1, 2], [0, 1, 2], [False, False, True]),
        ("0-100", [0, 1, "85%"], [0, 1, 85], [False, False, True]),
        ("-2-2", ["-2", "−1", 1], [-2, -1, 1], [False, False, True]),
    ],
)
@pytest.mark.parametrize("field", ["human", "verdict"])
def test_scores_are_read_on_any_range(field, scale, cells, scores, passes):
    assert parse_cells(field, cells, judge={"scale": scale}) == list(map(Grade, passes, scores))


def test_ordered_labels_are_read_by_name():
    grades = parse_cells("human", ["Wrong", " partial.", "correct", "", "fail"], judge=LEVELS)
    assert grades == [
        Grade(False, 1, "wrong"),
        Grade(True, 2, "partial"),
        Grade(True, 3, "correct"),
        None,
        FAIL,
    ]
    assert "one of wrong, partial, correct" in get_input_error([{"answer": "x", "human": "ok"}], judge=LEVELS)


def test_human_labels_have_their_own_scale():
    judge = {"scale": "0-1", "human_scale": "1-4", "human_pass_at": 3}
    (item,) = read_all([{"answer": "x", "human": 1, "verdict": 1}], judge=judge).items
    assert (item.human, item.verdict) == (Grade(False, 1), Grade(True, 1))
    assert "`human_scale: 1-5`" in get_input_error([{"answer": "x", "human": 4}], judge={"scale": "0-1"})


def test_binary_labels_beside_a_wide_scale_are_pass_and_fail():
    assert parse_cells("human", [0, 1], judge={"scale": "0-10"}) == [FAIL, PASS]


def test_out_of_range_verdicts_are_unscored():
    rows = [{"answer": "x", "verdict": score} for score in (0, 1, 5, 6, -1)]
    dataset, items = read_all(rows, judge={"scale": "1-5"})
    assert [item.verdict for item in items] == [None, Grade(False, 1), Grade(True, 5), None, None]
    assert [bool(item.cause) for item in items] == [True, False, False, True, True]
    assert "outside the scale 1-5" in dataset.warnings[0]


def test_scores_in_bottom_half_of_scale_warn():
    rows = [{"answer": "x", "verdict": 1 + index % 5} for index in range(20)]
    assert "bottom half of the scale 1-10" in read_warnings(rows, judge={"scale": "1-10"})[0]
    assert read_warnings(rows, judge={"scale": "1-5"}) == []
    assert "`scale: 1-5`" in get_input_error(rows)


def test_label_map_overrides_built_in_words():
    config = load_config(write_file("label_map: {yes: fail, no: pass, 2: pass}", "tare.yaml"), {})
    assert parse_cells("verdict", ["Yes", False, 2.0, "pass"], label_map=config.label_map) == [
        FAIL,
        *[PASS] * 3,
    ]
    assert "`label_map: {'toxic': pass}`" in get_input_error([{"answer": "x", "human": "toxic"}])
    assert "not on the scale" in get_input_error([{"answer": "x", "human": "t"}], label_map={"t": "great"})


def test_label_map_positions_follow_order():
    path = write_file("id,order,winner\n1,ab,Output (a)\n1,ba,Output (a)")
    assert read_field("votes", path, label_map={"Output (a)": 1}) == [(Vote("ab", 0), Vote("ba", 1))]
    assert read_field("votes", path, label_map={"Output (a)": "a"}) == [(Vote("ab", 0), Vote("ba", 0))]


@pytest.mark.parametrize(
    "columns",
    [
        {"output_1": "x", "output_2": "y", "generator_1": "m", "generator_2": "n", "annotator": "j"},
        {"answer_a": "x", "answer_b": "y"},
    ],
)
def test_alpaca_eval_preference_gives_win_rate(columns):
    rows = [columns | {"preference": value} for value in (1, 1.25, 2, 0, 1.75, 1)]
    dataset, pairs = read_all(rows)
    assert round(sum(pair.votes[0].winner for pair in pairs) / 6, 3) == 0.417
    assert (pairs[0].model_b, dataset.recorded_judge) == (
        columns.get("generator_2", ""),
        columns.get("annotator"),
    )


@pytest.mark.parametrize("cell", [[0.25, 0.75], {"FAIL": 0.25, "yes": 0.75}, '{"fail": 0.25, "pass": 0.75}'])
def test_probabilities_are_keyed_by_scale_value(cell):
    rows = [{"verdict": "pass", "probabilities": cell}]
    assert read_field("probabilities", rows) == [{"fail": 0.25, "pass": 0.75}]


def test_invalid_probabilities_warn():
    assert "are not used" in read_warnings([{"verdict": "pass", "probabilities": [0.2, 0.3, 0.5]}])[0]


def test_summary_row_with_mean_score_is_skipped():
    assert read_field(
        "id", write_file("id,answer,human\n1,x,4\n2,y,5\nAverage,,4.5"), judge={"scale": "1-5"}
    ) == ["1", "2"]
