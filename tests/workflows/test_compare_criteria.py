"""Criteria, scales, passages, references and trajectories in `compare` and `rank`."""

import pytest

from tests.support.comparison_fixtures import make_answer_rows, make_pair_rows, run_compare, run_rank
from tests.support.server import JudgeServer
from tests.support.synthetic_data import judge_pair_fairly, make_judge_config

CRITERIA = {"accuracy": {"rubric": "Is it right?"}, "tone": {"rubric": "Is it polite?"}}


def test_each_criterion_is_compared_and_ranked_on_its_own_grades():
    old = make_answer_rows(40, system="old", verdict_accuracy="fail", verdict_tone="pass")
    new = make_answer_rows(40, 1, system="new", verdict_accuracy="pass", verdict_tone="fail")
    for sources in ((old, new), (iter(old + new),)):
        result = run_compare(*sources, criteria=CRITERIA)
        assert [part.verdict for part in result.criteria.values()] == ["b", "a"] and result.exit_code == 1
    ranked = run_rank(old + new, criteria=CRITERIA).criteria
    assert [(part.criterion, part.top) for part in ranked.values()] == [
        ("accuracy", ["new"]),
        ("tone", ["old"]),
    ]


def test_labels_of_each_criterion_join_two_answer_files():
    old, new = make_answer_rows(40), make_answer_rows(40, 1)
    labels = [{"id": row["id"], "human_accuracy": "b", "human_tone": "a"} for row in old]
    result = run_compare(old, new, labels=labels, criteria=CRITERIA)
    assert [(part.basis, part.verdict) for part in result.criteria.values()] == [
        ("human", "b"),
        ("human", "a"),
    ]


def test_each_criterion_has_its_own_live_judge():
    criteria = {name: settings | {"python": judge_pair_fairly} for name, settings in CRITERIA.items()}
    result = run_compare(make_pair_rows(40, 1), criteria=criteria, store=True)
    assert result.verdict == "b" and result.calls == sum(part.calls for part in result.criteria.values())


@pytest.mark.parametrize(
    ("scale", "worse", "better"),
    [("0-1", 0.8, 0.9), ("1-5", 1, 2), (["wrong", "partial", "correct"], "wrong", "partial")],
)
def test_higher_grade_wins_on_any_scale_even_if_both_pass_or_fail(scale, worse, better):
    rows = make_answer_rows(40, system="old", verdict=worse) + make_answer_rows(
        40, system="new", verdict=better
    )
    assert run_compare(rows, judge={"scale": scale}).verdict == "b"
    assert run_rank(rows, judge={"scale": scale}).top == ["new"]


@pytest.mark.parametrize("run_command", [run_compare, run_rank])
def test_judge_sees_both_systems_passages_references_and_tool_calls(run_command):
    def make_row(system):
        call = {"id": "1", "type": "function", "function": {"name": f"{system}_tool", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": "When do you open?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "assistant", "content": "At nine."},
        ]
        evidence = {"context": ["shared passage", f"{system} passage"], "reference": ["first", "second ref"]}
        return {"id": 1, "system": system, "messages": messages} | evidence

    prompts = []
    with JudgeServer(lambda prompt: prompts.append(prompt) or "Verdict: TIE") as server:
        run_command(
            [make_row("old"), make_row("new")],
            judge=make_judge_config(server, relevance=False) | {"prompts": {}},
        )
    assert prompts
    for prompt in prompts:
        for text in ("shared passage", "old passage", "new passage", "second ref"):
            assert prompt.count(text) == 1
        assert "old_tool" in prompt and "new_tool" in prompt
