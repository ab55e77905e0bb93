"""Processes that are killed or interrupted, or that share a store."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
from sqlalchemy import event

from tareweight.config.judge import Judge
from tareweight.core.errors import StoreError
from tareweight.judges.context import JudgingContext
from tareweight.judges.factory import create_evaluator
from tareweight.store.database import Database
from tareweight.store.response_cache import SqlResponseCache
from tests.support.judging import (
    extract_answer_number,
    get_pass_flags,
    judge_requests,
    make_answer_requests,
    make_server_judge,
    open_evaluator,
    pass_odd_numbers,
    wait_until,
)
from tests.support.server import NO_RESPONSE, JudgeServer

JUDGING_SCRIPT = """
import json, signal, sys
from tareweight.config.judge import Judge
from tests.support.judging import get_pass_flags, judge_requests, make_answer_requests

signal.signal(signal.SIGINT, signal.default_int_handler)
settings, count, start, options = json.loads(sys.argv[1])
try:
    judgements = judge_requests(Judge(**settings), make_answer_requests(count, start), **options)
    print(json.dumps(get_pass_flags(judgements)))
except KeyboardInterrupt:
    sys.exit(130)
"""
# Forks one run per line of input, so that the modules are imported only once.
FORKING_SCRIPT = """
import os, sys, aiohttp, tareweight.judges.llm, tareweight.providers.http_transport
from tareweight.config.judge import Judge
from tests.support.judging import judge_requests, make_answer_requests

judge = Judge("openai/judge", base_url=sys.argv[1], concurrency=8)
for line in sys.stdin:
    if child_pid := os.fork():
        print(child_pid)
        print(os.waitpid(child_pid, 0)[1])
    else:
        judge_requests(judge, make_answer_requests(int(line)))
        os._exit(0)
"""


@pytest.fixture
def server():
    with JudgeServer(pass_odd_numbers) as server:
        yield server


@pytest.fixture
def start_process(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    processes = []

    def start_process(judge, count, start=0, **options):
        settings = judge.model_dump(exclude_defaults=True)
        arguments = [sys.executable, "-c", JUDGING_SCRIPT, json.dumps([settings, count, start, options])]
        processes.append(
            subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


def count_cache_misses(judge, request_count):
    with open_evaluator(judge) as harness:
        return harness.estimate_usage(make_answer_requests(request_count)).call_count


@pytest.mark.usefixtures("start_process")
def test_each_sigkill_loses_at_most_concurrency_responses(server):
    judge = make_server_judge(server, concurrency=8)
    batch_size = 400  # far more than a run completes before it is killed
    rng = random.Random(0)
    arguments = [sys.executable, "-u", "-c", FORKING_SCRIPT, server.url]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        cached_count = 0
        for _ in range(20):
            previous_call_count, previous_cached_count = len(server.requests), cached_count
            request_count = previous_call_count + batch_size
            kill_at_call_count = previous_call_count + rng.randrange(50)
            print(request_count, file=parent.stdin, flush=True)
            child_pid = int(parent.stdout.readline())
            wait_until(lambda minimum=kill_at_call_count: len(server.requests) >= minimum)
            time.sleep(rng.uniform(0, 0.005))
            os.kill(child_pid, signal.SIGKILL)
            assert int(parent.stdout.readline()) == signal.SIGKILL
            cached_count = request_count - count_cache_misses(judge, request_count)
            assert (len(server.requests) - previous_call_count) - (cached_count - previous_cached_count) <= 8
    assert cached_count > 300
    judgements = judge_requests(judge, make_answer_requests(request_count))
    assert get_pass_flags(judgements) == [number % 2 == 1 for number in range(request_count)]


def test_sigkill_during_a_stalled_call_repeats_only_that_call(server, start_process):
    judge = make_server_judge(server, concurrency=1)
    server.fault = lambda request: NO_RESPONSE if len(server.requests) == 8 else None
    process = start_process(judge, 10)
    wait_until(lambda: len(server.requests) == 8)
    process.kill()
    assert get_pass_flags(judge_requests(judge, make_answer_requests(10))) == [False, True] * 5
    assert len(server.requests) == 8 + 3


def test_sigkill_before_a_batch_id_is_recorded_submits_no_duplicate(server, start_process):
    judge = make_server_judge(server)
    batch_created = Event()
    server.after_submit = lambda: batch_created.set() or NO_RESPONSE
    process = start_process(judge, 10, batch=True)
    assert batch_created.wait(60)
    process.kill()
    server.finish_batches()
    assert get_pass_flags(judge_requests(judge, make_answer_requests(10), batch=True)) == [False, True] * 5
    assert len(server.batches) == 1


def test_sigint_abandons_stalled_calls_and_keeps_completed_responses(server, start_process):
    judge = make_server_judge(server, concurrency=4)
    server.fault = lambda request: NO_RESPONSE if extract_answer_number(request.prompt) >= 20 else None
    process = start_process(judge, 100)
    wait_until(lambda: len(server.requests) == 24)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=20), process.returncode) == (("", ""), 130)
    assert (count_cache_misses(judge, 100), len(server.requests)) == (80, 24)


def test_sigint_abandons_a_blocked_function(start_process):
    Path("mine.py").write_text(
        "import pathlib, time\n"
        "def judge(question, answer):\n"
        "    if answer == '<5>':\n"
        "        pathlib.Path('blocked').touch()\n"
        "        time.sleep(600)\n"
        "    return True\n"
    )
    judge = Judge(python="mine.py:judge", version="1", concurrency=1)
    process = start_process(judge, 10)
    wait_until(Path("blocked").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert count_cache_misses(judge, 10) == 5


def test_two_processes_share_a_new_store(server, start_process):
    judge = make_server_judge(server)
    for process in [start_process(judge, 100, start) for start in (0, 100)]:
        stdout, stderr = process.communicate(timeout=60)
        assert (stderr, process.returncode) == ("", 0)
        assert json.loads(stdout) == [False, True] * 50
    assert count_cache_misses(judge, 200) == 0


def test_full_disk_stops_calls_and_keeps_cached_responses(server):
    judge = make_server_judge(server, concurrency=4)
    with closing(Database(Path("store.db"))) as database:
        database.engine.dispose()
        # A page limit raises the same error as a full disk. SQLite raises the limit to the current size.
        event.listen(
            database.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1")
        )
        evaluator = create_evaluator(judge, JudgingContext(cache=SqlResponseCache(database)))
        with closing(evaluator), pytest.raises(StoreError, match=r"store\.db.*disk is full"):
            evaluator.judge_requests(judge.build_criterion("rubric"), make_answer_requests(1000))
    cached_count = 1000 - count_cache_misses(judge, 1000)
    assert 0 < len(server.requests) - cached_count <= 8


def test_locked_store_stops_calls(server, monkeypatch):
    monkeypatch.setattr("tareweight.store.database.LOCK_TIMEOUT_SECONDS", 0.05)
    judge = make_server_judge(server, concurrency=4)
    with open_evaluator(judge) as harness, closing(sqlite3.connect("store.db")) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            harness.judge_requests(make_answer_requests(100))
    assert len(server.requests) <= 4
