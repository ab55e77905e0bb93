import asyncio
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tareweight.core.requests import JudgeRequest
from tareweight.core.verdicts import FAIL, PASS, Grade
from tests.support.judging import (
    get_pass_flags,
    judge_requests,
    make_answer_request,
    make_answer_requests,
    make_pair_request,
    open_evaluator,
)


@pytest.mark.parametrize(
    ("return_value", "expected"),
    [
        *[("1", "1"), (2, "2"), ("tie", "tie"), ("TIE", "tie"), (np.int64(1), "1"), (("2", "Why."), "2")],
        *[("The second is right.\n2", "2"), (True, None), (0, None), (3, None), (None, None), ({}, None)],
    ],
)
def test_pairwise_return_values(return_value, expected):
    judge = Judge(lambda question, first, second: return_value)
    [judgement] = judge_requests(judge, [make_pair_request("oak", "elm")])
    assert (judgement.position, judgement.error is None) == (expected, expected is not None)


@pytest.mark.parametrize(
    ("return_value", "scale", "expected"),
    [
        (True, "pass-fail", PASS),
        (np.False_, "pass-fail", FAIL),
        (0, "pass-fail", FAIL),
        ("Wrong.\nFAIL", "pass-fail", FAIL),
        (np.float32(7.5), "1-10", Grade(True, 7.5)),
        (Decimal(3), "1-10", Grade(False, 3)),
        ("Good.\n8", "1-10", Grade(True, 8)),
        *[(invalid, "1-10", None) for invalid in (True, 0, 11, float("nan"), 1j, None, np.array([7, 8]))],
    ],
)
def test_rubric_return_values(return_value, scale, expected):
    judge = Judge(lambda question, answer: return_value, scale=scale)
    [judgement] = judge_requests(judge, make_answer_requests(1))
    assert (judgement.grade, judgement.error is None) == (expected, expected is not None)


@pytest.mark.parametrize(
    ("judge_request", "scale", "expected_cause"),
    [
        (make_answer_request("oak"), "pass-fail", "the function returned a score, which needs `scale: 1-10`"),
        (
            make_answer_request("oak"),
            "1-10",
            "the function must return a number from 1 to 10 under `scale: 1-10`",
        ),
        (make_pair_request("oak", "elm"), "pass-fail", 'the function must return "1", "2" or "tie"'),
    ],
)
def test_off_scale_return_value_has_a_stable_cause(judge_request, scale, expected_cause):
    [judgement] = judge_requests(Judge(lambda question, *answers: 11, scale=scale), [judge_request])
    assert (judgement.cause, judgement.reason) == (expected_cause, "It returned 11.0.")


def test_reason_with_nul_and_lone_surrogate_is_cached():
    judge = Judge(lambda question, answer: (False, "NUL \0 and \ud800"), version="1")
    for _ in ("live", "cached"):
        assert judge_requests(judge, make_answer_requests(1))[0].reason == "NUL \0 and ?"


def test_exception_is_unscored_redacted_and_not_cached(monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "fake-key-CANARY-41")
    errors = [KeyError("fake-key-CANARY-41 is wrong")]

    def raise_once(question, answer):
        if errors:
            raise errors.pop()
        return True

    judge = Judge(raise_once, version="1")
    [judgement] = judge_requests(judge, make_answer_requests(1))
    assert (judgement.cause, judgement.reason) == ("the function raised KeyError", "'[key] is wrong'")
    assert get_pass_flags(judge_requests(judge, make_answer_requests(1))) == [True]


def test_parameters_of_the_other_mode_are_rejected():
    with pytest.raises(InputError, match=r"takes \(question, answer_1, answer_2\).*takes \(q, a\)"):
        judge_requests(Judge(lambda q, a: True), [make_pair_request("oak", "elm")])
    with pytest.raises(InputError, match=r"takes \(question, answer\)"):
        judge_requests(Judge(lambda q, a, b: "1"), make_answer_requests(1))


def test_conversation_and_row_are_passed_and_part_of_the_cache_key():
    items = [
        Answer(id="1", question="And?", history="user: Hi", answer="x", extra={"ok": ok}) for ok in (1, 0)
    ]
    judge = Judge(lambda question, answer, row: (row["ok"], f"{question}|{row['answer']}"), version="1")
    judgements = judge_requests(judge, [JudgeRequest(item, ("shown",)) for item in items])
    assert get_pass_flags(judgements) == [True, False]
    assert judgements[0].reason == "user: Hi\n\nuser: And?|shown"


@pytest.mark.parametrize(
    ("versions", "expected_call_count"), [((None, None), 2), (("1", "1"), 1), (("1", "2"), 2)]
)
def test_results_are_cached_only_under_a_version(versions, expected_call_count):
    received_answers = []
    for version in versions:
        judge = Judge(lambda question, answer: received_answers.append(answer) or True, version=version)
        with open_evaluator(judge) as harness:
            harness.judge_requests(make_answer_requests(1))
            assert harness.evaluator.is_lockable == (version is not None)
            assert harness.get_signature().version == version
    assert len(received_answers) == expected_call_count


def test_function_is_loaded_from_a_file():
    Path("mine.py").write_text("def judge(question, answer):\n    return answer == 'oak'\n")
    requests = [make_answer_request("oak"), make_answer_request("elm")]
    assert get_pass_flags(judge_requests(Judge(python="mine.py:judge"), requests)) == [True, False]


def test_sync_function_runs_concurrently_on_daemon_threads():
    barrier = threading.Barrier(8, timeout=10)

    def is_daemon_thread(question, answer):
        barrier.wait()
        return threading.current_thread().daemon

    judgements = judge_requests(Judge(is_daemon_thread, concurrency=8), make_answer_requests(16))
    assert get_pass_flags(judgements) == [True] * 16


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_async_function_runs_concurrently_on_one_loop_across_evaluators(is_wrapped):
    barrier = asyncio.Barrier(8)

    async def wait_at_barrier(question, answer):
        await asyncio.wait_for(barrier.wait(), 10)
        return True

    function = (lambda question, answer: wait_at_barrier(question, answer)) if is_wrapped else wait_at_barrier
    for _ in range(2):
        judgements = judge_requests(Judge(function, concurrency=8), make_answer_requests(16))
        assert get_pass_flags(judgements) == [True] * 16


def test_function_can_call_asyncio_run_inside_a_running_event_loop():
    async def run_notebook_cell():
        judge = Judge(lambda question, answer: asyncio.run(asyncio.sleep(0, True)))
        return judge_requests(judge, make_answer_requests(2))

    assert get_pass_flags(asyncio.run(run_notebook_cell())) == [True, True]


def test_concurrency_of_one_preserves_call_order():
    received_answers = []
    requests = make_answer_requests(500)
    judge_requests(
        Judge(lambda question, answer: received_answers.append(answer) or True, concurrency=1), requests
    )
    assert received_answers == [request.answers[0] for request in requests]
