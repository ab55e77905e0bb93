from datetime import date

import pytest

import tareweight as tw
from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.transcripts import ToolCall, Turn
from tests.support.checking import get_outcome, get_reason
from tests.support.shared import read_shared_rows

ARGUMENTS = {"amount": 900, "order": {"id": "17", "rush": True}, "on": "2024-05-01", "tags": ["a", "b"]}
MESSAGES = (Turn("user", "Refund me."), Turn("assistant", "One moment.", (ToolCall("refund", ARGUMENTS),)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("refund", "pass"),
        ("search", "fail"),
        ({"name": "refund", "absent": True}, "fail"),
        ({"name": "search", "absent": True}, "pass"),
        ({"name": "refund", "arguments": {"amount": 900.0, "on": date(2024, 5, 1)}}, "pass"),
        ({"name": "refund", "arguments": {"order": {"id": "{order_id}"}}}, "pass"),
        ({"name": "refund", "arguments": {"order": {"id": "{no_such_column}"}}}, "unscored"),
        ({"name": "refund", "arguments": {"order": {"rush": 1}}}, "fail"),
        ({"name": "refund", "arguments": {"tags": ["a"]}}, "fail"),
        ({"name": "refund", "arguments": {"amount": 90}, "absent": True}, "pass"),
    ],
)
def test_name_and_arguments_are_matched(options, expected):
    assert get_outcome({"tool_called": options}, None, messages=MESSAGES, extra={"order_id": 17}) == expected


def test_row_without_messages_is_unscored_even_for_an_absent_tool():
    assert get_outcome({"tool_called": {"name": "refund", "absent": True}}, "Done.") == "unscored"


def test_reason_shows_the_actual_arguments():
    check = {"tool_called": "refund", "arguments": {"amount": 90}}
    assert get_reason(check, "", messages=MESSAGES).startswith('calls refund with {"amount": 900')


def test_sibling_name_names_the_check_once_the_tool_is_named():
    checks = [
        {"tool_called": "refund", "name": "first"},
        {"tool_called": {"name": "refund"}, "name": "second"},
        {"tool_called": None, "name": "refund"},
    ]
    assert CheckSuite(Config(checks=checks)).names == ("first", "second", "tool_called")


def test_tau_bench_booking_rate():
    rows = [row for row in read_shared_rows("tau_bench/trajectories") if row["domain"] == "airline"]
    rows = [{"messages": row["messages"]} for row in rows]
    result = tw.run(rows, checks=[{"tool_called": "book_reservation"}], store=False)
    assert len(rows) == 600
    assert result.checks["tool_called"].value == pytest.approx(83 / 600)
