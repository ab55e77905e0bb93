from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import tareweight as tw
from tareweight.core.formatting import format_value
from tareweight.render.junit import render_junit
from tareweight.render.markdown import render_markdown
from tareweight.render.terminal import render_plain_text

HOSTILE = '\x1b]0;title\x07[red]:smile: <img src="x"> ![i](http://e.test/i) | @team ]]> \x00\u202e'


@pytest.fixture
def result():
    rows = [
        {"id": HOSTILE, "system": name, "question": HOSTILE, "answer": HOSTILE} for name in (HOSTILE, "b")
    ]
    gate = {"min_success_rate": 0.5, "max_triggers": {"empty": 0}}
    return tw.run(rows, checks=["json"], gate=gate, store=False)


def test_a_terminal_gets_no_control_codes_and_no_markup_is_read(result):
    text = render_plain_text(result)
    assert not set(text) & set("\x1b\x07\x00\u202e")
    assert "[red]:smile:" in text
    assert " \n" not in text


def test_markdown_holds_no_image_link_or_mention(result):
    page = MarkdownIt("commonmark").enable("table").render(render_markdown(result))
    assert "&lt;img" in page
    assert not [live for live in ("<img", "<a ", "@team", "http://") if live in page]


def test_junit_parses_and_has_a_case_for_each_limit(result):
    suite = ElementTree.fromstring(render_junit(result)).find("testsuite")
    failed = {case.get("name"): case.find("failure") is not None for case in suite}
    assert failed.pop("verdict")
    # Each limit has a case for the whole run and one for each of the two systems.
    cases = sorted(
        (name.partition(" where system is ")[0], has_failed) for name, has_failed in failed.items()
    )
    assert cases == [("Empty rate", False)] * 3 + [("Success rate", True)] * 3
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("7", "4", "0")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.9999, "share", "99.990%"),
        (1, "share", "100%"),
        (-1e-9, "share", "0%"),
        (0.00123456, "usd", "$0.00123"),
    ],
)
def test_format_value_rounds_without_misleading(value, unit, text):
    assert format_value(value, unit) == text
