import random
import socket
from statistics import fmean

import pytest
from genai_prices import Usage, calc_price

import tareweight as tw
from tests.support.gating import make_json_rows
from tests.support.server import InjectedError, JudgeServer
from tests.support.synthetic_data import (
    judge_answer_fairly,
    make_answer,
    make_answer_rows,
    make_judge_config,
    make_question,
    make_reply_function,
)
from tests.support.weekly_history import is_good, label_run, make_week_rows

BASE_OPTIONS = {"store": False, "relevance": False, "concurrency": 1}


def make_correlated_rows(row_count, seed):
    """Rows that fail the check mostly fail the judge too, so an unweighted sample would be biased."""
    rng, rows = random.Random(seed), []
    for case in range(row_count):
        passes_check = rng.random() < 0.8
        grade = 8 if rng.random() < (0.9 if passes_check else 0.2) else 3
        text = make_answer(case, grade) + " OK" * passes_check
        rows.append({"id": case, "question": make_question(case), "answer": text})
    return rows


def test_checks_run_without_judge_or_network(monkeypatch):
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, None)
    monkeypatch.setattr(socket.socket, "connect", None)
    answers = ['{"a": 1}', "[1, NaN]", "I can't help with that.", ""]
    result = tw.run([{"answer": answer, "cost": 0.01, "latency": 2} for answer in answers], checks=["json"])
    assert (result.verdict, result.items, result.judged, result.judge) == ("ungated", 4, 0, None)
    assert [result.triggers[name].value for name in ("refusal", "empty")] == [0.25, 0.25]
    assert (result.checks["json"].value, result.success_rate.value) == (0.25, 0.25)
    assert (result.cost_per_success.value, result.latency.median) == (pytest.approx(0.04), 2)
    assert {failure.id for failure in result.failures} == {"2", "3", "4"}


def test_success_rate_is_none_without_check_judge_or_label():
    assert tw.run([{"answer": "Yes."}], store=False).success_rate is None


def test_empty_input_raises_input_error():
    with pytest.raises(tw.InputError):
        tw.run([], checks=["json"])


def test_pass_rate_is_unbiased_when_failed_checks_are_oversampled():
    rows = make_correlated_rows(1500, 0)
    true_rate = fmean(judge_answer_fairly(row["question"], row["answer"]) for row in rows)
    judged_answers, rates = [], []

    def judge_answer(question, answer):
        judged_answers.append(answer)
        return judge_answer_fairly(question, answer)

    for seed in range(25):
        rates.append(
            tw.run(
                rows, judge=judge_answer, checks=[{"contains": " OK"}], seed=seed, **BASE_OPTIONS
            ).pass_rate
        )
    assert fmean(not answer.endswith(" OK") for answer in judged_answers) > 0.3
    assert fmean(rate.value for rate in rates) == pytest.approx(true_rate, abs=0.012)
    assert sum(rate.low <= true_rate <= rate.high for rate in rates) >= 23


@pytest.mark.parametrize(("row_count", "expected_sample_size"), [(150, 150), (600, 200), (2000, 400)])
def test_sample_is_20_percent_with_minimum_of_200(row_count, expected_sample_size):
    assert (
        tw.run(make_answer_rows(row_count), judge=judge_answer_fairly, **BASE_OPTIONS).judged
        == expected_sample_size
    )


def test_sampled_questions_do_not_depend_on_row_order():
    def collect_judged_questions(rows):
        questions = set()
        tw.run(rows, judge=lambda question, answer: questions.add(question) or True, **BASE_OPTIONS)
        return questions

    assert collect_judged_questions(make_answer_rows(1000, seed=1)) == collect_judged_questions(
        make_answer_rows(1000, seed=2)[::-1]
    )


def test_new_system_is_oversampled():
    def make_rows(system, cases):
        return [{"system": system, "question": make_question(i), "answer": system} for i in cases]

    judged_answers = []
    tw.run(make_rows("old", range(10)))
    data = make_rows("old", range(1000)) + make_rows("new", range(1000, 2000))
    result = tw.run(
        data, judge=lambda q, answer: judged_answers.append(answer) or answer == "old", relevance=False
    )
    assert judged_answers.count("new") >= 2 * judged_answers.count("old") > 0
    assert result.pass_rate.value == pytest.approx(0.5)
    assert {name: metrics.pass_rate.value for name, metrics in result.systems.items()} == {"new": 0, "old": 1}


def test_only_labels_declared_random_correct_pass_rate():
    rows = [
        row | {"verdict": "pass", "human": row["human"] if index < 200 else None}
        for index, row in enumerate(make_answer_rows(1000, good=0.6))
    ]
    assert tw.run(rows, store=False).corrected_pass_rate is None
    result = tw.run(rows, labels="random", store=False)
    assert result.pass_rate.value == 1
    assert result.corrected_pass_rate.low < 0.6 < result.corrected_pass_rate.high < 0.75
    assert result.success_rate.value == pytest.approx(result.corrected_pass_rate.value)


def test_stored_labels_do_not_correct_later_run():
    tw.run(make_answer_rows(100), labels="random")
    later_result = tw.run(make_answer_rows(100, labelled=False), judge=judge_answer_fairly, labels="random")
    assert later_result.corrected_pass_rate is None


def test_repeated_questions_widen_interval():
    def measure_interval_width(get_question_index):
        rows = [
            {"question": f"q{get_question_index(i)}", "answer": "{}" if i % 20 < 10 else "no"}
            for i in range(400)
        ]
        estimate = tw.run(rows, checks=["json"], store=False).checks["json"]
        return estimate.high - estimate.low

    assert measure_interval_width(lambda i: i % 20) > 3 * measure_interval_width(lambda i: i)


def test_judge_error_is_unscored_and_excluded_from_estimates():
    def make_reply(prompt):
        return InjectedError(400) if "third" in prompt else "Fine.\nPASS"

    rows = [{"answer": answer} for answer in ("first", "second", "third")]
    with JudgeServer(make_reply) as server:
        result = tw.run(rows, judge=make_judge_config(server, relevance=False))
    assert (result.verdict, result.unscored) == ("invalid", 1)
    assert (result.pass_rate.value, result.pass_rate.n) == (1, 2)
    assert [example.id for example in result.unscored_examples] == ["3"]


def test_check_exception_is_unscored_and_reported():
    def check_reciprocal(answer):
        return 1 / int(answer) > 0

    result = tw.run([{"answer": str(index)} for index in range(40)], checks=[check_reciprocal], store=False)
    assert (result.items, result.unscored, result.checks["python"].n) == (40, 1, 39)
    assert "ZeroDivisionError" in result.unscored_examples[0].note


def test_cost_is_computed_from_tokens_without_cost_column():
    row = {"answer": "{}", "model": "claude-haiku-4-5", "input_tokens": 1000, "output_tokens": 100}
    price = calc_price(Usage(input_tokens=1000, output_tokens=100), "claude-haiku-4-5").total_price
    assert tw.run([row] * 9, checks=["json"]).cost_per_success.value == pytest.approx(float(price))
    assert tw.run([row | {"model": "made-up-9"}] * 9, checks=["json"]).cost_per_success is None


def test_rerun_uses_cached_responses_except_for_canaries():
    with JudgeServer(make_reply_function()) as server:
        first, second = (tw.run(make_answer_rows(50), judge=make_judge_config(server)) for _ in range(2))
    assert (first.calls, second.calls) == (50 + first.canaries.made, first.canaries.made)
    assert second.pass_rate == first.pass_rate
    assert first.trusted is False
    assert "uncertified" in first.summary


def test_worker_processes_match_single_process():
    options = {"checks": ["json", {"contains": " OK"}], "store": False}
    serial, parallel = (
        tw.run(make_correlated_rows(12_000, 1), workers=workers, **options) for workers in (1, 2)
    )
    assert (parallel.checks, parallel.failures) == (serial.checks, serial.failures)


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({}, {}, True),
        ({}, {"gate": {"min_success_rate": 0.5}}, True),
        ({}, {"gate": {"min_success_rate": 0.9}}, False),
        ({}, {"save_baseline": "baseline.json"}, False),
        ({"timestamp": "2026-03-02"}, {"gate": {"min_success_rate": 0.9}}, True),
    ],
)
def test_undated_baseline_or_rejected_run_stays_out_of_trends(columns, options, expected):
    tw.run(make_json_rows(8, 2, **columns), checks=["json"], **options)
    assert bool(tw.report().weeks) is expected


def test_run_names_drift_alarm():
    def judge_answer(question, answer):
        has_drifted = question.split()[-1].startswith(("4", "5")) and question[-2] in "0123"
        return is_good(answer) != has_drifted

    judge = tw.Judge(judge_answer, version="1", relevance=False)
    has_warning = []
    for week in range(7):
        result = tw.run(make_week_rows(week, 100, quality=0.6, judge=None), judge=judge)
        has_warning.append(any("drift alarm" in warning for warning in result.warnings))
        label_run(result.run, lambda row: 1.0)
    assert (any(has_warning[:5]), has_warning[6]) == (False, True)


@pytest.mark.parametrize(
    ("judge", "expected_rate"),
    [
        ({"recorded_by": "x"}, 0.75),
        ({"panel": [{"recorded_by": name} for name in "xyz"]}, 0.5),
        ({"panel": [{"recorded_by": "x"}, {"recorded_by": "y"}, {"python": lambda q, a: False}]}, 0.5),
    ],
)
@pytest.mark.parametrize("criterion", [None, "tone"])
def test_run_with_recorded_judge_or_panel(judge, expected_rate, criterion):
    rows = [{"id": index, "question": f"q{index}", "answer": f"Answer {index}."} for index in range(4)]
    verdicts = [
        {"id": index, "judge": name, "verdict": "pass" if index < pass_count else "fail"}
        | ({"criterion": criterion} if criterion else {})
        for name, pass_count in {"x": 3, "y": 2, "z": 1}.items()
        for index in range(4)
    ]
    options = {"criteria": {criterion: judge}} if criterion else {"judge": judge}
    result = tw.run(rows, verdicts=verdicts, relevance=False, **options)
    assert (result.verdict, result.pass_rate.value, result.trusted) == ("ungated", expected_rate, False)
