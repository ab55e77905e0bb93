"""Whole review sessions, over HTTP on loopback."""

from datetime import timedelta

import pytest

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.web.server import TOKEN_VARIABLE
from tareweight.workflows.review.workflow import start_review
from tests.support.reviewing import (
    MONDAY,
    ReviewClient,
    freeze_day,
    load_labeled_items,
    make_answer_rows,
    serve_review,
)
from tests.support.server import JudgeServer

AGENT_MESSAGES = [
    {"role": "system", "content": "SYSTEM-PROMPT"},
    {"role": "user", "content": "Question q0?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "find_order", "arguments": '{"number": 4711}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "TOOL-RESULT"},
    {"role": "assistant", "content": "FINAL-REPLY"},
]


def test_second_tab_does_not_overwrite_a_grade_or_its_note():
    with serve_review(make_answer_rows(5)) as port:
        first_tab, second_tab = (ReviewClient(port).apply_action("open") for _ in range(2))
        first_tab.apply_action("grade", choice="fail", note="wrong date")
        assert "already graded" in second_tab.apply_action("grade", choice="pass", note="polite").text
        assert 'value="wrong date polite"' in second_tab.page
    assert [(label.value.passed, label.note) for label, _ in load_labeled_items()] == [(False, "wrong date")]


def test_browsers_with_one_name_cannot_undo_each_other():
    with serve_review(make_answer_rows(5)) as port:
        ReviewClient(port, client_id="laptop").apply_action("open").apply_action("grade", choice="pass")
        assert ReviewClient(port, client_id="phone").apply_action("open").post_action("undo").status == 400
    assert len(load_labeled_items()) == 1


def test_skipped_item_keeps_its_note_and_can_be_graded_later():
    with serve_review(make_answer_rows(5)) as port:
        client = ReviewClient(port).apply_action("open")
        ticket = client.ticket
        assert "ask legal" in client.apply_action("skip", note="ask legal").apply_action("history").text
        client.apply_action("edit", ticket=ticket).apply_action("correct", choice="fail")
    assert [(label.value.passed, label.note) for label, _ in load_labeled_items()] == [(False, "ask legal")]


def test_each_dispute_shows_the_judge_and_the_checks_in_full_after_its_grade():
    reason = "It is complete. " * 60 + "END-OF-REASON"
    tw.run(make_answer_rows(2, verdict="pass", reason=reason), checks=[{"max_words": 1}])
    with serve_review(mode="weekly") as port:
        client = ReviewClient(port, mode="weekly")
        for _ in range(2):
            assert "Answer q" in client.apply_action("open").text
            client.apply_action("grade", choice="fail")
            assert all(text in client.text for text in (reason, "judge: pass", "max_words fail", "Answer q"))


def test_columns_are_shown_where_there_is_no_rubric_except_those_that_reveal_a_verdict():
    rows = make_answer_rows(1, policy="30 days", gpt4_score="SECRET", prompt_version="SECRET")
    with serve_review(rows) as port:
        page_text = ReviewClient(port).apply_action("open").text
    assert "policy 30 days" in page_text
    assert "SECRET" not in page_text
    assert tw.review_queue()[0]["other_columns"] == "policy: 30 days"


def test_daily_queue_draws_new_items_after_another_queue_labelled_its_entries():
    with serve_review(make_answer_rows(18)) as port:
        assert len(ReviewClient(port, mode="calibration").apply_action("open").grade_all()) == 18
        tw.run(make_answer_rows(97, "new"))
        assert len(ReviewClient(port).apply_action("open").grade_all()) == 15


def test_turns_tool_calls_context_and_references_reach_the_page_and_the_spreadsheet():
    row = {"messages": AGENT_MESSAGES, "context": ["PASSAGE-1", "PASSAGE-2"], "reference": ["REF-1", "REF-2"]}
    with serve_review([row]) as port:
        page_text = ReviewClient(port).apply_action("open").text
    turns = ["SYSTEM-PROMPT", "Question q0?", "find_order", "4711", "TOOL-RESULT", "FINAL-REPLY"]
    for text in (page_text, str(tw.review_queue())):
        assert sorted(turns, key=text.index) == turns
        assert all(evidence in text for evidence in (*row["context"], *row["reference"]))


def test_spreadsheet_has_a_grade_column_for_each_criterion():
    criteria = {"facts": "True?", "tone": {"rubric": "Kind?", "scale": "0-1", "human_scale": "1-4"}}
    [row] = tw.review_queue(make_answer_rows(1), criteria=criteria)
    assert (row["choices_tone"], row["rubric_facts"]) == ("1 to 4", "True?")
    with pytest.raises(tw.InputError, match="the grade '7'"):
        tw.review_labels([row | {"grade_tone": "7"}], criteria=criteria)
    assert tw.review_labels([row | {"grade_facts": "yes", "grade_tone": "1"}], criteria=criteria) == 2
    grades = {label.criterion: str(label.value) for label, _ in load_labeled_items()}
    assert grades == {"facts": "pass", "tone": "1 (fail)"}


def test_calibration_queue_asks_for_the_labels_that_calibrate_asked_for():
    labeled_rows = make_answer_rows(
        60, human=lambda n: "fail" if n < 12 else "pass", verdict=lambda n: "fail" if n < 10 else "pass"
    )
    result = tw.calibrate(labeled_rows)
    assert result.verdict == "inconclusive"
    with serve_review(make_answer_rows(200, "new"), "calibration") as port:
        client = ReviewClient(port, mode="calibration").apply_action("open")
    assert client.ticket
    assert f"Labels 60 /{60 + result.needed.labels} · fails 12 /{12 + result.needed.fails}" in client.text


def test_passing_check_named_hedge_does_not_make_an_item_hard():
    def hedge(answer):
        return True

    rows = make_answer_rows(40)
    tw.run(rows, checks=[hedge], name="with-check")
    tw.run(rows, name="without-check")
    weights = []
    for name in ("with-check", "without-check"):
        with open_context(name=name) as context, start_review(context).open_queue("daily", False) as queue:
            weights.append({entry.weight for entry in queue.list_entries()})
    assert weights == [{1}, {1}]


def test_weeks_of_daily_grading_reveal_a_judge_that_stopped_agreeing(monkeypatch):
    """In the last week, half the answers are bad in a way that the judge passes."""

    def make_week(week):
        bad_answer, bad_interval = ("subtle", 2) if week == 2 else ("obvious", 10)
        return make_answer_rows(
            150,
            f"w{week}x",
            answer=lambda n: f"{'good' if n % bad_interval else bad_answer} reply {n}",
            timestamp=lambda n: str(MONDAY + timedelta(7 * week + n % 5)),
        )

    def judge_prompt(prompt):
        return "Fine.\nPASS" if "good reply" in prompt or "subtle reply" in prompt else "Wrong.\nFAIL"

    with JudgeServer(judge_prompt) as server, freeze_day(0), serve_review() as port:
        for name, value in server.build_environment().items():
            monkeypatch.setenv(name, value)
        for week in range(3):
            tw.run(make_week(week), judge=tw.Judge("openai/judge", relevance=False), sample=1)
            for day in range(4):
                with freeze_day(7 * week + day):
                    client = ReviewClient(port).apply_action("open")
                    graded_ids = client.grade_all(
                        lambda client: "pass" if "Answer good" in client.text else "fail"
                    )
                assert len(graded_ids) == 15
    assert len({label.key for label, _ in load_labeled_items()}) == 180
    report = tw.report()
    for week, true_rate in zip(report.weeks, (0.9, 0.9, 0.5), strict=True):
        assert week.success_by_people.low <= true_rate <= week.success_by_people.high
    assert report.weeks[-1].success_by_people.high < 0.8
    assert report.drift


def test_two_raters_with_a_token_share_a_postgresql_queue(monkeypatch, postgres):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "a-token-of-enough-length")
    with serve_review(make_answer_rows(40, verdict="pass"), rater=None, store=postgres) as port:
        assert ReviewClient(port).post_action("open").status == 403
        cookie = ReviewClient(port).send_request("GET", f"/?token={token}").getheader("Set-Cookie")
        first, second = (
            ReviewClient(port, name, cookie=cookie.partition(";")[0]).apply_action("open")
            for name in ("first", "second")
        )
        ticket, expected = first.ticket, {}
        for client in (first, second) * 7 + (first,):
            expected[client.item_id] = (client.rater, True)
            client.apply_action("grade", choice="pass", note="a\0b")
        second.apply_action("undo")
        expected.pop(second.item_id)
        expected[first.apply_action("edit", ticket=ticket).item_id] = ("first", False)
        assert first.apply_action("correct", choice="fail").page.count("past-grade") == 8
    assert {
        item.id: (label.rater, label.value.passed) for label, item in load_labeled_items(store=postgres)
    } == expected
