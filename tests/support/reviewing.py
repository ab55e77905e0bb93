"""Rows, a server, an HTTP client and a browser for the tests of review."""

import html
import json
import re
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager
from datetime import date, timedelta
from http.client import HTTPConnection
from unittest.mock import patch

import uvicorn
from playwright.sync_api import sync_playwright

from tareweight.api.context import open_context
from tareweight.web.site import open_site
from tests.support.cli import TARE

MONDAY = date(2026, 3, 2)


def make_answer_rows(row_count, prefix="q", **columns):
    """A value in `columns` may be a function of the row index."""
    return [
        {
            "id": f"{prefix}{index}",
            "question": f"Question {prefix}{index}?",
            "answer": f"Answer {prefix}{index}.",
        }
        | {column: value(index) if callable(value) else value for column, value in columns.items()}
        for index in range(row_count)
    ]


def make_pair_rows(row_count, **columns):
    return [
        {
            "id": f"p{index}",
            "question": f"Question p{index}?",
            "answer_a": f"worse {index}",
            "answer_b": f"better {index}",
            "model_a": "oak-system",
            "model_b": "elm-system",
            **columns,
        }
        for index in range(row_count)
    ]


def freeze_day(day_offset):
    return patch("tareweight.workflows.review.queue_kinds.get_today", lambda: MONDAY + timedelta(day_offset))


def load_labeled_items(**settings):
    """Return each current label with its item."""
    with open_context(**settings) as context:
        labels = context.store.labels.load(None, criterion=None)
        items = context.store.items.find({label.key for label in labels})
    return [(label, items[label.key]) for label in labels]


class ReviewClient:
    """Sends the requests that the page's script sends. `page` is the HTML of the latest state."""

    def __init__(self, port, rater="first", mode="daily", client_id=None, cookie=None):
        self.port, self.rater, self.page = port, rater, ""
        self._headers = {"Cookie": cookie} if cookie else {}
        self._common_fields = {"mode": mode, "rater": rater, "client_id": client_id or rater}

    def send_request(self, method, path, body=None, **headers):
        headers = self._headers | headers
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(
                method, path, body, {name.replace("_", "-"): value for name, value in headers.items()}
            )
            response = connection.getresponse()
            response.text = response.read().decode()
        finally:
            connection.close()
        return response

    def post_action(self, action, headers=None, choice=None, **fields):
        """`choice` is the grade of the only criterion."""
        if choice is not None:
            fields["choices"] = {"": choice}
        body = json.dumps({**self._common_fields, "action": action, "ticket": self.ticket or "", **fields})
        return self.send_request(
            "POST", "/action", body, **{"Content_Type": "application/json", **(headers or {})}
        )

    def apply_action(self, action, **fields):
        """Post an action that must succeed, and update `page`."""
        response = self.post_action(action, **fields)
        assert response.status == 200, response.text
        self.page = response.text
        return self

    @property
    def ticket(self):
        return next(iter(re.findall(r'id="task".*? data-ticket="(.+?)"', self.page)), None)

    @property
    def text(self):
        return " ".join(html.unescape(re.sub("<.+?>", " ", self.page)).split())

    @property
    def item_id(self):
        return re.search(r'class="panel question".*?Question (\w+)\?', self.page, re.DOTALL)[1]

    def grade_all(self, choose_grade=lambda client: "pass"):
        """Grade until no item is left, and return the ids of the graded items."""
        item_ids = []
        while self.ticket:
            item_ids.append(self.item_id)
            self.apply_action("grade", choice=choose_grade(self))
            if 'id="dispute"' in self.page:
                self.apply_action("open")
        return item_ids


@contextmanager
def serve_review(data=None, mode="daily", rater="first", size=None, **settings):
    """Serve the page on loopback from a thread, and yield its port."""
    with open_site(data, mode=mode, size=size, rater=rater, host="127.0.0.1", port=0, **settings) as site:
        server = uvicorn.Server(uvicorn.Config(site.app, log_level="error", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=[[site.binding.listener]])
        port = site.binding.port
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def run_review_command(*arguments, stop_signal=signal.SIGINT, name="review"):
    """Run `tare review` or `tare view` in a subprocess, and yield its URL."""
    command = [*TARE, name, "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.send_signal(stop_signal)
    assert process.returncode == (0 if stop_signal == signal.SIGINT else -stop_signal)


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


def wait_until_idle(page):
    page.wait_for_selector('#content[aria-busy="false"]', state="attached")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        wait_until_idle(page)
