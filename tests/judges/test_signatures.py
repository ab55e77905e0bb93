"""What changes a signature, and what does not."""

from dataclasses import replace
from pathlib import Path

import pytest

from tareweight.config.judge import Judge
from tareweight.config.user_functions import FunctionSource
from tests.support.judging import get_pass_flags, judge_requests, make_answer_requests, open_evaluator

SOURCE = """
from limits import MINIMUM
RULES = ["<"]
RULES.append(">")
calls = []
def has_rule(answer):
    return all(rule in answer for rule in RULES)
def judge(question, answer):
    calls.append(answer)
    return has_rule(answer) and len(answer) > MINIMUM
def unrelated():
    return 1
"""


def get_signature(judge):
    with open_evaluator(judge, store=None) as harness:
        return harness.get_signature()


def list_changes(before, after):
    return [change.field for change in after.find_changes(before)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"base_url": "http://127.0.0.1:2/v1"}, ["address"]),
        ({"base_url": "http://user:secret@127.0.0.1:1/v1/?key=secret"}, []),
        ({"headers": {"x-team": "search"}, "timeout": 5, "price": {"call": 1}}, []),
        ({"prompts": {"system": "Be strict."}}, ["prompt"]),
        ({"reasoning_effort": "low"}, ["options"]),
        ({"extra_body": {"seed": 1}}, ["options"]),
        ({"verdict_map": {"yes": "pass"}}, ["options"]),
        ({"verdict_pattern": "(a)"}, ["options"]),
        ({"verdict_key": "a"}, ["options"]),
    ],
)
def test_settings_in_the_signature(settings, expected):
    base_settings = {"model": "openai/m", "base_url": "http://127.0.0.1:1/v1"}
    before, after = get_signature(Judge(**base_settings)), get_signature(Judge(**base_settings | settings))
    assert list_changes(before, after) == expected


def test_format_1_signature_is_compared_on_what_it_has():
    signature = get_signature(Judge("openai/m", base_url="http://127.0.0.1:1/v1"))
    format_1_signature = replace(signature, address=None, source=None)
    assert (list_changes(format_1_signature, signature), str(format_1_signature)) == ([], str(signature))
    assert list_changes(format_1_signature, replace(signature, options="x")) == ["options"]


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize(
    ("file", "old", "new", "is_changed"),
    [
        ("mine.py", " and ", " or ", True),
        ("mine.py", "all(", "any(", True),
        ("mine.py", '">"', '"!"', True),
        ("limits.py", "1", "99", True),
        ("mine.py", "return 1", "return 22", False),
        ("mine.py", "\n", "  # a comment\r\n", False),
    ],
)
def test_function_source_is_in_the_signature(file, old, new, is_changed, is_loaded):
    def create_judge():
        if is_loaded:
            return Judge(FunctionSource.from_reference("mine.py:judge", Path()).load_function(), version="1")
        return Judge(python="mine.py:judge", version="1")

    Path("mine.py").write_text(SOURCE)
    Path("limits.py").write_text("MINIMUM = 1")
    before = get_signature(create_judge())
    judge_requests(create_judge(), make_answer_requests(1), store=None)
    Path(file).write_text(Path(file).read_text().replace(old, new))
    after = get_signature(create_judge())
    assert list_changes(before, after) == ["source"] * is_changed
    assert (before.definition_id != after.definition_id) == is_changed


def test_function_without_a_source_file_is_identified_by_its_code():
    signatures = []
    for prompt in ("a", "a", "b"):
        exec(f"PROMPT = {prompt!r}\ndef judge(question, answer): return PROMPT in answer", namespace := {})
        signatures.append(get_signature(Judge(namespace["judge"], version="1")))
    assert signatures[0] == signatures[1] != signatures[2]


def test_edited_function_does_not_reuse_cached_results():
    for verdict in (True, False):
        Path("mine.py").write_text(f"def judge(question, answer): return {verdict}")
        judgements = judge_requests(Judge(python="mine.py:judge", version="1"), make_answer_requests(1))
        assert get_pass_flags(judgements) == [verdict]
