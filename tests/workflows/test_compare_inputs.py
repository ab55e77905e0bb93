import json
import random
from pathlib import Path

import pytest

from tareweight.core.errors import InputError
from tests.support.comparison_fixtures import (
    add_true_winners,
    make_answer_rows,
    make_constant_judge,
    make_pair_rows,
    make_verdict_rows,
    run_compare,
)
from tests.support.shared import read_shared_rows
from tests.support.synthetic_data import judge_pair_fairly


@pytest.mark.parametrize(
    ("ab_winner", "ba_winner", "expected_verdict", "expected_rate"),
    [
        ("b", "b", "b", 1),
        (0.2, 0.4, "a", 0.3),
        ("a", "b", "inconclusive", 0.5),
        ("tie", "tie", "inconclusive", 0.5),
        ("b", "tie", "tie", 0.5),
    ],
)
def test_all_recorded_verdicts_are_used_without_judge_calls(
    ab_winner, ba_winner, expected_verdict, expected_rate
):
    rows = make_pair_rows(200, 0.5)
    result = run_compare(
        rows, verdicts=make_verdict_rows(rows, ab_winner, ba_winner), judge=make_constant_judge("1")
    )
    assert (result.verdict, result.pairs, result.calls) == (expected_verdict, 200, 0)
    assert result.win_rate.value == pytest.approx(expected_rate)


def test_verdict_file_joins_two_answer_files():
    assert (
        run_compare(
            make_answer_rows(30),
            make_answer_rows(30),
            verdicts=make_verdict_rows(make_answer_rows(30), "a", "a"),
        ).verdict
        == "a"
    )


def test_single_recorded_order_warns_and_cannot_establish_tie():
    result = run_compare(add_true_winners(make_pair_rows(1000, 0.5)))
    assert (result.verdict, result.flip_rate) == ("inconclusive", None)
    assert "Position bias could not be checked" in result.warnings[0]


def test_recorded_wins_of_padded_copy_are_inconclusive():
    result = run_compare([row | {"winner": "b"} for row in make_pair_rows(100, 0.5, padding=(0, 2))])
    assert (result.verdict, result.length_controlled) == ("inconclusive", None)
    assert "overlap" in result.length_note


def test_recorded_grades_of_single_answers_decide_pairs():
    result = run_compare(make_answer_rows(30, verdict="fail"), make_answer_rows(30, verdict="pass"))
    assert (result.verdict, result.basis, result.b.success_rate.value) == ("b", "grades", 1)


def test_pairs_are_oriented_when_system_appears_in_both_columns():
    rows = [
        {"model_a": "x", "model_b": "y", "winner": "b"},
        {"model_a": "y", "model_b": "x", "winner": "a"},
    ] * 20
    result = run_compare(rows)
    assert (result.verdict, result.b.name, result.win_rate.value) == ("b", "y", 1)


@pytest.mark.parametrize("id_scheme", ["shared", "numbered", "none"])
def test_two_systems_in_one_file_align_in_any_row_order(id_scheme):
    rows = make_answer_rows(40, strength=1, system="new") + make_answer_rows(40, system="old")[::-1]
    for number, row in enumerate(rows):
        original_id = row.pop("id")
        row |= {"shared": {"id": original_id}, "numbered": {"id": number}, "none": {}}[id_scheme]
    result = run_compare(rows, judge=judge_pair_fairly)
    assert (result.verdict, result.a.name, result.win_rate.value) == ("b", "old", 1)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ((make_answer_rows(5),), "no `system` column"),
        ((make_answer_rows(5, system="x"),), "only the system 'x'"),
        (([row for name in "xyz" for row in make_answer_rows(5, system=name)],), "tare rank"),
        ((make_answer_rows(5), make_answer_rows(10)[5:]), "no id in common"),
        ((make_answer_rows(5), make_answer_rows(5, question="Else?")), "different questions in"),
        ((make_answer_rows(5), make_pair_rows(5, 0.5)), "already contains pairs"),
    ],
)
def test_unalignable_sources_raise_input_error(sources, message):
    with pytest.raises(InputError, match=message):
        run_compare(*sources, judge=judge_pair_fairly)


def test_unmatched_ids_are_reported():
    Path("new.json").write_text(json.dumps(make_answer_rows(32, strength=1)))
    result = run_compare(make_answer_rows(30), "new.json", judge=judge_pair_fairly)
    assert "Excluded 2 ids found only in new.json, such as 'q30'." in result.warnings


def test_higher_version_number_is_new_system():
    rows = make_answer_rows(20, strength=1, system="prompt-v10") + make_answer_rows(20, system="prompt-v9")
    assert run_compare(rows, judge=judge_pair_fairly).summary.startswith("Choose prompt-v10")


def test_source_without_ids_is_matched_by_question():
    rows_without_ids = [
        {"question": row["question"], "answer": row["answer"]}
        for row in make_answer_rows(30, strength=1)[::-1]
    ]
    result = run_compare(make_answer_rows(30), rows_without_ids, judge=judge_pair_fairly)
    assert result.win_rate.value == 1 and "matched by question" in result.warnings[0]


def test_repeated_question_is_matched_by_chat_history():
    def make_chat_row(case, prompt):
        turns = [("system", prompt), ("user", f"Case {case}?"), ("assistant", "Yes."), ("user", "Why?")]
        turns.append(("assistant", f"As {prompt} says of {case}"))
        return {"messages": [{"role": role, "content": content} for role, content in turns]}

    requests = []

    def judge_pair(question, answer_1, answer_2):
        requests.append((question, answer_1[-1], answer_2[-1]))
        return "1"

    run_compare(
        [make_chat_row(i, "old") for i in range(5)],
        [make_chat_row(i, "new") for i in (4, 2, 1, 0)],
        judge={"python": judge_pair, "relevance": False},
    )
    turns = "user: Case {}?\n\nassistant: Yes.\n\nuser: Why?"
    assert set(requests) == {(turns.format(case), case, case) for case in "0124"}


def test_ids_reused_across_files_drop_no_rows():
    for name, strength in (("old", 0), ("new", 1)):
        for day in (0, 1):
            rows = make_answer_rows(12, strength)[6 * day :][:6]
            rows = [row | {"id": number} for number, row in enumerate(rows)]
            Path(f"{name}-{day}.json").write_text(json.dumps(rows))
    result = run_compare("old-*.json", "new-*.json", judge=judge_pair_fairly)
    assert (result.available, result.win_rate.value) == (12, 1)


def test_label_and_verdict_files_join_pairs_after_alignment():
    rows = make_answer_rows(40, system="v1") + make_answer_rows(40, strength=1, system="v2")
    labels = [{"id": f"q{i}", "human": "b"} for i in range(20)]
    result = run_compare(rows, judge=judge_pair_fairly, labels=labels, random_labels=True)
    assert (result.corrected_win_rate.value, result.corrected_win_rate.n) == (1, 20)
    assert run_compare(rows, verdicts=make_verdict_rows(make_answer_rows(40), "a", "a")).verdict == "a"


def test_human_grades_use_rater_majority_and_exclude_ungraded_answers():
    votes = (("r1", "pass"), ("r2", "pass"), ("r3", "fail"))
    new = [row for rater, human in votes for row in make_answer_rows(30, rater=rater, human=human)]
    result = run_compare(make_answer_rows(20, human="fail") + make_answer_rows(30)[20:], new)
    assert (result.verdict, result.basis, result.pairs, result.unscored) == ("b", "grades", 20, 0)


def test_recorded_tie_confounded_by_length_is_inconclusive():
    rng, rows = random.Random(0), []
    for _ in range(2000):
        is_b_longer = rng.random() < 0.5
        b_wins = rng.random() < (0.8 if is_b_longer else 0.2)
        texts = {"answer_a": "x" * 100, "answer_b": "x" * (200 if is_b_longer else 100)}
        rows.append(texts | {"human": "b" if b_wins else "a"})
    result = run_compare(rows)
    assert result.win_rate.low > 0.4 and result.length_controlled.high < 0.3
    assert result.verdict == "inconclusive"


@pytest.fixture(scope="module")
def alpacaeval_rows():
    return read_shared_rows("alpacaeval/preferences")


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ("gpt-3.5-turbo-1106_concise", 7.416),
        ("gpt-3.5-turbo-1106", 9.178),
        ("gpt-3.5-turbo-1106_verbose", 12.763),
        ("gpt4_gamed", 3.738),
    ],
)
def test_alpacaeval_win_rates_match_leaderboard(alpacaeval_rows, model, published):
    rows = [
        {
            "answer_a": "x" * row["len_baseline"],
            "answer_b": "x" * row["len_model"],
            "winner": row["preference"],
        }
        for row in alpacaeval_rows
        if row["model"] == model
    ]
    result = run_compare(rows)
    assert 100 * result.win_rate.value == pytest.approx(published, abs=0.0005)
    if model == "gpt4_gamed":
        assert result.length_controlled is None
    if model.endswith("verbose"):
        assert result.length_controlled.low < 0.22 < result.length_controlled.high
