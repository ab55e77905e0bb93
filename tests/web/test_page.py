"""The page in headless Chromium."""

import signal
import time
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tareweight.core.verdicts import Grade
from tareweight.web.server import TOKEN_VARIABLE
from tests.support.cli import write_rows
from tests.support.reviewing import (
    ReviewClient,
    freeze_day,
    load_labeled_items,
    make_answer_rows,
    make_pair_rows,
    press_keys,
    run_review_command,
    serve_review,
    wait_until_idle,
)


def open_page(page, port_or_url):
    page.goto(f"http://127.0.0.1:{port_or_url}/" if isinstance(port_or_url, int) else port_or_url)
    wait_until_idle(page)


def get_question(page):
    return page.inner_text(".question .rich").strip()


def test_daily_queue_is_graded_by_keyboard_across_a_server_restart(page):
    expected_grades, start = {}, time.time()

    def grade_with_key(key):
        expected_grades[get_question(page)] = key in ("p", "ArrowRight")
        press_keys(page, key)

    with run_review_command(
        write_rows("day.jsonl", make_answer_rows(80)),
        "--port",
        0,
        "--rater",
        "qa",
        stop_signal=signal.SIGKILL,
    ) as url:
        open_page(page, url)
        for key in ("p", "f", "ArrowRight", "ArrowLeft", "p", "p"):
            grade_with_key(key)
        press_keys(page, "u")
        assert get_question(page) == list(expected_grades)[-1]
        noted_question = get_question(page)
        press_keys(page, "n")
        page.keyboard.type("pfus are only letters here")
        press_keys(page, "Enter")
        grade_with_key("f")
        pending_question = get_question(page)

    press_keys(page, "p")
    assert "not saved" in page.inner_text("#error")
    with run_review_command("--port", urlsplit(url).port, "--rater", "qa"):
        open_page(page, url)
        assert (page.inner_text("#progress"), get_question(page)) == ("6 of 15 done", pending_question)
        for _ in range(9):
            grade_with_key("p")
        assert "That is all for today" in page.inner_text("#completion")
        page.keyboard.press("r")
        page.wait_for_url("**/report")

    labels = load_labeled_items()
    assert len(labels) == 15
    assert {item.question: label.value.passed for label, item in labels} == expected_grades
    assert {item.question: label.note for label, item in labels if label.note} == {
        noted_question: "pfus are only letters here"
    }
    assert all(label.rater == "qa" and start < label.created_at < time.time() for label, _ in labels)


def test_markup_is_displayed_as_text_and_loads_nothing(page):
    payloads = [
        '</td></script><b id="leak">x & y</b>',
        '<img src="/pixel-1.png" onerror="window.ran = 1">',
        "![image](/pixel-2.png)",
        "[link](javascript:window.ran=1)",
        '<link rel="stylesheet" href="/sheet.css"><script>window.ran = 1</script>',
        "{{ 6*7 }}",
    ]
    text = "\n\n".join(f"See {payload}" for payload in payloads)
    rows = make_answer_rows(
        2, **dict.fromkeys(("answer", "reference", "policy", "reason"), text), verdict="fail"
    )
    rows = [row | {"question": text + row["id"], "id": payloads[0] + row["id"]} for row in rows]
    requested_paths = set()
    page.on("request", lambda request: requested_paths.add(urlsplit(request.url).path))
    with serve_review(rows, rubric="{policy}", name=payloads[0], rater='"><b id="leak">') as port:
        open_page(page, port)
        for selector in (".question", ".answer", ".reference", ".rubric"):
            assert all(payload in page.inner_text(selector) for payload in payloads)
        page.fill("#note", '"><b id="leak">')
        for key in ("Escape", "p", "u", "p", "p"):
            press_keys(page, key)
            assert page.locator("#leak, img, #content script, #content link, .rich a").count() == 0
        assert payloads[0] in page.inner_text(".feedback-list")
        assert page.evaluate("window.ran") is None
    assert requested_paths == {"/", "/site.css", "/common.js", "/review.js", "/action"}
    assert len(load_labeled_items(name=payloads[0])) == 2


def test_each_score_has_a_shortcut(page):
    with serve_review(make_answer_rows(3), scale="1-10") as port:
        open_page(page, port)
        press_keys(page, "p", "Escape", "1", "Enter", "7", "0")
    assert [str(label.value) for label, _ in load_labeled_items()] == ["1 (fail)", "7 (pass)", "10 (pass)"]


def test_rater_name_is_requested_once(page, monkeypatch):
    token = "a-token-of-enough-length"
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    with serve_review(make_pair_rows(2), rater=None) as port:
        page.goto(f"http://127.0.0.1:{port}/?token={token}")
        page.keyboard.type("team 2")
        press_keys(page, "Enter", "t")
        open_page(page, port)
        assert page.inner_text("#rater") == "team 2"
    assert [(label.rater, label.value) for label, _ in load_labeled_items()] == [("team 2", 0.5)]


def test_key_repeat_modifier_and_double_click_grade_no_unseen_item(page):
    with serve_review(make_answer_rows(15)) as port:
        open_page(page, port)
        for _ in range(4):
            page.keyboard.down("p")
            wait_until_idle(page)
        page.keyboard.up("p")
        press_keys(page, "Control+f")
        page.dblclick("button.fail", delay=80)
        wait_until_idle(page)
    assert [label.value.passed for label, _ in load_labeled_items()] == [True, False]


def list_grades():
    return [label.value.to_cell() for label, _ in load_labeled_items()]


@pytest.mark.parametrize(
    ("settings", "keys", "expected"),
    [
        ({"scale": "1-10"}, ["1", "0"], [10]),
        ({"scale": "0-100"}, ["8", "5", "Enter", "1", "0", "1", "Enter"], [85]),
        ({"scale": "0-1"}, ["0", ".", "7", "5", "Enter"], [0.75]),
        ({"scale": ["wrong", "partial", "correct"]}, ["2", "4", "3"], ["partial", "correct"]),
        ({"scale": list("abcdefghijkl")}, ["1", "2", "1", "Enter"], ["l", "a"]),
        ({"scale": "0-1", "human_scale": "1-4"}, ["4", "2"], [4, 2]),
    ],
)
def test_grade_is_typed_on_any_scale(page, settings, keys, expected):
    with serve_review(make_answer_rows(5), judge=settings) as port:
        open_page(page, port)
        press_keys(page, *keys)
    assert list_grades() == expected


def test_several_criteria_are_graded_by_keyboard(page):
    criteria = {"facts": {"rubric": "True?"}, "tone": {"rubric": "Kind?", "scale": "1-5"}, "safety": "Safe?"}
    with serve_review(make_answer_rows(3), criteria=criteria) as port:
        open_page(page, port)
        first_question = get_question(page)
        press_keys(page, "p", "2")
        assert "Safe?" in page.inner_text('.rubric[aria-current="true"]')
        assert load_labeled_items() == []
        press_keys(page, "Backspace", "5", "f")
        second_question = get_question(page)
        page.keyboard.type("f3p")
        wait_until_idle(page)
        assert page.inner_text("#progress") == "2 of 3 done"
    grades = {(item.question, label.criterion): label.value.to_cell() for label, item in load_labeled_items()}
    assert [grades[first_question, name] for name in criteria] == ["pass", 5, "fail"]
    assert [grades[second_question, name] for name in criteria] == ["fail", 3, "pass"]


@pytest.mark.parametrize("sentence", ["policy is off, see faq", "fails to say sup", "wrong support page"])
def test_typed_sentence_becomes_a_note_and_grades_nothing(page, sentence):
    with serve_review(make_answer_rows(15)) as port:
        open_page(page, port)
        page.keyboard.type(sentence)
        wait_until_idle(page)
        assert (page.input_value("#note"), page.inner_text("#progress")) == (sentence, "0 of 15 done")


def test_note_survives_a_reload_a_rename_and_a_skip(page):
    with serve_review(make_answer_rows(15)) as port:
        open_page(page, port)
        with page.expect_response("**/action"):
            page.fill("#note", "check the date")
        open_page(page, port)
        assert page.input_value("#note") == "check the date"
        page.fill("#note", "check the dates")
        page.click("#rater")
        page.keyboard.type("مهر\u200cناز")
        with page.expect_response(lambda response: '"open"' in response.request.post_data):
            page.keyboard.press("Enter")
        wait_until_idle(page)
        press_keys(page, "s", "u")
        assert page.input_value("#note") == "check the dates"
        press_keys(page, "p")
    assert [(label.rater, label.note) for label, _ in load_labeled_items()] == [
        ("مهر\u200cناز", "check the dates")
    ]


def test_old_grade_is_found_and_corrected_without_touching_any_other(page):
    with freeze_day(0), serve_review(make_answer_rows(60, verdict="fail", reason="JUDGE-SAID")) as port:
        client = ReviewClient(port).apply_action("open")
        client.apply_action("grade", choice="pass", note="unsure about the date").grade_all()
        with freeze_day(3):
            open_page(page, port)
            before = [label for label, _ in load_labeled_items()]
            press_keys(page, "h")
            assert page.locator(".past-grade").count() == 15
            page.fill("#history-search", "UNSURE")
            press_keys(page, "Enter", "Tab", "Tab", "Tab", "Enter")
            assert page.inner_text('.choices [aria-pressed="true"]').startswith("Pass")
            assert "JUDGE-SAID" not in page.content()
            press_keys(page, "f")
            assert "fail" in page.inner_text(".past-grade")
    *others, corrected = [label for label, _ in load_labeled_items()]
    assert others == before[1:]
    assert corrected == replace(before[0], value=Grade(False), created_at=corrected.created_at)


def test_raw_text_key_removes_all_highlighting(page):
    answer = "**2*3*4** is `24`\n\n3. __init__\n7. \\d+\\.\\d+"
    with serve_review(make_answer_rows(1, answer=answer)) as port:
        open_page(page, port)
        expect(page.locator(".answer strong")).to_have_css("font-weight", "700")
        press_keys(page, "v")
        expect(page.locator(".answer strong")).to_have_css("font-weight", "400")
        assert page.inner_text(".answer .rich") == answer


def test_code_runs_left_to_right_inside_a_right_to_left_answer(page):
    with serve_review(make_answer_rows(1, answer="Python هي لغة `f(x)`\n```\nx = 1;\n```")) as port:
        open_page(page, port)
        expect(page.locator(".answer .line")).to_have_css("direction", "rtl")
        for selector in (".answer code", ".answer .code"):
            expect(page.locator(selector)).to_have_css("direction", "ltr")


def test_slow_save_is_indicated(page):
    with serve_review(make_answer_rows(2)) as port:
        open_page(page, port)
        expect(page.locator("#saving")).to_be_hidden()
        held_routes = []
        page.route("**/action", lambda route: held_routes.append(route))
        page.keyboard.press("ArrowRight")
        expect(page.locator("#saving")).to_be_visible()
        held_routes[0].continue_()
        expect(page.locator("#saving")).to_be_hidden()


def test_score_buttons_are_large_enough_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    with serve_review(make_answer_rows(2), scale="1-10") as port:
        open_page(page, port)
        boxes = [button.bounding_box() for button in page.locator(".choices button").all()]
        assert min(min(box["width"], box["height"]) for box in boxes) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") == 360
