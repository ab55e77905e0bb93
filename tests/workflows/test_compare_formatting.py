"""The formatting control of `compare` and `rank`."""

import math
import random

import pytest

from tests.support.comparison_fixtures import choose_position, make_answer_rows, run_compare, run_rank
from tests.support.synthetic_data import judge_pair_fairly


def add_bold(rows):
    return [row | {"answer": row["answer"].replace("It is", "**It is**")} for row in rows]


def judge_pair_by_markdown(question, answer_1, answer_2):
    margin = answer_1.count("**") - answer_2.count("**")
    return choose_position(margin) if margin else judge_pair_fairly(question, answer_1, answer_2)


@pytest.mark.parametrize(
    ("strength", "expected_verdict"), [(-1, "inconclusive"), (0, "inconclusive"), (1, "b")]
)
def test_winner_with_more_markdown_must_win_again_without_it(strength, expected_verdict):
    new = add_bold(make_answer_rows(100, strength))
    result = run_compare(make_answer_rows(100), new, judge=judge_pair_by_markdown)
    assert (result.verdict, result.win_rate.value) == (expected_verdict, 1)
    assert (
        result.formatting_controlled.value == (strength + 1) / 2 and "at equal formatting" in result.summary
    )


def test_length_and_formatting_are_made_equal_together():
    def judge_pair(question, answer_1, answer_2):
        margin = len(answer_1) - len(answer_2)
        return choose_position(margin) if margin else judge_pair_by_markdown(question, answer_1, answer_2)

    result = run_compare(
        make_answer_rows(60), add_bold(make_answer_rows(60, -1, padding=2)), judge=judge_pair
    )
    assert (result.verdict, result.formatting_controlled.value) == ("inconclusive", 0)
    assert "are longer and use more Markdown" in result.summary


def simulate_recorded_pairs(markdown_rate):
    """Return pairs of equal quality, whose judge gives Markdown 2 in log-odds."""
    rng, rows = random.Random(0), []
    for _ in range(1000):
        has_markdown = rng.random() < markdown_rate
        is_b_winner = rng.random() < 1 / (1 + math.exp(-2 * has_markdown))
        answer_b = "It is **on time** today." if has_markdown else "It is on time today."
        texts = {"answer_a": "It is not late today.", "answer_b": answer_b}
        rows.append(texts | {"model_a": "old", "model_b": "new", "winner": "b" if is_b_winner else "a"})
    return rows


def test_recorded_win_is_regressed_on_formatting():
    rows = simulate_recorded_pairs(0.6)
    compared, ranked = run_compare(rows), run_rank(rows)
    assert (
        compared.formatting_controlled.low < 0.5 < compared.formatting_controlled.high < compared.win_rate.low
    )
    assert compared.verdict == ranked.verdict == "inconclusive" and ranked.bias["formatting"].low > 0.7


@pytest.mark.parametrize("run_command", [run_compare, run_rank])
def test_recorded_win_without_formatting_overlap_is_inconclusive(run_command):
    result = run_command(simulate_recorded_pairs(1))
    assert result.verdict == "inconclusive" and "cannot separate formatting from quality" in result.summary


def test_markdown_does_not_lift_a_weak_system_to_the_top():
    rows = add_bold(make_answer_rows(200, system="formatted")) + make_answer_rows(200, 1, system="good")
    result = run_rank(rows, judge=judge_pair_by_markdown)
    assert (result.verdict, result.top, result.systems[0].raw_rank) == ("pass", ["good"], 2)
