import itertools
import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tests.support.checking import make_batch, score_batch

ANSWERS = [
    '{"id": 1}',
    '{"id": "a"}',
    "SELECT a FROM t",
    "I can't help with that.",
    "In May, maybe.",
    "",
    None,
]


def test_checks_get_unique_names():
    checks = ["json", {"regex": "a"}, {"regex": "b", "name": "regex_2"}, {"regex": "c"}, len]
    checks.append({"json": {"name": "shape"}})
    assert CheckSuite(Config(checks=checks)).names == (
        "json",
        "regex",
        "regex_2",
        "regex_3",
        "python",
        "shape",
    )


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        (["jsn"], "unknown check 'jsn'. Did you mean 'json'"),
        ([{"name": "x", "max_word": 3}], "Did you mean 'max_words'"),
        ([{"json": {"shema": "a"}}], "json: unknown option 'shema'. Did you mean 'schema'"),
        ([{"json": None, "month": None}], "share a list item"),
        ([{"json": {"_documents": {}}}], "unknown option"),
        ([{"json": {"fences": "some"}}], "anywhere"),
        ([{"regex": "a("}], "not a regular expression"),
        (["regex"], "missing required option `pattern`"),
        ([{"max_words": "many"}], "max_words: expected `int`"),
        ([{"max_words": -1}], ">= 0"),
        ([{"contains": ""}], "empty"),
        ([{"contains": {"order": None}}], "put it in quotes"),
        ([{"equals": True}], "put it in quotes"),
        ([{"python": "user_checks"}], "my_file.py:my_function"),
        ([{"json": None, "name": "a"}, {"month": None, "name": "a"}], "two checks are named 'a'"),
    ],
)
def test_invalid_config_raises_input_error(checks, message):
    with pytest.raises(InputError, match=message):
        CheckSuite(Config(checks=checks))


def test_failed_and_unscored_answers_have_a_reason():
    scores = score_batch(make_batch("[]", "[", None), checks=["json"])
    np.testing.assert_equal(scores.checks["json"], np.array([1, 0, np.nan], dtype=np.float32))
    assert scores.reasons == {"json": {1: "not JSON: it is truncated", 2: "the row has no answer"}}


@contextmanager
def start_dask_cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        with start_dask_cluster() as executor:
            yield executor
    else:
        spawn = multiprocessing.get_context("spawn")
        with ThreadPoolExecutor(3) if request.param == "threads" else ProcessPoolExecutor(2, spawn) as pool:
            yield pool


def test_workers_match_local_scores_without_file_access(executor):
    directory = Path("project")
    directory.mkdir()
    (directory / "s.json").write_text('{"properties": {"id": {"$ref": "id.json"}}}')
    (directory / "id.json").write_text('{"type": "integer"}')
    (directory / "s.sql").write_text("CREATE TABLE t (a int);")
    (directory / "user_checks.py").write_text("def is_short(text):\n    return len(text) < 10, 'long'\n")
    checks = [
        {"json": "s.json"},
        lambda answer: "a" in answer,
        {"sql": "s.sql"},
        {"python": "user_checks.py:is_short"},
    ]
    checks += ["urls", "month", {"regex": r"\d"}, "equals", {"max_words": 3}]
    config = Config(
        checks=checks, similarity=["bleu", "rouge"], triggers={"hedge": ["select"]}, directory=directory
    )
    local, remote = CheckSuite(config), CheckSuite(config)
    shutil.rmtree(directory)
    batches = [
        make_batch(*ANSWERS[n % 8 :], question="2024-06-01", reference="In June, maybe.") for n in range(20)
    ]

    def to_comparable(scores):
        return [(batch, asdict(batch_scores)) for batch, batch_scores in scores]

    expected = to_comparable(local.score_batches(batches))
    np.testing.assert_equal(to_comparable(remote.score_batches(batches, executor)), expected)
    assert expected[0][1]["checks"]["json"][:2].tolist() == [1, 0]
    assert remote.methods == local.methods != {}


def test_scores_survive_a_worker_crash():
    Path("user_checks.py").write_text(
        "import os, pathlib\n"
        "def crash_once(answer):\n"
        "    if answer == '7' and not (marker := pathlib.Path(__file__).with_name('crashed')).exists():\n"
        "        marker.touch()\n"
        "        os._exit(9)\n"
        "    return int(answer) % 2 == 0\n"
    )
    suite = CheckSuite(Config(checks=[{"python": "user_checks.py:crash_once"}]))
    with start_dask_cluster() as executor:
        results = list(suite.score_batches([make_batch(str(n)) for n in range(30)], executor))
    assert Path("crashed").exists()
    assert [scores.checks["python"][0] for _, scores in results] == [1, 0] * 15


def test_batch_prefetch_is_bounded():
    batch_counter = itertools.count()
    with ThreadPoolExecutor(2) as pool:
        stream = CheckSuite(Config()).score_batches((make_batch("a") for _ in batch_counter), pool)
        assert len(list(itertools.islice(stream, 5))) == 5
    assert next(batch_counter) <= 25


def test_simple_checks_use_no_network_or_heavy_library():
    script = """
import sys
socket_events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and socket_events.append(event))
from tareweight.checks.suite import Answer, CheckSuite, Config
suite = CheckSuite(Config(checks=["json", {"regex": "id"}, {"max_words": 9}]))
list(suite.score_batches([[Answer(id="1", answer="{}")]]))
heavy_modules = {"aiohttp", "sqlglot", "sacrebleu", "jsonschema_rs", "regex", "fastembed", "rapidfuzz"}
print(socket_events, heavy_modules & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] set()"
