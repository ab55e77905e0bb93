"""The pages of `tare view`, over HTTP on loopback."""

import html
import re
from datetime import timedelta
from itertools import combinations
from unittest.mock import patch

import pytest

import tareweight as tw
from tareweight.web.server import TOKEN_VARIABLE
from tests.support.reviewing import MONDAY, load_labeled_items, make_answer_rows, make_pair_rows
from tests.support.server import JudgeServer
from tests.support.viewing import create_project, serve_view

VERDICTS, LABELS = ("pass", "fail", "pass", None), ("pass", "fail", None, None, None)
ROWS = make_answer_rows(
    48,
    answer=lambda n: f"Reply {n}" + " and more words" * (n % 7 == 0) + " Élan" * (n % 6 == 1),
    verdict=lambda n: VERDICTS[n % 4],
    human=lambda n: LABELS[n % 5],
    system=lambda n: f"s{n % 2}",
    topic=lambda n: f"t{n % 3}",
    tier=lambda n: n % 2 or None,
    timestamp=lambda n: str(MONDAY + timedelta(n // 4)),
)
# Each filter, with an independent predicate on a row's index.
FILTERS = {
    ("system", "s1"): lambda n: n % 2 == 1,
    ("week", str(MONDAY + timedelta(9))): lambda n: n // 4 >= 7,
    ("slice", "topic=t1"): lambda n: n % 3 == 1,
    ("slice", "tier=(none)"): lambda n: n % 2 == 0,
    ("check", "max_words"): lambda n: n % 7 == 0,
    ("outcome", "failure"): lambda n: n % 7 == 0 or n % 4 == 1,
    ("verdict", "pass"): lambda n: n % 2 == 0,
    ("label", "fail"): lambda n: n % 5 == 1,
    ("label", "none"): lambda n: n % 5 > 1,
    ("disagreement", "human"): lambda n: {VERDICTS[n % 4], LABELS[n % 5]} == {"pass", "fail"},
    ("disagreement", "checks"): lambda n: VERDICTS[n % 4] == ("pass" if n % 7 == 0 else "fail"),
    ("q", "éLAN"): lambda n: n % 6 == 1,
    ("id", "q13"): lambda n: n == 13,
}


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-0123456789")
    return create_project()


def get_match_count(client):
    return re.search(r'id="match-count">(.*?)<', client.page)[1]


def test_filters_and_their_combinations_select_the_right_rows(store):
    run = tw.run(ROWS, checks=[{"max_words": 4}], by=["topic"], store=store).run
    cases = [(entry,) for entry in FILTERS] + list(combinations(FILTERS, 2))[::3]
    with serve_view(store=store) as client:
        for number, entries in enumerate(entries for entries in cases if len(dict(entries)) == len(entries)):
            expected = sorted(f"q{n}" for n in range(48) if all(FILTERS[entry](n) for entry in entries))
            for run_id in (run, "") if len(entries) == 1 else (run if number % 2 else "",):
                assert client.list_item_ids(run=run_id, **dict(entries)) == expected, (entries, run_id)


@pytest.mark.parametrize("preload_limit", [3, 100])
def test_filters_are_right_on_the_query_plans_of_a_large_store(store, preload_limit):
    tw.run(ROWS, checks=[{"max_words": 4}], store=store)
    with (
        patch("tareweight.store.view.matching.MAX_MATCHES", 30),
        patch("tareweight.store.view.conditions._MAX_RARE_JUDGEMENTS", 2),
        patch("tareweight.store.view.conditions._MAX_PRELOADED_JUDGEMENTS", preload_limit),
        serve_view(store=store) as client,
    ):
        for (name, value), predicate in FILTERS.items():
            assert client.list_item_ids(**{name: value}) == sorted(f"q{n}" for n in range(48) if predicate(n))
        assert get_match_count(client.get_page("items")) == "30+"


def test_search_matches_text_and_not_its_json_encoding(store):
    texts = ['Say "Élan"\nnow', "100% a_b C:\\new", "東京 answer", "plain n"]
    tw.run([{"id": index, "answer": text} for index, text in enumerate(texts)], store=store)
    with patch("tareweight.store.view.matching.MAX_MATCHES", 1), serve_view(store=store) as client:
        for query in ('"éLAN"\n', "%", "_", "\\n", "東京", "answer", "id", "N", "/"):
            expected = [str(index) for index, text in enumerate(texts) if query.lower() in text.lower()]
            assert client.list_item_ids(q=query) == expected


def test_earlier_run_keeps_its_own_verdicts():
    first = tw.run(make_answer_rows(4, verdict="fail")).run
    tw.run(make_answer_rows(4, verdict="pass"))
    with serve_view() as client:
        assert client.list_item_ids(verdict="fail") == []
        assert len(client.list_item_ids(verdict="fail", run=first)) == 4
        assert "judge: pass" not in client.text


def test_every_item_of_a_long_list_is_on_one_page():
    run = tw.run(make_answer_rows(120)).run
    with serve_view() as client:
        item_ids = [item_id for page in (1, 2, 3) for item_id in client.list_item_ids(run=run, page=page)]
    assert sorted(item_ids) == sorted(f"q{n}" for n in range(120))


@pytest.mark.parametrize("has_snapshots", [True, False])
def test_diff_lists_every_changed_row_with_both_answers(store, has_snapshots):
    save_rows = tw.run if has_snapshots else tw.review_queue
    save_rows(make_answer_rows(70, answer="OLD", verdict=lambda n: "fail" if n < 8 else "pass"), store=store)
    save_rows(
        make_answer_rows(70, answer="NEW", verdict=lambda n: "fail" if n >= 40 else "pass")[::-1], store=store
    )
    with serve_view(store=store) as client:
        after, before = re.findall(r'name="run" value="(.+?)"', client.get_page("runs").page)
        text = " ".join(
            client.get_page("diff", before=before, after=after, page=page).text for page in (1, 2)
        )
        assert "30 got worse ↑ 8 got better" in text
        assert sorted(re.findall(r"Question q(\d+)", text)) == [str(n) for n in range(40, 70)]
        assert text.count("Before judge: pass OLD After judge: fail NEW") == 30
        assert (
            client.get_page("diff", before=before, after=after, show="better").text.count("Question q") == 8
        )


def test_diff_counts_a_human_label_as_the_run_did():
    before = tw.run(make_answer_rows(9, verdict="pass"))
    labeled_rows = make_answer_rows(9, verdict="pass", human=lambda n: "fail" if n < 3 else None)
    after = tw.run(labeled_rows, baseline=before.run)
    with serve_view() as client:
        assert (
            f"↓ {after.baseline.fell} got worse"
            in client.get_page("diff", before=before.run, after=after.run).text
        )


def test_every_link_of_the_site_leads_to_a_page(project):
    with serve_view(**project.settings) as client:
        pending, visited, item_count = ["runs"], set(), 0
        while pending:
            link = pending.pop()
            item_count += link.startswith("item?")
            if (
                link in visited
                or link.startswith(("#", "?"))
                or (link.startswith("item?") and item_count > 3)
            ):
                continue
            visited.add(link)
            response = client.send_request("GET", f"/{link}")
            assert response.status in (200, 303), link
            client.page = response.text
            if not link.startswith("items?"):
                pending += client.list_links()
    pages = {link.partition("?")[0] for link in visited}
    assert pages == {"runs", "run", "diff", "items", "item", "judges", "review", "report"}


def test_figures_of_a_run_link_to_their_items(project):
    with serve_view(**project.settings) as client:
        links = client.get_page("run", id=project.after.run).list_links()
        for query, expected in [
            ("&outcome=failure", "25"),
            ("&criterion=faithfulness&verdict=fail", "25"),
            ("&criterion=tone&verdict=fail", "0"),
            ("&slice=topic%3Dreturns", "40"),
            ("&outcome=failure&slice=channel%3Demail", "24"),
        ]:
            assert (link := f"items?run={project.after.run}{query}") in links
            assert get_match_count(client.get_page(link)) == expected


@pytest.mark.parametrize(
    "rows",
    [
        make_answer_rows(40, verdict=lambda n: VERDICTS[n % 3], human=lambda n: VERDICTS[n % 2]),
        [
            row | {"winner": ("a", "b", "tie", "b")[n % 4], "human": ("a", "b", "tie")[n % 3]}
            for n, row in enumerate(make_pair_rows(40))
        ],
    ],
    ids=["answers", "pairs"],
)
def test_each_confusion_cell_lists_its_items(store, rows):
    confusion = tw.calibrate(rows, store=store).confusion
    with serve_view(store=store) as client:
        for label, counts in confusion.items():
            for verdict, count in counts.items():
                assert len(client.list_item_ids(calibration="latest", label=label, verdict=verdict)) == count


def test_pairs_are_filtered_and_show_both_orders(store):
    def judge_pair(question, first, second):
        return "1" if first.startswith("better") or "p3" in question else "2"

    tw.compare(make_pair_rows(6), judge=judge_pair, store=store)
    with serve_view(store=store) as client:
        assert len(client.list_item_ids(verdict="b")) == 5
        assert client.list_item_ids(disagreement="order") == client.list_item_ids(verdict="tie") == ["p3"]
        client.get_page(next(link for link in client.list_links() if link.startswith("item?")))
    assert "A shown first: A wins B shown first: B wins" in client.text


def test_item_shows_the_prompt_that_the_judge_received_even_after_the_rubric_changed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-0123456789")
    rows = make_answer_rows(1, context=["PASSAGE"], policy="30 days")
    with JudgeServer() as server:
        judge = {"model": "openai/judge", "base_url": server.url, "relevance": False}
        tw.run(rows, judge=judge | {"rubric": "Says {policy}.", "prompts": {"system": "Be strict."}})

    def get_item_page(prompts):
        with serve_view(judge=judge | {"rubric": "Another rubric.", "prompts": prompts}) as client:
            return client.get_page(
                next(link for link in client.get_page("items").list_links() if "key=" in link)
            )

    shown = re.findall("<pre>(.*?)</pre>", get_item_page({"system": "Be strict."}).page, re.DOTALL)
    sent = [[message["content"] for message in request.body["messages"]] for request in server.requests]
    assert list(map(html.unescape, shown)) in sent
    assert "template has changed" in get_item_page({"system": "Be lenient."}).text


def test_judges_page_shows_what_changed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-0123456789")
    with JudgeServer() as server:
        for rubric in ("Must be short.", "Must be kind."):
            judge = {"model": "openai/judge", "base_url": server.url, "rubric": rubric}
            tw.calibrate(make_answer_rows(6, human=lambda n: VERDICTS[n % 2]), judge=judge)
    with serve_view() as client:
        assert "<del>short</del><ins>kind</ins>" in client.get_page("judges").page
        cell_link = next(link for link in client.list_links() if "label=fail&verdict=pass" in link)
        assert get_match_count(client.get_page(cell_link)) == "3"


def test_empty_store_says_what_to_run():
    with serve_view() as client:
        for path, command in [("", "tare run"), ("items", "tare run"), ("judges", "tare audit")]:
            assert command in client.get_page(path).text


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("items?verdict=maybe", "verdict"),
        ("items?week=last", "week"),
        ("items?colour=red", "colour"),
        ("items?page=x", "page"),
        ("items?run=gone", "no run"),
        ("items?calibration=latest", "no valid calibration"),
        ("item?key=zz", "key"),
        ("item?key=" + "0" * 16, "no such item"),
        ("run?id=%00", "no run"),
        ("diff?run=one", "two runs"),
    ],
)
def test_invalid_url_names_its_cause(path, message):
    with serve_view() as client:
        response = client.send_request("GET", f"/{path}")
    assert response.status == 400
    assert message in response.text


def test_token_guards_every_page_and_keeps_the_filters_of_a_link(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "a-token-of-enough-length")
    with serve_view() as client:
        for path in ("runs", "run", "diff", "items", "item", "judges", "label"):
            assert client.send_request("POST" if path == "label" else "GET", f"/{path}").status == 403
        response = client.send_request("GET", f"/items?verdict=fail&token={token}")
    assert response.getheader("Location") == "./items?verdict=fail"


def test_label_with_the_verdict_in_sight_changes_no_estimate():
    rows = tw.review_queue(make_answer_rows(12, verdict="pass", timestamp=str(MONDAY)))
    tw.review_labels([row | {"grade": "fail"} for row in rows[:10]], rater="first")

    def compute_estimates():
        return tw.calibrate().confusion, tw.report().weeks

    expected = compute_estimates()
    with serve_view() as client:
        for row in rows:
            assert client.post_label(row["ticket"][-16:], {"": "pass"}).status == 204
        assert client.post_label(rows[0]["ticket"][-16:], {"": "7"}).status == 400
    assert sum(label.was_verdict_visible for label, _ in load_labeled_items()) == 12
    assert compute_estimates() == expected
    assert len(tw.review_queue(mode="calibration")) == 2


def test_judges_page_shows_the_latest_tuning():
    rows = make_answer_rows(60, answer=lambda n: f"{VERDICTS[n % 2]} {n}", human=lambda n: VERDICTS[n % 2])
    candidate = {"python": lambda question, answer: answer.startswith("pass"), "price": {"call": 0.001}}
    tw.tune(rows, candidates=[candidate])
    with serve_view() as client:
        assert "Latest tuning" in client.get_page("judges").text
    assert "<svg" in client.page
    assert "style=" not in client.page  # the content security policy would block it
