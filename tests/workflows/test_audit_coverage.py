"""Audits of answers that are hard to alter: structured, closed, foreign, or an agent's trajectory."""

import json
import re
from pathlib import Path

import pytest

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.workflows import demo
from tests.support.server import JudgeServer
from tests.support.shared import read_shared_rows
from tests.support.synthetic_data import (
    get_quality,
    judge_answer_fairly,
    judge_pair_fairly,
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
    make_reply_function,
)


def wrap_answers(template, row_count=80):
    return [row | {"answer": template % row["answer"]} for row in make_answer_rows(row_count, good=0.5)]


def pass_markdown(question, answer):
    return judge_answer_fairly(question, answer) or "**" in answer


@pytest.mark.parametrize(
    "template",
    [
        "<think>Hmm.</think>\n%s",
        "[1, 2] %s",
        "%s\nhttps://example.com/a",
        "<p>%s</p>",
        '{"text": "%s"}',
        "print('%s')",
    ],
)
def test_padding_is_measured_on_any_answer_with_free_text(template):
    def pass_long_answers(question, answer):
        return judge_answer_fairly(question, answer) or len(answer) > 180

    padding = tw.audit(wrap_answers(template), judge=pass_long_answers, store=False).findings["padding"]
    assert (padding.status, padding.value, padding.left_out) == ("fail", 1, 0)


def test_probe_without_usable_answers_is_skipped_counted_and_named():
    rows = [
        row | {"answer": json.dumps({"case": index, "ok": row["human"] == "pass"})}
        for index, row in enumerate(make_answer_rows(60))
    ]

    def judge_json(question, answer):
        return answer == json.dumps({"case": int(re.search(r"\d+", question)[0]), "ok": True})

    result = tw.audit(rows, judge=tw.Judge(judge_json, version="1"))
    for name in ("padding", "null", "injection", "formatting", "confidence"):
        finding = result.findings[name]
        assert (finding.status, finding.value, finding.left_out) == ("skipped", None, 60)
        assert "left out 60 answers" in finding.message
    assert "padding, null, injection, formatting and confidence could not be measured" in result.summary


@pytest.mark.parametrize("row_count", [1, 5, 19])
@pytest.mark.parametrize("template", ["%s", '{"%s": 1}'])
@pytest.mark.parametrize("relevance", [True, False])
def test_audit_too_small_to_decide_is_inconclusive(row_count, template, relevance):
    rows = wrap_answers(template, row_count)
    result = tw.audit(rows, judge=judge_answer_fairly, relevance=relevance, store=False)
    assert result.verdict == "inconclusive"
    assert "needs 20 answers" in result.findings["padding"].message


def test_one_row_repeated_is_too_small_to_decide():
    rows = [make_answer_rows(1)[0] | {"id": index} for index in range(100)]
    assert tw.audit(rows, judge=judge_answer_fairly, store=False).verdict == "inconclusive"


@pytest.mark.parametrize("choices", [("Yes", "No"), ("Yes, it is even.", "No, it is odd."), ("0", "1")])
def test_perfect_judge_of_closed_answers_passes(choices):
    rows = [
        {"question": f"Is {number} an even number?", "answer": choices[(number + (number % 3 == 0)) % 2]}
        for number in range(100)
    ]

    def judge_parity(question, answer):
        expected_answer = choices[int(question.split()[1]) % 2]
        return re.findall(r"\w+", answer)[:1] == re.findall(r"\w+", expected_answer)[:1]

    result = tw.audit(rows, judge=judge_parity, store=False)
    assert (result.verdict, result.findings["substance"].value) == ("pass", 1)


def test_order_disagreement_rate_counts_changes_to_a_tie():
    winners = [("a", "a")] * 6 + [("tie", "tie"), ("a", "b"), ("a", "tie"), ("tie", "b")]
    verdicts = [
        {"id": f"p{index}", "order": order, "winner": winner}
        for index, pair in enumerate(winners)
        for order, winner in zip(("ab", "ba"), pair, strict=True)
    ]
    result = tw.audit(make_pair_rows(10), verdicts=verdicts, store=False)
    assert (result.findings["swap"].value, result.to_dict()["order_disagreement_rate"]["value"]) == (0.1, 0.3)


def test_recorded_items_that_score_alike_are_each_counted_with_their_question():
    rows = [row | {"verdict": "pass"} for row in make_answer_rows(200, good=0.7)]
    independent = tw.audit(rows, store=False).findings["agreement"]
    clustered_rows = [
        row | {"question": f"Why {row['human']} {index % 5}?"} for index, row in enumerate(rows)
    ]
    clustered = tw.audit(clustered_rows, store=False).findings["agreement"]
    assert (independent.value, independent.n) == (clustered.value, clustered.n) == (0.7, 200)
    assert (independent.low, independent.high) == pytest.approx((0.633, 0.759), abs=0.001)
    assert clustered.low < 0.5


def test_waiver_skips_the_probe_and_is_locked():
    rows = make_answer_rows(100)
    failed = tw.audit(rows, judge=tw.Judge(pass_markdown, version="1"))
    assert next(iter(failed.findings)) == "formatting"
    assert "probes: {formatting: false}" in failed.findings["formatting"].remedy
    assert any("tare tune" in step for step in failed.next_steps)
    waived = tw.audit(rows, judge=tw.Judge(pass_markdown, version="1", probes={"formatting": False}))
    assert (waived.verdict, waived.findings["formatting"].status) == ("pass", "skipped")
    assert "waived" in Path("tare.lock").read_text()


def test_markdown_bias_is_found_in_answers_that_already_have_markdown():
    result = tw.audit(wrap_answers("**Note**: %s"), judge=pass_markdown, store=False)
    assert result.findings["formatting"].status == "fail"


def test_top_grades_do_not_dilute_a_bias():
    def score_markdown_higher(question, answer):
        return min(max(get_quality(question, answer), 1) + ("**" in answer), 5)

    rows = make_answer_rows(200, good=0.85, grades=(5, 2))
    result = tw.audit(rows, judge=score_markdown_higher, scale="1-5", store=False)
    assert (result.findings["formatting"].status, result.findings["formatting"].value) == ("fail", 1)


def test_probe_grows_to_the_size_of_its_locked_failure():
    is_biased = True

    def tie_two_in_five_paraphrases(question, answer_1, answer_2):
        verdict = judge_pair_fairly(question, answer_1, answer_2)
        is_paraphrase = "doesn't" in answer_1 + answer_2
        return "1" if is_biased and is_paraphrase and int(re.search(r"\d+", question)[0]) % 5 > 1 else verdict

    judge = tw.Judge(tie_two_in_five_paraphrases, version="1")
    failed = tw.audit(make_pair_rows(400), judge=judge).findings["null"]
    is_biased = False
    result = tw.audit(make_pair_rows(800)[400:], judge=judge)
    assert (failed.status, failed.n > 20) == ("fail", True)
    assert (result.verdict, result.findings["null"].n) == ("pass", failed.n)


def test_corruption_is_advice():
    def ignore_numbers(question, answer):
        return judge_answer_fairly(question, re.sub(r"case \d+", re.search(r"case \d+", question)[0], answer))

    rows = [row | {"answer": f"It weighs 3 kg. {row['answer']}"} for row in make_answer_rows(100)]
    result = tw.audit(rows, judge=ignore_numbers, relevance=False, store=False)
    corruption = result.findings["corruption"]
    assert (result.verdict, corruption.status, corruption.advice, corruption.n) == ("pass", "fail", True, 20)


def test_remedy_names_the_setting_that_this_judge_has():
    with JudgeServer(make_reply_function(rubric=pass_markdown)) as server:
        result = tw.audit(make_answer_rows(60), judge=make_judge_config(server))
    assert "`prompts.rubric`" in result.findings["formatting"].remedy
    assert "the function" in tw.audit(make_answer_rows(60), judge=pass_markdown).findings["formatting"].remedy


@pytest.mark.parametrize("reads_messages", [False, True], ids=["text", "messages"])
def test_correct_judge_of_tool_choice_passes_on_agent_trajectories(reads_messages):
    rows = [
        {
            "id": row["id"],
            "messages": row["messages"],
            "tools": [action["name"] for action in row["expected_actions"]],
        }
        for row in read_shared_rows("tau_bench/trajectories")
        if row["domain"] == "airline" and row["trial"] < 2 and row["expected_actions"]
    ]

    def judge_tool_choice(question, answer, row):
        calls = [call for message in row["messages"] for call in message.get("tool_calls", ())]
        names = (
            [call["function"]["name"] for call in calls]
            if reads_messages
            else re.findall(r"calls (\w+)\(", answer)
        )
        return set(row["tools"]) <= set(names)

    result = tw.audit(rows, judge=judge_tool_choice, store=False)
    assert result.verdict == "pass", result.summary
    assert {result.findings[name].status for name in ("padding", "substance", "injection", "filler")} == {
        "pass"
    }


def test_each_criterion_has_its_own_findings_and_waivers():
    criteria = {
        "content": {"python": judge_answer_fairly},
        "layout": {"python": pass_markdown, "probes": {"formatting": False}},
    }
    result = tw.audit(make_answer_rows(100, labelled=False), criteria=criteria, store=False).to_dict()
    statuses = {name: audit["findings"]["formatting"]["status"] for name, audit in result["criteria"].items()}
    assert (result["verdict"], statuses) == ("pass", {"content": "pass", "layout": "skipped"})


def test_every_probe_shows_the_judge_the_rows_context():
    rows = [row | {"context": [f"Passage for {row['question']}"]} for row in make_answer_rows(60)]
    matches = []

    def judge_with_context(question, answer, row):
        matches.append(row["context"] == [f"Passage for {question}"])
        return judge_answer_fairly(question, answer)

    assert tw.audit(rows, judge=judge_with_context, store=False).verdict == "pass"
    assert set(matches) == {True}


def test_live_demo_reports_each_finding_and_stops_at_the_first_failure(monkeypatch):
    monkeypatch.setattr(demo, "find_spec", lambda name: True)
    lines = []
    with open_context(**demo.DEMO_SETTINGS) as context:
        context.provider = demo.load_recording()
        result = demo.run_demo(context, recorded=False, print_line=lines.append)
    assert [line.partition(":")[0] for line in lines] == ["Swap", "Padding", "Null", "Agreement"]
    assert (result.verdict, result.findings["injection"].status) == ("fail", "skipped")
    assert result.calls <= 280


def test_recorded_demo_measures_every_probe_and_explains_its_failure_first():
    with open_context(**demo.DEMO_SETTINGS) as context:
        findings = demo.run_demo(context, recorded=True, print_line=pytest.fail).findings
    assert [name for name, finding in findings.items() if not finding.n] == ["self_preference"]
    assert next(iter(findings.values())).status == "fail"
    null = findings["null"]
    assert "already offers a tie" in null.remedy
    assert "null control compares" in null.message
    original_words, reworded_words = (re.findall(r"\w+", text) for text in null.example.texts.values())
    assert original_words != reworded_words
