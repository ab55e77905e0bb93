"""A small project with a history, for the tests and screenshots of `tare view`."""

import json
import re
from contextlib import contextmanager
from datetime import timedelta
from html import unescape
from types import SimpleNamespace

import tareweight as tw
from tareweight.render.links import build_url
from tests.support.cli import write_rows
from tests.support.reviewing import MONDAY, ReviewClient, serve_review
from tests.support.server import JudgeServer

ROW_COUNT = 120
PASSAGES = [
    "Unused items can be returned within 30 days of delivery. Refunds take 5 business days.",
    "Standard shipping takes 3 to 5 business days, and is free above $50.",
]
# The question, a good answer, a bad answer, and what the judge says of the bad one.
TOPICS = {
    "returns": (
        "My boots (order {}) arrived 18 days ago and are too small. Can I still send them back?",
        "Yes. Unused items can be returned within **30 days of delivery**.\n\n"
        "1. Open *Orders* and choose **Return an item**.\n2. Print the prepaid label.",
        "Of course! You can return anything within **90 days**, worn or not, and we refund you the same day.",
        "The policy allows 30 days and unused items only. The 90 days and the same-day refund are invented.",
    ),
    "shipping": (
        "When will order {} arrive? I paid for standard shipping.",
        "Standard shipping takes 3 to 5 business days. The tracking link is in your confirmation email.",
        "Good news: it is guaranteed to arrive tomorrow before noon.",
        "The context says 3 to 5 business days. Nothing supports a guarantee for tomorrow.",
    ),
    "refunds": (
        "I sent order {} back last week. Where is my money?",
        "Refunds take 5 business days from when we receive the parcel, so it should reach you this week.",
        "Refunds are paid as store credit only, and can take up to 60 days.",
        "The context promises a refund in 5 business days, and does not mention store credit.",
    ),
}
CRITERIA = {
    "faithfulness": {"rubric": "PASS only if the context supports every claim in the answer."},
    "tone": {"rubric": "Is the answer polite, and does it say what to do next?", "scale": "1-5"},
}


def make_release_rows(bad_indices, week=0, **columns):
    rows = []
    for index in range(ROW_COUNT):
        topic = list(TOPICS)[index % 3]
        question, good_answer, bad_answer, _ = TOPICS[topic]
        row = {
            "id": f"t{index}",
            "question": question.format(48500 + index),
            "answer": bad_answer if index in bad_indices else good_answer,
            "context": PASSAGES,
            "topic": topic,
            "channel": "chat" if index % 2 else "email",
            "timestamp": str(MONDAY + timedelta(7 * week + index % 7)),
        }
        rows.append(row | {name: get_value(index) for name, get_value in columns.items()})
    return rows


def judge_prompt(prompt):
    reason = next((reason for _, _, answer, reason in TOPICS.values() if answer in prompt), None)
    if "polite" in prompt:
        return (
            "It is friendly, but gives no next step.\n4"
            if reason
            else "It is polite and gives the next step.\n5"
        )
    return f"{reason}\nFAIL" if reason else "Every claim is in the context.\nPASS"


def create_project():
    """Calibrate a judge, then run a release and a candidate in which 24 rows got worse and 2 better."""
    old_failures, new_failures = {4, 9, 50}, {50, *range(12, 60, 2)} | {1}
    with JudgeServer(judge_prompt) as server:
        judge = {"model": "openai/judge-2026-01-15", "base_url": server.url, "relevance": False}
        settings = {"judge": judge, "criteria": CRITERIA, "name": "support-bot"}
        labeled_rows = make_release_rows(
            set(range(0, 120, 4)),
            human_faithfulness=lambda index: "fail" if index % 4 == 0 or index == 7 else "pass",
        )
        tw.calibrate(labeled_rows, criterion="faithfulness", **settings)
        run_settings = {"sample": 1, "by": ["topic"], "checks": [{"max_words": 40}], **settings}
        before = tw.run(write_rows("release-2.3.jsonl", make_release_rows(old_failures)), **run_settings)
        after = tw.run(
            write_rows("candidate-2.4.jsonl", make_release_rows(new_failures, week=1)),
            baseline=before.run,
            **run_settings,
        )
    return SimpleNamespace(settings=settings, before=before, after=after, prompts=server.prompts)


@contextmanager
def serve_view(**settings):
    with serve_review(mode=None, **settings) as port:
        yield ViewClient(port)


class ViewClient(ReviewClient):
    def get_page(self, path, **parameters):
        """Request a page that must exist, and update `page`."""
        response = self.send_request("GET", "/" + build_url(path, **parameters))
        assert response.status == 200, response.text
        self.page = response.text
        return self

    def list_item_ids(self, **filters):
        self.get_page("items", **filters)
        return sorted(map(unescape, re.findall(r"id&nbsp;(.*?)</p>", self.page)))

    def post_label(self, key, choices):
        body = json.dumps({"key": key, "rater": self.rater, "choices": choices})
        return self.send_request("POST", "/label", body, Content_Type="application/json")

    def list_links(self):
        return list(map(unescape, re.findall(r'<a [^>]*href="([^"]*)"', self.page)))
