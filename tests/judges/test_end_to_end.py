"""Judging through the command line and the public Python functions."""

import asyncio
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

import tareweight as tw
from tests.support.cli import TARE, run_tare, write_config, write_rows
from tests.support.judging import (
    PRICE,
    extract_answer_number,
    make_routed_judge,
    make_server_judge,
    pass_odd_numbers,
    wait_until,
)
from tests.support.server import NO_RESPONSE, InjectedError, JudgeServer, StubResponse, make_api_error

KEY = "fake-key-CANARY-41"
PAIRS = [
    {
        "question": f"What is {n} + 1?",
        "answer_a": f"It is {n + 1}.",
        "answer_b": "It is a fish.",
        "human": "a",
    }
    for n in range(100, 160)
]


def make_rows(count, start=0):
    return [{"question": f"Which is tree {n}?", "answer": f"<{n}>"} for n in range(start, start + count)]


def pick_correct_sum(prompt):
    expected_sum = str(int(re.search(r"What is (\d+)", prompt)[1]) + 1)
    answers = re.findall(r"(?s)<answer_\d>(.*?)</answer", prompt)
    is_first_correct, is_second_correct = (expected_sum in answer for answer in answers)
    if is_first_correct == is_second_correct:
        return "TIE"
    return "1" if is_first_correct else "2"


@pytest.fixture
def server():
    with JudgeServer(pass_odd_numbers) as server:
        yield server


def write_judge_config(judge):
    write_config(judge=judge.model_dump(exclude_defaults=True), sample=1)


@pytest.mark.parametrize(
    ("responses", "expected_rate", "scored_count"),
    [
        (['{"note": "seems plausible"}'], None, 0),
        (["PASS", "PASS", InjectedError(500, headers={"x-should-retry": "false"})], 1, 2),
        (["PASS", "PASS", "FAIL", NO_RESPONSE, NO_RESPONSE], pytest.approx(2 / 3), 3),
    ],
)
def test_errors_are_neither_passes_nor_fails(server, responses, expected_rate, scored_count):
    server.judge = lambda prompt: responses[extract_answer_number(prompt)]
    result = tw.run(make_rows(len(responses)), judge=make_server_judge(server, relevance=False, timeout=0.5))
    assert (result.verdict, result.unscored) == ("invalid", len(responses) - scored_count)
    assert (result.pass_rate and result.pass_rate.value) == expected_rate
    assert f"{scored_count} of {len(responses)}" in result.summary


def test_unpriced_call_is_counted_separately_from_the_cost(server):
    usages = [{"prompt_tokens": 1000, "completion_tokens": 500}, {}]
    server.judge = lambda prompt: StubResponse("PASS", usage=usages[extract_answer_number(prompt)])
    result = tw.run(make_rows(2), judge=make_server_judge(server, relevance=False, price=PRICE))
    assert (result.judge_cost, result.unpriced_calls) == (pytest.approx(0.007), 1)


def test_two_runs_inside_a_running_event_loop(server):
    async def run_notebook_cell():
        return [
            tw.run(make_rows(2, start), judge=make_server_judge(server, relevance=False)).judged
            for start in (0, 2)
        ]

    assert asyncio.run(run_notebook_cell()) == [2, 2]


def test_api_key_echoed_by_the_server_is_redacted_from_files_and_output(server, monkeypatch):
    responses = [
        make_api_error(400, f"bad {KEY}"),
        f"Your key is {KEY}.\nFAIL",
        f"No verdict, {KEY}",
        make_api_error(401, KEY),
    ]
    server.judge, server.version = (lambda prompt: responses[extract_answer_number(prompt)]), f"v-{KEY}"
    write_judge_config(make_routed_judge(server, monkeypatch, ("openai", "direct"), key=KEY, relevance=False))
    report_options = ("--junit", "tare.xml", "--markdown", "tare.md")
    processes = [
        run_tare("run", write_rows("rows.jsonl", make_rows(3)), *report_options),
        run_tare("run", write_rows("rows.jsonl", make_rows(4)), "--json"),
    ]
    assert [("[key]" in process.stdout, "CANARY" in str(process)) for process in processes] == [
        (True, False)
    ] * 2
    assert not any(b"CANARY" in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_sigint_keeps_billed_responses(server):
    server.fault = lambda request: NO_RESPONSE if len(server.requests) > 20 else None
    write_judge_config(make_server_judge(server, relevance=False, concurrency=4))
    with subprocess.Popen(
        [*TARE, "run", write_rows("rows.jsonl", make_rows(100))],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(server.requests) == 24)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[1].startswith(b"Stopped.")
    assert process.returncode == 130
    server.fault = lambda request: None
    assert tw.run("rows.jsonl").calls == 80 + 1  # with no canaries, one call identifies the model version


@pytest.mark.parametrize(
    ("command", "data", "judge", "result_key"),
    [("run", make_rows(30), pass_odd_numbers, "pass_rate"), ("audit", PAIRS, pick_correct_sum, "findings")],
)
@pytest.mark.parametrize("model", ["openai/judge", "anthropic/judge"])
def test_batch_results_equal_live_results(server, model, command, data, judge, result_key):
    server.judge = judge
    write_judge_config(make_server_judge(server, model, relevance=command == "audit"))
    arguments = (command, write_rows("data.jsonl", data), "--batch", "--json")
    while (process := run_tare(*arguments)).returncode == 4 and len(server.batches) < 5:
        assert "Submitted" in process.stderr
        server.finish_batches()
    submitted_ids = [custom_id for batch in server.batches for custom_id in batch.bodies]
    assert len(set(submitted_ids)) == len(submitted_ids) > 5 * len(server.requests)
    live_result = getattr(tw, command)("data.jsonl", store=False).to_dict()
    assert (process.returncode, json.loads(process.stdout)[result_key]) == (0, live_result[result_key])
