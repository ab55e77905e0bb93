import json
from pathlib import Path

import pytest

import tareweight as tw
from tests.support.gating import make_output_rows
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows, score_answer_fairly


def judge_tone(question, answer):
    return (
        "Rude" not in answer
        and bool(answer)
        and judge_answer_fairly(question, answer.replace("grade 3", "grade 8"))
    )


CRITERIA = {
    "accuracy": {"python": score_answer_fairly, "version": "1", "scale": "1-10"},
    "tone": {"python": judge_tone, "version": "1"},
}


def make_rows(row_count=100, accuracy=0.9, rude_count=5):
    """No row fails both criteria."""
    rows = make_output_rows(accuracy, row_count)
    for row in [row for row in rows if "grade 8" in row["answer"]][:rude_count]:
        row["answer"] += " Rude."
    return rows


@pytest.fixture
def certified_criteria():
    rows = [
        row
        | {
            "human_accuracy": 8 if "grade 8" in row["answer"] else 3,
            "human_tone": "fail" if "Rude" in row["answer"] else "pass",
        }
        for row in make_rows(90, 0.7, 25)
    ]
    assert tw.audit(rows, criteria=CRITERIA).verdict == "pass"
    assert tw.calibrate(rows, criteria=CRITERIA).verdict == "pass"
    return CRITERIA


def test_success_requires_every_criterion():
    result = tw.run(make_rows(), criteria=CRITERIA)
    assert (result.success_rate.value, result.mean_score) == (0.85, None)
    assert {name: found.pass_rate.value for name, found in result.criteria.items()} == {
        "accuracy": 0.9,
        "tone": 0.95,
    }
    assert result.criteria["accuracy"].mean_score.value == 7.5
    assert sum(found.calls for found in result.criteria.values()) == result.calls > 200
    assert {failure.note for failure in result.failures} == {
        "accuracy: the judge failed it (3)",
        "tone: the judge failed it",
    }


def test_criterion_result_has_keys_of_single_result():
    single = tw.run(make_rows(), judge=judge_answer_fairly, store=False).to_dict()
    assert "criteria" not in single
    assert tw.run(make_rows(), criteria=CRITERIA).to_dict()["criteria"]["tone"].keys() >= single.keys()


def test_criteria_share_one_sample():
    questions = {"first": set(), "second": set()}

    def make_judge(name):
        return {"python": lambda question, answer: questions[name].add(question) or True, "relevance": False}

    tw.run(make_rows(1000), criteria={name: make_judge(name) for name in questions}, store=False)
    assert (len(questions["first"]), questions["first"]) == (200, questions["second"])


def test_dry_run_plans_every_criterion():
    plan = tw.run(make_rows(), criteria=CRITERIA, dry_run=True)
    assert plan.planned_calls == tw.run(make_rows(), criteria=CRITERIA).calls


def test_min_criteria_gates_each_criterion(certified_criteria):
    gate = {"min_criteria": {"accuracy": 0.9, "tone": 0.96}, "min_mean_score": 7}
    result = tw.run(make_rows(), criteria=certified_criteria, gate=gate)
    assert result.summary == "The gate fails: the tone pass rate is 95%, under its limit of 96%."
    assert {name: found.verdict for name, found in result.criteria.items()} == {
        "accuracy": "pass",
        "tone": "fail",
    }
    assert tw.run(make_rows(), criteria=certified_criteria, gate=gate, criterion="accuracy").verdict == "pass"


def test_one_uncertified_criterion_invalidates_gate_before_any_call(certified_criteria):
    criteria = certified_criteria | {"tone": certified_criteria["tone"] | {"version": "2"}}
    result = tw.run(make_rows(), criteria=criteria, gate={"min_success_rate": 0.5})
    assert (result.verdict, result.calls) == ("invalid", 0)
    assert "criterion 'tone'" in result.summary


def test_label_decides_only_its_own_criterion():
    rows = [row | {"human_accuracy": 9} for row in make_rows()]
    assert tw.run(rows, criteria=CRITERIA).success_rate.value == 0.95


def test_drop_in_one_criterion_is_not_hidden_by_another(certified_criteria):
    options = {"criteria": certified_criteria, "gate": {"max_drop": 0.05, "min_criteria": {"tone": 0.5}}}
    tw.run(make_rows(accuracy=0.7, rude_count=0), save_baseline="b.json", **options)
    result = tw.run(make_rows(accuracy=1, rude_count=30), baseline="b.json", **options)
    assert [limit.name for limit in result.gate if limit.status == "fail"] == ["drop.criteria.tone"]
    assert tw.run(make_rows(), baseline="b.json", criterion="tone", **options).verdict == "invalid"


@pytest.mark.parametrize("is_long", [False, True])
def test_recorded_verdicts_come_long_or_wide(is_long):
    verdicts = [
        {"a": "pass", "b": "pass"},
        {"a": "fail", "b": "pass"},
        {"a": "pass", "b": "fail"},
        {"a": "pass", "b": "fail"},
    ]
    rows = []
    for index, values in enumerate(verdicts):
        row = {"id": index, "answer": f"Answer {index}."}
        if is_long:
            rows += [row | {"criterion": name, "verdict": value} for name, value in values.items()]
        else:
            rows.append(row | {f"verdict_{name}": value for name, value in values.items()})
    result = tw.run(rows, criteria=["a", "b"])
    assert (result.items, result.success_rate.value) == (4, 0.25)
    assert [found.pass_rate.value for found in result.criteria.values()] == [0.75, 0.5]


@pytest.mark.parametrize(("columns", "verdict"), [({}, "ungated"), ({"human_tone": "fail"}, "invalid")])
def test_user_canary_must_fail_its_own_criterion_or_any(columns, verdict):
    [canary] = make_output_rows(0, 1, **columns)
    assert tw.run(make_rows(), criteria=CRITERIA, canaries=[canary]).verdict == verdict
    assert tw.run(make_rows(), criteria=CRITERIA, canaries=make_output_rows(1, 1)).verdict == "invalid"


@pytest.mark.parametrize(
    ("gate", "expected_message"),
    [
        ({"min_criteria": {"tones": 1}}, "Did you mean 'tone'"),
        ({"min_mean_score": 11}, "1 to 10, got 11"),
        ({"min_slice_success_rate": 0.5}, "requires `by`"),
    ],
)
def test_unmeasurable_limit_raises_input_error(gate, expected_message):
    with pytest.raises(tw.InputError, match=expected_message):
        tw.run(make_rows(), criteria=CRITERIA, gate=gate)


@pytest.mark.parametrize(
    ("scale", "values", "expected_mean", "expected_note"),
    [
        ("0-1", (0.9, 0.1), 0.7, "(0.1)"),
        ("1-5", (4, 2), 3.5, "(2)"),
        (["wrong", "partial", "correct"], ("correct", "partial"), 2.75, "(partial)"),
    ],
)
def test_run_on_any_scale(scale, values, expected_mean, expected_note):
    result = tw.run(
        make_answer_rows(20, good=0.75, labelled=False),
        judge=lambda question, answer: values[not judge_answer_fairly(question, answer)],
        scale=scale,
    )
    assert (result.pass_rate.value, result.mean_score.value) == (0.75, pytest.approx(expected_mean))
    assert result.failed == 5
    assert result.failures[0].note.endswith(expected_note)


def test_failure_example_shows_whole_trajectory():
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "issue_refund", "arguments": '{"amount": 900}'},
    }
    messages = [
        {"role": "user", "content": "Refund me."},
        {"role": "assistant", "content": "One moment.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
        {"role": "user", "content": "Thanks for your help!"},
        {"role": "assistant", "content": "You are welcome."},
    ]
    Path("agent.jsonl").write_text(json.dumps({"messages": messages, "verdict": "fail"}))
    [failure] = tw.run("agent.jsonl", store=False).failures
    assert (failure.question, "issue_refund" in failure.texts["trajectory"]) == ("Refund me.", True)


def test_empty_canary_has_no_tool_call():
    def make_row(index):
        call = {"id": "1", "type": "function", "function": {"name": f"tool_{index}", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": f"Use tool_{index}."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "done"},
            {"role": "assistant", "content": "Done."},
        ]
        return {"messages": messages}

    def judge_tool_choice(question, answer, row):
        calls = [call for message in row.get("messages", ()) for call in message.get("tool_calls", ())]
        return any(f"{call['function']['name']}." in question for call in calls)

    result = tw.run(list(map(make_row, range(10))), judge=judge_tool_choice, store=False)
    assert (result.pass_rate.value, result.canaries.made, result.canaries.made_passed) == (1, 5, 0)


def test_run_of_one_criterion_does_not_become_last_for_all():
    full_run = tw.run(make_rows(20), criteria=CRITERIA)
    tw.run(make_rows(20), criteria=CRITERIA, criterion="tone")
    assert tw.run(make_rows(20), criteria=CRITERIA, baseline="last").baseline.run == full_run.run


@pytest.mark.parametrize("labels", [None, "random"])
def test_success_limit_requires_every_criterion_to_be_graded(labels):
    rows = make_rows(20)
    rows[0]["human_style"] = "pass"
    with pytest.raises(tw.InputError, match="'style' lacks them"):
        tw.run(rows, criteria=CRITERIA | {"style": {}}, gate={"min_success_rate": 0.5}, labels=labels)
