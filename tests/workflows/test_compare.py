import json
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

import tareweight as tw
from tareweight.config.models import Config, Judge
from tareweight.core.errors import BatchPending
from tareweight.render.terminal import render_plain_text
from tareweight.results.compare import CompareResult
from tareweight.store.project import Store
from tareweight.store.schema import current_comparisons
from tareweight.workflows.equal_style import pad_to_equal_length
from tests.support.comparison_fixtures import (
    CANARY_CALLS,
    add_true_winners,
    choose_position,
    make_answer_rows,
    make_constant_judge,
    make_noisy_judge,
    make_pair_rows,
    run_compare,
)
from tests.support.server import JudgeServer
from tests.support.synthetic_data import judge_pair_fairly, make_judge_config, make_reply_function


def make_length_judge(measure_length):
    return lambda question, answer_1, answer_2: choose_position(
        measure_length(answer_1) - measure_length(answer_2)
    )


@pytest.mark.parametrize(("padding", "verbosity_bias"), [((0, 0), 0), ((0, 2), 3)])
def test_false_winner_rate_is_at_most_five_percent_for_equal_systems(padding, verbosity_bias):
    false_winner_count = 0
    for seed in range(20):
        judge = make_noisy_judge(seed, verbosity_bias=verbosity_bias)
        result = run_compare(make_pair_rows(300, 0.5, seed, padding), judge=judge, seed=seed)
        false_winner_count += result.verdict in ("a", "b")
    assert false_winner_count <= 1


def test_win_rate_of_65_percent_is_detected_with_early_stopping():
    results = [
        run_compare(make_pair_rows(1000, 0.65, seed), judge=make_noisy_judge(seed), seed=seed)
        for seed in range(20)
    ]
    assert sum(result.verdict == "b" for result in results) >= 19
    assert median(result.pairs for result in results) <= 200


@pytest.mark.parametrize("reply", ["1", "2", "tie"])
def test_constant_judge_is_inconclusive(reply):
    result = run_compare(make_pair_rows(500, 0.9), judge=make_constant_judge(reply))
    assert (result.verdict, result.exit_code, result.win_rate.value) == ("inconclusive", 4, 0.5)
    assert result.flip_rate.value == (reply != "tie")
    assert result.pairs < 100


@pytest.mark.parametrize(
    "measure_length", [len, lambda text: len(text.strip()), lambda text: len(text.split())]
)
@pytest.mark.parametrize("suffix", [" So it is, I say.", " a b c d e f g h i j k l m", " Quite so." * 9])
def test_verbosity_bias_does_not_make_padded_copy_win(measure_length, suffix):
    original = make_answer_rows(60)
    padded = [row | {"answer": row["answer"] + suffix} for row in original]
    for sources, raw_win_rate in (((original, padded), 1), ((padded, original), 0)):
        result = run_compare(*sources, judge=make_length_judge(measure_length))
        assert (result.verdict, result.win_rate.value) == ("inconclusive", raw_win_rate)
        assert abs(result.length_controlled.value - raw_win_rate) >= 0.5


def test_longer_and_better_system_wins_after_length_control():
    old, new = make_answer_rows(200), make_answer_rows(200, strength=1, padding=3)
    result = run_compare(old, new, judge=judge_pair_fairly)
    assert (result.verdict, result.pairs, result.length_controlled.value) == ("b", 16, 1)
    assert result.calls == 64 + CANARY_CALLS
    assert "at equal length" in render_plain_text(result)


def test_nonempty_answers_beat_empty_answers():
    old, new = make_answer_rows(40), make_answer_rows(40, answer="")
    assert run_compare(old, new, judge=judge_pair_fairly).verdict == "a"


def test_longer_json_winner_is_inconclusive_without_length_overlap():
    old = make_answer_rows(40, answer='{"a": 1}')
    new = make_answer_rows(40, answer='{"a": 1, "notes": [1, 2, 3, 4, 5, 6, 7]}')
    result = run_compare(old, new, judge=Judge(make_length_judge(len), relevance=False))
    assert (result.verdict, result.length_controlled) == ("inconclusive", None)
    assert "cannot be padded" in result.length_note


@given(st.text(max_size=200), st.text(max_size=200), st.booleans())
def test_padding_preserves_text_and_equalizes_length(first, second, match_word_count):
    if padded := pad_to_equal_length("Why?", first, second, match_word_count=match_word_count):
        for original, text in zip((first, second), padded, strict=True):
            characters = iter(text)
            assert all(character in characters for character in original)  # a subsequence
        assert len(padded[0]) == len(padded[1])


def test_tie_recommends_cheaper_system():
    old, new = make_answer_rows(100, cost=0.03, latency=2), make_answer_rows(100, cost=0.01, latency=1)
    result = run_compare(old, new, judge=judge_pair_fairly, checks=[{"regex": r"case \d*[02468] grade"}])
    assert (result.verdict, result.exit_code, result.substance.value) == ("tie", 0, 1)
    assert result.summary.startswith("Choose new") and "old costs $0.06 per success" in result.summary
    assert (result.a.cost_per_success.value, result.b.latency_per_success.value) == pytest.approx((0.06, 2))
    assert msgspec.json.decode(json.dumps(result.to_dict(), allow_nan=False), type=CompareResult) == result


def test_pairs_with_same_question_are_one_observation():
    rows = [row | {"id": f"{row['id']}-{index}"} for row in make_pair_rows(3, 1) for index in range(50)]
    result = run_compare(rows, judge=judge_pair_fairly)
    assert (result.verdict, result.win_rate.value) == ("inconclusive", 1)
    assert "count as one" in result.next_steps[0]


@pytest.mark.parametrize(
    ("failure_interval", "expected_verdict"), [(40, "b"), (3, "invalid"), (1, "invalid")]
)
def test_failed_calls_are_unscored_instead_of_ties(failure_interval, expected_verdict):
    def judge_pair(question, answer_1, answer_2):
        if int(question.split()[-1][:-1]) % failure_interval == 0:
            raise TimeoutError
        return judge_pair_fairly(question, answer_1, answer_2)

    for seed in range(4):
        result = run_compare(make_pair_rows(400, 1), judge=judge_pair, seed=seed)
        assert (result.verdict, result.outcomes["tie"]) == (expected_verdict, 0)
        assert result.pairs == result.outcomes["b"] + result.unscored < 100


def test_exhausted_budget_is_inconclusive_and_rerun_resumes():
    rows = make_pair_rows(300, 0.7)
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"input": 10, "output": 0})
        complete = run_compare(rows, judge=judge)
        plan = run_compare(rows, judge=judge, dry_run=True)
        partial = run_compare(rows, judge=judge, store=True, budget=complete.judge_cost / 2)
        resumed, cached = (run_compare(rows, judge=judge, store=True) for _ in range(2))
    assert plan.planned_calls == 32 + CANARY_CALLS < complete.calls <= plan.most_calls
    assert (partial.verdict, partial.unscored) == ("inconclusive", 0) and "budget" in partial.summary
    assert (partial.calls + resumed.calls, cached.calls) == (complete.calls + CANARY_CALLS, CANARY_CALLS)
    assert complete.win_rate == resumed.win_rate == cached.win_rate


def test_flipped_pairs_are_stored_for_review_and_stored_pairs_can_be_compared():
    rows = make_pair_rows(10, 0.5)
    result = run_compare(rows, judge=make_constant_judge("1"), store=True)
    with closing(Store.open(Config(), create=False)) as store:
        with store.database.transaction() as connection:
            query = select(current_comparisons.c.key).where(current_comparisons.c.flipped)
            flipped_keys = connection.scalars(query).all()
        assert len(store.items.find(flipped_keys)) == 10
    assert "10 flipped pairs" in result.next_steps[-1] and "shown first" in result.flips[0].note
    expected = run_compare(rows, judge=judge_pair_fairly).win_rate
    assert run_compare(None, judge=judge_pair_fairly, store=True).win_rate == expected


def test_gate_requires_certified_judge_and_warns_about_calibration_items():
    rows = [row | {"human": row.pop("winner")} for row in add_true_winners(make_pair_rows(120, 0.8))]
    options = {"judge": Judge(judge_pair_fairly, version="1"), "store": True, "gate": {}}
    uncertified = run_compare(rows, **options)
    assert (uncertified.verdict, uncertified.calls) == ("invalid", 0)
    assert "cannot gate" in run_compare(rows, dry_run=True, **options).warnings[0]
    tw.audit(rows, **options)
    tw.calibrate(rows, **options)
    result = run_compare(rows, **options)
    assert (result.verdict, result.trusted) == ("b", True)
    assert any("not held out" in warning for warning in result.warnings)
    assert (
        "version" in run_compare(rows, **options | {"judge": Judge(judge_pair_fairly, version="2")}).summary
    )
    assert run_compare(add_true_winners(rows), gate={}).verdict == "invalid"


def test_random_labels_correct_win_rate_and_override_judge():
    rng = random.Random(0)
    rows = [
        row | {"human": "b" if rng.random() < 0.3 else "a"} if rng.random() < 0.2 else row
        for row in make_pair_rows(500, 0.8)
    ]
    result = run_compare(rows, judge=judge_pair_fairly, labels="random")
    assert result.corrected_win_rate.low < 0.3 < result.corrected_win_rate.high < 0.5 < result.win_rate.low
    assert result.corrected_win_rate.n == sum("human" in row for row in rows)
    assert result.verdict == "inconclusive"
    assert run_compare(rows, judge=judge_pair_fairly).corrected_win_rate is None


def test_identical_answers_tie_without_judge_call():
    old = make_answer_rows(200)
    new = make_answer_rows(3, strength=-1) + old[3:]

    def judge_pair(question, answer_1, answer_2):
        assert answer_1 != answer_2
        return judge_pair_fairly(question, answer_1, answer_2)

    result = run_compare(old, new, judge=judge_pair)
    assert (result.verdict, result.unscored, result.flip_rate.value) == ("tie", 0, 0)
    assert run_compare(old, new, judge=make_constant_judge("1")).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("strength", "expected_prefix"), [(0, "Choose old: quality ties"), (1, "Choose new: it wins")]
)
def test_summary_reports_lower_success_rate(strength, expected_prefix):
    new = [row | {"answer": row["answer"] + "."} for row in make_answer_rows(100, strength)]
    result = run_compare(
        make_answer_rows(100), new, judge=judge_pair_fairly, checks=[{"regex": r"stands\.$"}]
    )
    assert result.summary.startswith(expected_prefix)
    assert "new succeeds in 0% of answers against 100%" in result.summary


def test_verdict_is_returned_if_decided_before_budget_is_exhausted():
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"input": 10, "output": 0})
        complete = run_compare(make_pair_rows(100, 1), judge=judge)
        partial = run_compare(make_pair_rows(100, 1), judge=judge, budget=complete.judge_cost * 0.9)
    assert partial.verdict == "b" and partial.calls < complete.calls


def test_batch_mode_submits_one_large_round():
    with JudgeServer(make_reply_function()) as server:
        options = {"judge": make_judge_config(server), "batch": True, "store": True}
        with pytest.raises(BatchPending):
            run_compare(make_pair_rows(600, 0.7), **options)
        server.finish_batches()
        result = run_compare(make_pair_rows(600, 0.7), **options)
    assert (result.verdict, result.pairs, len(server.batches)) == ("b", 250, 1)


def test_responses_are_cached_across_processes():
    Path("pairs.json").write_text(json.dumps(make_pair_rows(100, 0)))
    command = [sys.executable, "-m", "tareweight", "compare", "pairs.json", "--json"]
    with JudgeServer(make_reply_function()) as server:
        Path("tare.yaml").write_text(json.dumps({"judge": make_judge_config(server)}))
        runs = [subprocess.run(command, capture_output=True, check=False) for _ in range(2)]
    assert [(run.returncode, json.loads(run.stdout)["calls"]) for run in runs] == [
        (1, 32 + CANARY_CALLS),
        (1, CANARY_CALLS),
    ]
