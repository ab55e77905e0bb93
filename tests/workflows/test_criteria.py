"""Several criteria through the config, and through the commands that run once for each."""

import io
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tareweight as tw
from tareweight.config.loader import load_config
from tareweight.render.junit import render_junit
from tareweight.render.terminal import render_plain_text
from tareweight.store.lockfile import read_lockfile
from tests.support.cli import write_config
from tests.support.server import JudgeServer
from tests.support.shared import read_shared_rows
from tests.support.synthetic_data import (
    judge_answer_fairly,
    make_answer_rows,
    make_judge_config,
    make_reply_function,
)

CRITERIA = {
    "accuracy": tw.Judge(judge_answer_fairly, version="1"),
    "tone": tw.Judge(lambda question, answer: True, version="1"),
}


def make_wide_rows():
    return [
        {"id": row["id"], "question": row["question"], "answer": row["answer"]}
        | {"human_accuracy": row["human"], "human_tone": "fail" if index % 4 == 0 else "pass"}
        for index, row in enumerate(make_answer_rows(60))
    ]


def test_each_criterion_has_its_own_result_and_lock_entry_and_the_worst_decides():
    result = tw.calibrate(iter(make_wide_rows()), criteria=CRITERIA)
    assert {name: part.verdict for name, part in result.criteria.items()} == {
        "accuracy": "pass",
        "tone": "fail",
    }
    assert (result.verdict, result.exit_code, result.calls, result.criteria["tone"].calls) == (
        "fail",
        1,
        120,
        60,
    )
    assert result.summary.startswith("tone: This judge fails calibration")
    assert {entry.criterion: entry.calibration.verdict for entry in read_lockfile(Path())} == {
        "accuracy": "pass",
        "tone": "fail",
    }
    assert (
        result.to_dict()["criteria"]["tone"].keys()
        == tw.calibrate(make_answer_rows(5), judge=judge_answer_fairly, store=False).to_dict().keys()
    )
    assert "Criterion: accuracy" in render_plain_text(result)
    cases = ElementTree.fromstring(render_junit(result)).iter("testcase")
    assert {case.get("name") for case in cases if case.find("failure") is not None} >= {
        "tone: Failure recall"
    }


def test_stored_labels_stay_with_their_criterion():
    tw.calibrate(make_wide_rows(), criteria=CRITERIA)
    result = tw.calibrate(criteria=CRITERIA)
    assert {name: part.fails for name, part in result.criteria.items()} == {"accuracy": 18, "tone": 15}


def test_the_criterion_option_keeps_to_one():
    result = tw.audit(make_wide_rows(), criteria=CRITERIA, criterion="accuracy")
    assert (list(result.criteria), result.verdict) == (["accuracy"], "pass")
    with pytest.raises(tw.InputError, match="Did you mean 'accuracy'"):
        tw.audit(make_wide_rows(), criteria=CRITERIA, criterion="acuracy")


def test_standard_input_is_read_once_for_all_criteria(monkeypatch):
    rows = "".join(f"{n},pass,pass,fail,pass\n" for n in range(5))
    text = f"id,human_accuracy,verdict_accuracy,human_tone,verdict_tone\n{rows}"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode()))))
    result = tw.calibrate("-", criteria=["accuracy", "tone"])
    assert [part.agreement.value for part in result.criteria.values()] == [1, 0]


def test_a_dry_run_sums_the_criteria_and_one_budget_covers_them():
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"call": 0.01})
        options = {"judge": judge, "criteria": {"accuracy": "Is it right?", "tone": "Is it polite?"}}
        plan = tw.calibrate(make_wide_rows(), dry_run=True, **options)
        assert (plan.planned_calls, plan.planned_cost, server.requests) == (120, pytest.approx(1.2), [])
        result = tw.calibrate(make_wide_rows(), budget=0.9, **options)
    assert (result.calls <= 90, result.criteria["tone"].verdict) == (True, "inconclusive")


def test_a_criterion_inherits_the_judge_but_not_what_belongs_to_a_replaced_key():
    judge = {"model": "openai/a", "base_url": "http://127.0.0.1:1/v1", "scale": "1-10", "pass_at": 9}
    criteria = {"faithfulness": None, "tone": {"rubric": "Polite?", "scale": "1-5", "model": "anthropic/b"}}
    faithfulness, tone = load_config(False, {"judge": judge, "criteria": criteria}).judges.values()
    assert (faithfulness.base_url, faithfulness.grade_scale.pass_at) == (judge["base_url"], 9)
    assert (tone.base_url, tone.grade_scale.pass_at, tone.rubric) == (None, 4, "Polite?")
    assert faithfulness.rubric


def test_no_judge_also_removes_the_models_of_criteria():
    write_config(criteria={"tone": {"rubric": "Polite?", "model": "anthropic/b"}})
    assert not load_config(None, {"judge": False}).judges["tone"].is_configured


@pytest.mark.parametrize(
    ("criteria", "expected_text"),
    [
        ("\n  tone:", "criterion 'tone' needs a `rubric`"),
        ("\n  tone:\n    rubirc: Polite?", "line 4: criteria.tone: unknown key 'rubirc'"),
        (" 3", "criteria"),
    ],
)
def test_an_invalid_criterion_is_named(criteria, expected_text):
    Path("tare.yaml").write_text(f"judge: openai/a\ncriteria:{criteria}\n")
    with pytest.raises(tw.InputError) as error:
        load_config(None, {})
    assert expected_text in str(error.value)


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_summeval_is_calibrated_by_one_command(layout):
    expected = {"coherence": 0.5717, "consistency": 0.5040, "fluency": 0.4700, "relevance": 0.5898}
    write_config(
        judge={"scale": "1-5", "human_scale": "1-5"},
        criteria=dict.fromkeys(expected) | {"fluency": {"scale": "1-3"}},
    )
    answers, labels, verdicts = (
        read_shared_rows(f"summeval/{name}") for name in ("answers", "labels", "verdicts")
    )
    if layout == "long":
        result = tw.calibrate(answers, labels=labels, verdicts=verdicts, store=False)
    else:
        rows = {row["id"]: row for row in answers}
        for column, records in (("human", labels), ("verdict", verdicts)):
            for record in records:
                rows[record["id"]][f"{column}_{record['criterion']}"] = record[column]
        result = tw.calibrate(list(rows.values()), store=False)
    assert {name: part.spearman.value for name, part in result.criteria.items()} == pytest.approx(
        expected, abs=0.005
    )


def test_a_criterion_may_replace_the_model_with_a_panel():
    criteria = {"faithfulness": {"panel": ["openai/b", "openai/c"]}}
    (judge,) = load_config(False, {"judge": "openai/a", "criteria": criteria}).judges.values()
    assert (judge.model, [member.rubric for member in judge.panel]) == (None, [judge.rubric] * 2)


def test_each_criterion_names_its_own_recorded_judge():
    rows = [
        {"id": 1, "criterion": criterion, "judge": judge, "human": "pass", "verdict": "pass"}
        for criterion, judge in (("tone", "small"), ("style", "large"))
    ]
    result = tw.calibrate(rows, criteria=["tone", "style"], store=False)
    assert [part.judge for part in result.criteria.values()] == ["small", "large"]


def test_transcripts_that_share_their_last_turn_are_separate_questions():
    rows = [
        {"verdict": "pass" if index < 48 else "fail"}
        | {"messages": [{"role": role, "content": text} for role, text in turns]}
        for index in range(60)
        for turns in [
            [("user", f"Order {index}?"), ("assistant", "Cancel?"), ("user", "Yes"), ("assistant", "Done")]
        ]
    ]
    rate = tw.run(rows, store=False).pass_rate
    assert (round(rate.low, 2), round(rate.high, 2)) == (0.68, 0.88)
