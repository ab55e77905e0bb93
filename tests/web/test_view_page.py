"""`tare view` in headless Chromium."""

from playwright.sync_api import expect

import tareweight as tw
from tests.support.reviewing import load_labeled_items, make_answer_rows, run_review_command
from tests.support.viewing import create_project, serve_view

# Returns the controls that have no accessible name, or that Tab does not reach.
FIND_INACCESSIBLE_CONTROLS = """() => [...document.querySelectorAll("a, button, input, select, summary")]
    .filter((control) => control.checkVisibility() && !control.matches(".visually-hidden, :disabled"))
    .filter((control) => control.tabIndex < 0
        || !(control.ariaLabel || control.labels?.length || control.innerText))
    .map((control) => control.outerHTML)"""


def open_path(page, client, path):
    page.goto(f"http://127.0.0.1:{client.port}/{path}")


def test_failed_gate_leads_to_its_regressed_items_and_their_reasons(page):
    settings = {"checks": [{"max_words": 3}], "gate": {"max_drop": 0.03}}
    tw.run(make_answer_rows(100), checks=settings["checks"])
    rows = make_answer_rows(100, answer=lambda n: f"Far too long a reply {n}" if n < 20 else "Fine.")
    assert tw.run(rows, baseline="last", **settings).verdict == "fail"
    with run_review_command("--port", 0, name="view") as url:
        page.goto(url)
        page.click("tr:has(.chip.fail) .row-link")
        page.click("#gate tr:has(.chip.fail) a")
        expect(page.locator(".change")).to_have_count(20)
        first_change = page.locator(".change").first
        expect(first_change.locator(".side-text")).to_have_text(["Answer q0.", "Far too long a reply 0"])
        expect(first_change.locator(".why")).to_contain_text("word count 6")
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.locator("#checks")).to_contain_text("word count 6")


def test_slice_filter_survives_a_reload_of_its_link(page, browser):
    tw.run(make_answer_rows(30, language=lambda n: "de & ch" if n % 3 else "en"), by=["language"])
    with serve_view() as client, browser.new_context() as other_context:
        open_path(page, client, "items")
        page.get_by_label("Slice").select_option("language=de & ch")
        expect(page.locator("#match-count")).to_have_text("20")
        assert page.url.endswith("/items?slice=language%3Dde+%26+ch")
        other_page = other_context.new_page()
        other_page.goto(page.url)
        expect(other_page.locator(".rows > li")).to_have_count(20)
        expect(other_page.get_by_label("Slice")).to_have_value("language=de & ch")


def test_items_are_searched_and_read_in_order_by_keyboard(page):
    tw.run(make_answer_rows(30))
    with serve_view() as client:
        open_path(page, client, "items")
        page.keyboard.press("/")
        page.keyboard.type("answer Q2\n")
        expect(page.locator("#match-count")).to_have_text("11")
        expect(page.locator("mark").first).to_have_text("Answer q2")
        page.locator(".row-link").first.click()
        for key, heading in [
            (None, "Item q29"),
            ("j", "Item q28"),
            ("k", "Item q29"),
            ("Escape", "Items 11"),
        ]:
            if key:
                page.keyboard.press(key)
            expect(page.locator("h1")).to_have_text(heading)
            page.wait_for_load_state()


def test_label_is_corrected_on_the_item_page_without_touching_any_other(page):
    rows = tw.review_queue(make_answer_rows(10, verdict="fail"))
    tw.review_labels([row | {"grade": "pass", "note": "blind"} for row in rows], rater="first")
    blind_labels = load_labeled_items()
    with serve_view() as client:
        open_path(page, client, "items?id=q4&open=0")
        for count, choice in enumerate(("Pass", "Fail"), 2):
            page.wait_for_load_state()
            page.get_by_role("button", name=choice).press("Space")
            page.get_by_label("Note").fill("the judge is right")
            page.keyboard.press("Enter")
            expect(page.locator("#labels li")).to_have_count(count)
        expect(page.locator("#labels li")).to_contain_text(["verdict in sight", "replaced", "daily queue"])
    *others, (label, item) = load_labeled_items()
    assert others == blind_labels
    assert (item.id, label.value.passed, label.was_verdict_visible) == ("q4", False, True)


def test_markup_in_any_field_is_displayed_as_text(page):
    payload = '"><b id="leak">'
    columns = dict.fromkeys(("system", "topic", "reason", "context", payload), payload)
    runs = [
        tw.run(
            make_answer_rows(2, id=lambda n: f"{payload}{n}", answer=payload, verdict=verdict, **columns),
            by=["topic"],
            name=payload,
        ).run
        for verdict in ("pass", "fail")
    ]
    with serve_view(name=payload) as client:
        diff_path = f"diff?before={runs[0]}&after={runs[1]}"
        for path in (
            "runs",
            f"run?id={runs[1]}",
            diff_path,
            f"items?q={payload}",
            "items?open=0",
            f"run?id={payload}",
        ):
            open_path(page, client, path)
            assert page.locator("#leak").count() == 0
            assert payload in page.inner_text("body")


def test_every_page_fits_a_phone_and_every_control_has_a_name(page, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-0123456789")
    project = create_project()
    before, after = project.before.run, project.after.run
    page.set_viewport_size({"width": 360, "height": 700})
    with serve_view(**project.settings) as client:
        diff_path = f"diff?before={before}&after={after}"
        for path in ("runs", f"run?id={after}", diff_path, "items", "items?open=0", "judges", "review"):
            open_path(page, client, path)
            page.wait_for_selector("main > *:not(noscript)")
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
            assert page.evaluate(FIND_INACCESSIBLE_CONTROLS) == [], path
