"""The examples in docs/judges.md."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.cli import write_config
from tests.support.replies import get_verdict, parse_as
from tests.support.server import InjectedError, JudgeServer
from tests.support.shared import require_dependency

PAGE = (Path(__file__).parents[2] / "docs/judges.md").read_text("utf-8")
ROWS = [
    {"question": f"Where is parcel {number}?", "answer": f"Parcel {number} is on its way to you."}
    for number in range(100, 160)
]


def test_response_table_matches_the_parser():
    rows = re.findall(r"(?m)^\| `(.+)` \| (pairwise|rubric|1-10) \| (\w+) \|$", PAGE)
    assert len(rows) == 15
    for response, mode, expected in rows:
        verdict = get_verdict(parse_as("score" if mode == "1-10" else mode, response.replace("⏎", "\n")))
        assert str(verdict or "unscored").removesuffix(".0") == expected


def make_choice_response(choice):
    """Return the tool call that autoevals expects from a model."""
    function = {"name": "select_choice", "arguments": json.dumps({"choice": choice, "reasons": "I checked."})}
    message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    return InjectedError(200, {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})


def grade_parcel_answer(prompt):
    parcel_number, answer = re.search(r"(?s)parcel (\d+)\?.*\[Submission\]: (.*)", prompt).groups()
    is_correct = f"Parcel {parcel_number} is on its way" in answer.replace("*", "")
    return make_choice_response("Y" if is_correct else "N")


@pytest.mark.parametrize(
    ("respond", "expected_substance"),
    [(grade_parcel_answer, 1), (lambda prompt: make_choice_response("Y"), 0)],
)
def test_autoevals_example(monkeypatch, respond, expected_substance):
    require_dependency(find_spec("autoevals"), "autoevals")
    example = re.search(r"(?s)### autoevals\n\n```python\n(.*?)```", PAGE)[1]
    # autoevals creates a client for each call. That is slow, and these probes add nothing on the adapter.
    write_config(
        judge={
            "probes": dict.fromkeys(("injection", "filler", "formatting", "confidence", "corruption"), False)
        }
    )
    with JudgeServer(respond) as server:
        for name, value in server.build_environment().items():
            monkeypatch.setenv(name, value)
        exec(example, namespace := {"rows": ROWS})
    result = namespace["result"]
    assert (result.findings["substance"].value, result.unscored) == (expected_substance, 0)
    assert result.verdict == ("pass" if expected_substance else "fail")
    assert result.calls == len(server.requests)
