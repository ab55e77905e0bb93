"""A real Dask scheduler with two worker processes, started with the commands in the docs."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

import tareweight as tw
from tests.support.synthetic_data import make_answer, make_answer_rows

# If the file "kill" exists, the first worker to reach row 7000 deletes it and kills itself.
CHECK_SOURCE = """
import os, pathlib, signal

def is_even(row):
    directory = pathlib.Path({directory!r})
    if row["id"] == "a7000" and (directory / "kill").exists():
        (directory / "kill").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return int(row["id"][1:]) % 2 == 0, "odd"
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    scheduler_file = directory / "scheduler.json"
    with ExitStack() as stack:

        def start_dask(*arguments):
            options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", scheduler_file]
            process = stack.enter_context(subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start_dask("scheduler", "--port", "0")
        workers = [start_dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        while scheduler.poll() is None and not (
            scheduler_file.exists() and scheduler_file.read_text().endswith("}")
        ):
            time.sleep(0.1)
        address = json.loads(scheduler_file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_cluster_matches_local_result_after_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    Path("rules.py").write_text(CHECK_SOURCE.format(directory=str(tmp_path)))
    rows = [row | {"reference": make_answer(0, 8)} for row in make_answer_rows(12_000)]

    def run_checks(**options):
        checks = ["json", {"python": "rules.py:is_even"}]
        result = tw.run(rows, checks=checks, similarity=["rouge"], store=False, **options)
        return result.to_dict() | {"run": None}

    local_result = run_checks()
    assert local_result["checks"]["python"]["value"] == 0.5
    assert run_checks(cluster=address) == local_result
    Path("kill").touch()
    assert run_checks(cluster=address) == local_result
    assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]


def test_invalid_scheduler_address_raises_input_error():
    with pytest.raises(tw.InputError, match="No Dask scheduler"):
        tw.run(make_answer_rows(3), checks=["json"], cluster="nonsense://here")
