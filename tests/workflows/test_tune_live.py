"""`tare tune` with live candidates, through to certification."""

import json
import random
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tareweight as tw
from tareweight.cli.main import app
from tareweight.store.lockfile import read_lockfile
from tests.support.cli import write_config, write_rows
from tests.support.server import JudgeServer
from tests.support.synthetic_data import (
    PROMPTS,
    get_quality,
    judge_answer_fairly,
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
    make_reply_function,
)
from tests.support.tuning import (
    calibrate_recorded,
    list_http_candidates,
    make_candidate_server,
    make_recorded_verdicts,
    tune_recorded,
)


def certify_judge(rows):
    return [command(rows, config="tuned.yaml").verdict for command in (tw.audit, tw.calibrate)]


def test_a_live_panel_certifies_and_gates_after_a_member_failed_calibration():
    rows = make_answer_rows(120)
    with make_candidate_server({"a": 0.2, "b": 0.2, "c": 0.2}, has_disjoint_errors=True) as server:
        candidates = list_http_candidates(server, "abc")
        assert tw.calibrate(rows, judge=candidates[0]).verdict != "pass"
        result = tw.tune(rows, candidates=candidates, output="tuned.yaml")
        assert (result.verdict, result.best.steps) == ("pass", ["panel"])
        assert certify_judge(rows) == ["pass", "pass"]
        assert read_lockfile(Path())[-1].audit.items == len(rows)
        assert tw.run(rows, config="tuned.yaml", gate={"min_success_rate": 0.6}).verdict == "pass"


def test_a_live_cascade_on_pairs_certifies():
    rows = make_pair_rows(80)
    with make_candidate_server({"small": 0.12, "large": 0}) as server:
        small, large = list_http_candidates(server, ["small", "large"])
        candidates = [small | {"price": {"call": 0.0001}}, large | {"price": {"call": 0.01}}]
        result = tw.tune(rows, candidates=candidates, output="tuned.yaml", cheapest=True)
        assert (result.verdict, result.cheapest.steps, result.cheapest.audit) == ("pass", ["cascade"], "pass")
        assert certify_judge(rows) == ["pass", "pass"]


@pytest.mark.parametrize(
    ("scale", "grades", "expected_pass_at"),
    [("1-5", ("1", "2"), 2), (["wrong", "partial", "correct"], ("wrong", "partial"), "partial")],
)
def test_a_candidate_with_its_own_scale_gets_a_pass_mark(scale, grades, expected_pass_at):
    rows = make_answer_rows(60)
    with JudgeServer(
        make_reply_function(rubric=lambda *texts: grades[judge_answer_fairly(*texts)])
    ) as server:
        write_config(
            judge={"scale": "1-10", "pass_at": 7}, candidates=[make_judge_config(server, scale=scale)]
        )
        result = tw.tune(rows, output="tuned.yaml")
        assert (result.verdict, result.best.judge["pass_at"]) == ("pass", expected_pass_at)
        assert tw.calibrate(rows, config="tuned.yaml").kappa.value == 1


@pytest.mark.parametrize("is_in_config", [False, True])
def test_base_url_applies_to_every_named_candidate_and_stored_labels_need_no_data(is_in_config):
    names = ["a-2026-01-01", "b-2026-01-01"]
    write_rows("graded.jsonl", make_answer_rows(60))
    with make_candidate_server({"a": 0.5, "b": 0}) as server:
        judge = make_judge_config(server, model=names[0], headers={"x-team": "search"})
        write_config(judge=judge, candidates=names if is_in_config else [])
        tw.calibrate("graded.jsonl")
    with make_candidate_server({"a": 0.5, "b": 0}) as server:
        options = [] if is_in_config else ["--judge", names[0], "--judge", names[1]]
        outcome = CliRunner().invoke(app, ["tune", *options, "--base-url", server.url, "--json"])
    assert (outcome.exit_code, json.loads(outcome.stdout)["best"]["name"]) == (0, names[1])
    assert {request.headers.get("x-team") for request in server.requests} == {"search"}


def test_base_url_needs_no_model_in_the_config():
    with make_candidate_server({"a": 0}) as server:
        write_config(judge={"prompts": PROMPTS})
        candidates = [{"model": "a-2026-01-01", "price": {"call": 0.01}}]
        result = tw.tune(make_answer_rows(60), candidates=candidates, base_url=server.url, budget=0.1)
    assert result.calls == len(server.requests) > 0


def test_a_candidate_inherits_the_model_and_server_but_sends_no_credentials_elsewhere():
    with make_candidate_server({"a": 0.5}) as server, make_candidate_server({"a": 0.5}) as other_server:
        judge = make_judge_config(server, model="a-2026-01-01", headers={"x-token": "secret"})
        candidates = [{"temperature": 0.5}, {"base_url": other_server.url}]
        result = tw.tune(make_answer_rows(60), judge=judge, candidates=candidates)
    assert [candidate.name for candidate in result.candidates] == ["a-2026-01-01 #1", "a-2026-01-01 #2"]
    assert [each.requests[0].headers.get("x-token") for each in (server, other_server)] == ["secret", None]


def test_a_judge_that_passes_only_in_sample_is_not_certified():
    def score_noisily(question, answer):
        noise = random.Random(f"21 {question}").gauss(0, 14)
        return min(max(30 + 5 * get_quality(question, answer) + noise, 0), 100)

    rows = make_answer_rows(60)
    result = tw.tune(rows, judge={"python": score_noisily, "version": 1, "scale": "0-100", "pass_at": 90})
    assert (result.verdict, result.best.steps) == ("inconclusive", ["threshold"])
    assert tw.calibrate(rows, judge=result.best.judge, store=False).verdict == "pass"
    calibration = tw.calibrate(rows, judge=result.best.judge)
    assert (calibration.verdict, calibration.basis) == ("inconclusive", "fresh_labels")


def test_live_noise_is_not_audited_or_written():
    with make_candidate_server({"a": 0.5, "b": 0.5}) as server:
        result = tw.tune(
            make_answer_rows(60), candidates=list_http_candidates(server, "ab"), output="tuned.yaml"
        )
    assert (result.verdict, result.calls <= 120, Path("tuned.yaml").exists()) == ("fail", True, False)


def test_recorded_candidates_cost_a_live_candidate_no_labels():
    rows = make_answer_rows(100)
    verdicts = make_recorded_verdicts(rows, {f"judge-{n}": 0.93 for n in range(8)})
    result = tune_recorded(rows, verdicts, candidates=[judge_answer_fairly])
    assert (result.verdict, len(result.candidates), result.best.agreement.n) == ("pass", 9, 100)


def test_batch_submits_every_candidate_at_once():
    with make_candidate_server({"a": 0, "b": 0.3}) as server:
        with pytest.raises(tw.BatchPending):
            tw.tune(make_answer_rows(60), candidates=list_http_candidates(server, "ab"), batch=True)
        assert [len(batch.bodies) >= 59 for batch in server.batches] == [True, True]


@pytest.mark.parametrize("budget", [0.5, 2.5])
def test_an_exhausted_budget_recommends_nothing_and_blames_no_candidate(budget):
    with make_candidate_server({"a": 0, "b": 0}) as server:
        candidates = [judge | {"price": {"call": 0.01}} for judge in list_http_candidates(server, "ab")]
        result = tw.tune(make_answer_rows(100), candidates=candidates, budget=budget, output="tuned.yaml")
    assert (result.verdict, result.best, result.judge_cost <= budget + 1e-9) == ("inconclusive", None, True)
    assert (Path("tuned.yaml").exists(), "budget" in result.summary) == (False, True)
    assert "unscored" not in {candidate.status for candidate in result.candidates}


def test_one_recorded_order_several_raters_and_repeated_questions_match_calibrate():
    pairs = [row | {"question": f"Question {n // 3}?"} for n, row in enumerate(make_pair_rows(90))]
    verdicts = [row for row in make_recorded_verdicts(pairs, {"a": 0.95, "b": 0.6}) if row["order"] == "ab"]
    rows = [row | {"rater": rater} for row in pairs for rater in "xy"]
    rows += [row | {"rater": "z", "human": "a"} for row in pairs]
    result = tune_recorded(rows, verdicts)
    expected = calibrate_recorded(result.best.judge, rows, verdicts).agreement
    assert (result.labels, result.best.judge, result.candidates[0].agreement) == (
        90,
        {"recorded_by": "a"},
        expected,
    )


@pytest.mark.parametrize(
    ("accuracies", "expected"), [({"gaps": 1, "whole": 0.95}, "pass"), ({"gaps": 1}, "invalid")]
)
def test_a_candidate_without_a_tenth_of_its_verdicts_is_left_out(accuracies, expected):
    rows = make_answer_rows(100)
    result = tune_recorded(rows, make_recorded_verdicts(rows, accuracies)[10:])
    assert (result.verdict, result.candidates[0].status) == (expected, "unscored")


def test_a_function_edited_under_the_same_version_is_called_again_and_needs_fresh_labels():
    rows = make_answer_rows(60)
    source = "import tests.support.synthetic_data as data\ndef grade(question, answer):\n    return {}\n"
    results = []
    for expression in ("True", "data.judge_answer_fairly(question, answer)"):
        Path("judge.py").write_text(source.format(expression))
        results.append(tw.calibrate(rows, judge={"python": "judge.py:grade", "version": 1}))
    assert [result.verdict for result in results] == ["fail", "inconclusive"]
    assert (results[1].agreement.value, results[1].needed.labels) == (1, 30)
    tuning = tw.tune(rows, judge={"python": "judge.py:grade", "version": 1})
    assert any("showed 18 disagreements" in warning for warning in tuning.warnings)
