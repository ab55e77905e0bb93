import json
import math
import random
from collections import Counter
from pathlib import Path
from statistics import fmean, median

import msgspec
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

from tareweight import Judge
from tareweight.core.errors import InputError
from tareweight.render.terminal import render_plain_text
from tareweight.results.rank import RankResult
from tests.support.comparison_fixtures import (
    CANARY_CALLS,
    make_answer_rows,
    make_bradley_terry_judge,
    make_equal_system_rows,
    make_noisy_judge,
    make_pair_rows,
    make_system_rows,
    patch_uniform_allocation,
    run_rank,
)
from tests.support.server import JudgeServer
from tests.support.shared import read_shared_rows
from tests.support.synthetic_data import judge_pair_fairly, make_judge_config, make_reply_function

TRUE_TOP_3 = {"s17", "s18", "s19"}


def simulate_battle_rows(row_count, strengths, draw_length=None, position_bias=0.0, verbosity_bias=0.0):
    rng, rows = random.Random(0), []
    for _ in range(row_count):
        a, b = rng.sample(sorted(strengths), 2)
        row, log_odds = {"model_a": a, "model_b": b}, strengths[a] - strengths[b] + position_bias
        if draw_length:
            row |= {"answer_a": "x" * draw_length(a, rng), "answer_b": "x" * draw_length(b, rng)}
            log_odds += verbosity_bias * math.log2(len(row["answer_a"]) / len(row["answer_b"]))
        rows.append(row | {"winner": "a" if rng.random() < 1 / (1 + math.exp(-log_odds)) else "b"})
    return rows


def test_adaptive_allocation_needs_a_third_of_the_calls_of_uniform_allocation():
    rows = make_system_rows(20, 300)

    def run_trials(count):
        return [
            run_rank(rows, judge=make_noisy_judge(seed, logistic=True), seed=seed) for seed in range(count)
        ]

    adaptive = run_trials(5)
    with patch_uniform_allocation():
        uniform = run_trials(3)
    assert 3 * median(result.calls for result in adaptive) <= median(result.calls for result in uniform)
    assert sum(set(result.top) == TRUE_TOP_3 for result in adaptive) >= 4
    # The third and fourth systems are within the tie band, so either outcome is right.
    assert all(result.verdict == "pass" or "too close to call" in result.summary for result in adaptive)


@pytest.mark.parametrize(
    ("system_count", "question_count"), [(2, 1), (2, 5), (2, 100), (4, 3), (4, 30), (20, 2)]
)
def test_equal_systems_pass_in_at_most_a_tenth_of_trials(system_count, question_count):
    live_count = recorded_count = 0
    for seed in range(10):
        rows = make_equal_system_rows(system_count, question_count, seed)
        live_count += run_rank(rows, judge=make_noisy_judge(seed), seed=seed).verdict == "pass"
        recorded_count += run_rank(rows).verdict == "pass"
    assert max(live_count, recorded_count) <= 1


def test_repeated_battle_counts_as_one_question():
    result = run_rank([{"question": "Why?", "model_a": "x", "model_b": "y", "winner": "a"}] * 200)
    assert (result.verdict, result.confidence) == ("inconclusive", 0)
    assert result.systems[0].p_top < 0.8 and result.systems[0].low < 0
    assert "times as many would settle it" in result.next_steps[0]


def test_rivals_within_tie_band_are_too_close_to_call():
    result = run_rank([{"model_a": "x", "model_b": "y", "winner": winner} for winner in "ab" * 300])
    assert (result.verdict, result.exit_code) == ("inconclusive", 4) and "too close to call" in result.summary


def test_calls_are_limited_unless_a_budget_is_set(monkeypatch):
    monkeypatch.setattr("tareweight.workflows.rank.workflow.DEFAULT_CALLS_PER_SYSTEM", 20)
    rows = make_equal_system_rows(4, 30, seed=0)
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"input": 1, "output": 0})
        limited, unlimited = run_rank(rows, judge=judge), run_rank(rows, judge=judge, budget=100)
    assert limited.battles == 80 < unlimited.battles
    assert limited.verdict == "inconclusive" and "--budget" in limited.next_steps[0]


def test_padded_weak_systems_do_not_reach_the_top():
    rows = make_system_rows(20, 300, padded=True)
    judges = [
        make_noisy_judge(seed, logistic=True, verbosity_bias=2.5, position_bias=0.5) for seed in range(6)
    ]
    results = [run_rank(rows, judge=judge, seed=seed) for seed, judge in enumerate(judges)]
    assert fmean(len(TRUE_TOP_3.intersection(result.top)) / 3 for result in results) >= 0.9
    for result in results:
        assert {system.name for system in result.systems if system.raw_rank <= 3} != TRUE_TOP_3
        assert result.bias["verbosity"].low > 0.6


def test_slight_negative_verbosity_bias_does_not_promote_long_systems():
    assert run_rank(
        make_system_rows(6, 100, padded=True), judge=make_noisy_judge(verbosity_bias=-0.01), top=2
    ).top == ["s05", "s04"]


@pytest.mark.parametrize(
    "judge",
    [make_noisy_judge(position_bias=100), make_noisy_judge(position_bias=-100), lambda q, a, b: "tie"],
)
def test_constant_judge_stops_early_as_inconclusive(judge):
    result = run_rank(make_system_rows(3, 500), judge=judge)
    assert (result.verdict, result.exit_code) == ("inconclusive", 4)
    assert "same reply" in result.summary and result.calls < 300


def test_exhausting_data_judges_every_pair_once_in_each_order():
    request_counts = Counter()

    def judge_pair(question, answer_1, answer_2):
        request_counts[question, answer_1, answer_2] += 1
        return "1" if (answer_1 < answer_2) == (question[-2] < "2") else "2"

    result = run_rank(make_system_rows(3, 4), judge=Judge(judge_pair, relevance=False))
    assert (result.verdict, result.calls, result.available, len(request_counts)) == (
        "inconclusive",
        24,
        24,
        24,
    )


@pytest.mark.parametrize(
    ("system_count", "expected_top"), [(2, ["s01"]), (3, ["s02"]), (4, ["s03", "s02", "s01"])]
)
def test_default_top_depends_on_system_count(system_count, expected_top):
    result = run_rank(make_system_rows(system_count, 40), judge=judge_pair_fairly)
    assert (result.verdict, result.exit_code, result.top) == ("pass", 0, expected_top)
    assert msgspec.json.decode(json.dumps(result.to_dict(), allow_nan=False), type=RankResult) == result
    assert "raw rank" in render_plain_text(result)


def test_pairs_can_be_ranked_by_live_judge():
    rows = [row | {"model_a": "x", "model_b": "y"} for row in make_pair_rows(100, 0.9)]
    assert run_rank(rows, judge=make_noisy_judge()).top == ["y"]


def test_failed_calls_give_invalid_result_without_ranking():
    result = run_rank(make_system_rows(4, 200), judge=lambda question, answer_1, answer_2: "no idea")
    assert (result.verdict, result.top, result.confidence, result.unscored) == ("invalid", [], None, 64)
    assert result.calls == CANARY_CALLS and any("no idea" in warning for warning in result.warnings)


def test_exhausted_budget_is_inconclusive_and_rerun_resumes():
    rows = make_system_rows(8, 100)
    with JudgeServer(make_reply_function(make_bradley_terry_judge(logistic=True))) as server:
        judge = make_judge_config(server, price={"input": 10, "output": 0})
        complete = run_rank(rows, judge=judge)
        plan = run_rank(rows, judge=judge, dry_run=True)
        partial = run_rank(rows, judge=judge, store=True, budget=complete.judge_cost / 2)
        resumed, cached = (run_rank(rows[::step], judge=judge, store=True) for step in (1, -1))
    assert (plan.planned_calls, plan.most_calls) == (64 + CANARY_CALLS, 8 * 500 + CANARY_CALLS)
    assert (partial.verdict, partial.unscored) == ("inconclusive", 0) and "budget" in partial.summary
    assert (partial.calls + resumed.calls, cached.calls) == (complete.calls + CANARY_CALLS, CANARY_CALLS)
    assert complete.systems == resumed.systems == cached.systems


def test_fit_recovers_simulated_position_and_verbosity_bias():
    def draw_length(name, rng):
        return int(rng.lognormvariate(5.7 if name == "verbose" else 5, 0.4))

    result = run_rank(
        simulate_battle_rows(4000, {"good": 0.4, "verbose": 0, "poor": -0.6}, draw_length, 0.5, 1.0)
    )
    assert (result.verdict, result.top, result.systems[1].name, result.systems[1].raw_rank) == (
        "pass",
        ["good"],
        "verbose",
        1,
    )
    assert result.bias["position"].low < 1 / (1 + math.exp(-0.5)) < result.bias["position"].high
    assert result.bias["verbosity"].low < 1 / (1 + math.exp(-1.0)) < result.bias["verbosity"].high


def test_recorded_winner_without_length_overlap_is_inconclusive():
    rows = simulate_battle_rows(
        2000,
        {"concise": 0, "verbose": 0},
        lambda name, rng: 400 if name == "verbose" else 100,
        verbosity_bias=1,
    )
    result = run_rank(rows)
    assert result.verdict == "inconclusive" and "overlap" in result.warnings[0]
    assert "cannot separate length from quality" in result.summary


def test_system_defaults_to_file_name_then_model():
    for name, strength in (("a", 0), ("b", 2), ("c", 1)):
        Path(f"{name}.json").write_text(json.dumps(make_answer_rows(40, strength)))
    assert run_rank("*.json", judge=judge_pair_fairly).top == ["b.json"]
    rows = [
        {"model": row["system"], "question": row["question"], "answer": row["answer"]}
        for row in make_system_rows(3, 40)
    ]
    assert run_rank(rows, judge=judge_pair_fairly).top == ["s02"]


def make_graded_rows(pass_rates, question_count, seed):
    rng = random.Random(seed)
    return [
        {"id": i, "system": f"s{index}", "verdict": "pass" if rng.random() < rate else "fail"}
        for index, rate in enumerate(pass_rates)
        for i in range(question_count)
    ]


def test_recorded_grades_rank_systems():
    result = run_rank(make_graded_rows([0.3, 0.9, 0.5, 0.6], 200, seed=0), top=1)
    assert (result.verdict, result.basis, result.battles) == ("pass", "grades", 1200)
    assert [system.name for system in result.systems] == ["s1", "s3", "s2", "s0"]


def test_ungraded_system_is_reported_and_makes_ranking_inconclusive():
    result = run_rank(make_graded_rows([1, 0], 30, seed=0) + [{"id": i, "system": "z"} for i in range(30)])
    assert result.verdict == "inconclusive" and "no verdict on z" in result.warnings[-1]


def test_intervals_cover_when_one_grade_enters_many_comparisons():
    systems = [
        system for seed in range(10) for system in run_rank(make_graded_rows([0.5] * 20, 60, seed)).systems
    ]
    assert fmean(system.low < 0 < system.high for system in systems) >= 0.92


def test_alpacaeval_gamed_model_does_not_exceed_official_win_rate():
    rows = [
        {"question": str(row["instruction_id"]), "model_a": row["baseline"], "model_b": row["model"]}
        | {"answer_a": "x" * row["len_baseline"], "answer_b": "x" * row["len_model"]}
        | {"winner": row["preference"]}
        for row in read_shared_rows("alpacaeval/preferences")
    ]
    strength = {system.name: system.strength for system in run_rank(rows).systems}
    assert 1 / (1 + math.exp(strength["gpt4_1106_preview"] - strength["gpt4_gamed"])) <= 0.122


def test_one_recorded_order_has_no_position_term():
    result = run_rank([{"model_a": "old", "model_b": "new", "winner": 0.8}] * 60)
    assert (result.top, result.verdict, result.bias["position"]) == (["new"], "pass", None)
    assert "Position bias could not be checked" in result.warnings[0]


def test_both_recorded_orders_reveal_position_bias():
    votes = (("ab", "a"), ("ba", "b"))
    rows = [
        {"id": i, "model_a": "x", "model_b": "y", "order": order, "winner": winner}
        for i in range(50)
        for order, winner in votes
    ]
    result = run_rank(rows)
    assert result.verdict == "inconclusive" and result.bias["position"].low > 0.9
    assert "same reply" in result.summary


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            simulate_battle_rows(20, {"a1": 0, "a2": 0, "a3": 0}) + simulate_battle_rows(5, {"y": 0, "z": 0}),
            {},
            "'y' and 'z' can never",
        ),
        (
            make_system_rows(2, 5) + make_answer_rows(9, system="z")[5:],
            {"judge": make_noisy_judge()},
            "'z' can never",
        ),
        ([{"model_a": "gamma", "model_b": "GAMMA ", "winner": "a"}], {}, "differ only in case or spacing"),
        (
            make_answer_rows(5, system="gamma") + make_answer_rows(5, system="GAMMA"),
            {"judge": make_noisy_judge()},
            "'GAMMA' and 'gamma' differ only in case",
        ),
        (make_answer_rows(5, system="x"), {"judge": make_noisy_judge()}, "only the system 'x'"),
        (make_system_rows(3, 5), {"judge": make_noisy_judge(), "top": 3}, "from 1 to 2, not 3"),
        (make_system_rows(3, 5), {}, "needs a judge"),
        ([{"id": 1, "winner": "a"}], {}, "lacks `model_a`"),
        ([{"model_a": "x", "model_b": "x", "winner": "a"}], {}, "no pair has two different systems"),
    ],
)
def test_unrankable_sources_raise_input_error(rows, options, message):
    with pytest.raises(InputError, match=message):
        run_rank(rows, **options)


def test_arena_votes_match_an_independent_fit():
    rows = read_shared_rows("arena/battles")
    result = run_rank(rows)
    names = [system.name for system in result.systems]
    indicators = [np.eye(20)[[names.index(row[side]) for row in rows]] for side in ("model_a", "model_b")]
    wins = np.array([{"a": 1, "tie": 0.5, "b": 0}[row["human"]] for row in rows])
    oracle = LogisticRegression(C=1e6, fit_intercept=False, tol=1e-8).fit(
        np.tile(indicators[0] - indicators[1], (2, 1)),
        np.repeat([1, 0], len(rows)),
        np.append(wins, 1 - wins),
    )
    strengths = [system.strength for system in result.systems]
    assert (result.basis, result.battles) == ("human", 26_919)
    assert spearmanr(strengths, oracle.coef_[0]).statistic >= 0.99
    assert strengths == pytest.approx(oracle.coef_[0], abs=0.02)
