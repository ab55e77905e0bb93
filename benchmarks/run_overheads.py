"""The CPU time that criteria and slices add to `tare run`: python -m benchmarks.run_overheads"""

import resource
import shutil
import tempfile
from contextlib import chdir

from tests.support.cli import run_tare, write_config, write_rows
from tests.support.server import JudgeServer
from tests.support.synthetic_data import make_answer_rows, make_judge_config, make_reply_function

REPEAT_COUNT = 3


def measure_cpu_seconds(*arguments):
    shutil.rmtree(".tare", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert run_tare("run", "rows.jsonl", "--json", *arguments).returncode == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_ratio(title, base_arguments, arguments):
    timings = [
        (measure_cpu_seconds(*base_arguments), measure_cpu_seconds(*arguments)) for _ in range(REPEAT_COUNT)
    ]
    base_seconds, seconds = map(min, zip(*timings, strict=True))
    print(f"{title}: {seconds:.2f} s against {base_seconds:.2f} s, {seconds / base_seconds:.2f} times")


def report_criteria():
    write_rows("rows.jsonl", make_answer_rows(2000, labelled=False))
    with JudgeServer(make_reply_function()) as server:
        criteria = {name: f"PASS only if it is {name}." for name in ("right", "kind", "short", "clear")}
        write_config(judge=make_judge_config(server), criteria=criteria, sample=1)
        report_ratio("2,000 judged rows, four criteria against one", ["--criterion", "right"], [])


def report_slices():
    rows = (
        {"question": f"Question {index}?", "answer": "{}" if index % 7 else "no", "topic": f"t{index % 50}"}
        for index in range(200_000)
    )
    write_rows("rows.jsonl", rows)
    write_config(checks=["json"])
    report_ratio("200,000 rows, 50 slices against none", [], ["--by", "topic"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        report_criteria()
        report_slices()
