"""CPU seconds and peak memory of every command, as a whole process: python -m benchmarks.timings

The judge is a function that returns immediately, so this measures tareweight's overhead. The commands run
in sequence on an empty store, and then again on the populated store.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

SYSTEM_COUNT = 5
SENTENCE_COUNTS = {"short": 1, "long": 12}
WORDS = "the order was sent from our warehouse and it does not need a signature when your parcel arrives"
JUDGE_SOURCE = """
def grade(question, *answers):
    correct = [f"{question.split()[-1]} is on time" in answer for answer in answers]
    if len(correct) == 1:
        return correct[0]
    if correct[0] == correct[1]:
        return "tie"
    return "1" if correct[0] else "2"
"""
CONFIG = {
    "checks": ["json", {"contains": "order"}, {"regex": r"\d+"}],
    "judge": {"python": "judge.py:grade", "version": 1},
}
# Each job's arguments on the command line and in Python.
JOBS = {
    "run, checks": ("run rows.jsonl --no-judge", "run('rows.jsonl', judge=False)"),
    "run, judged": ("run rows.jsonl", "run('rows.jsonl')"),
    "audit": ("audit rows.jsonl", "audit('rows.jsonl')"),
    "calibrate": ("calibrate rows.jsonl", "calibrate('rows.jsonl')"),
    "compare": ("compare old.jsonl new.jsonl", "compare('old.jsonl', 'new.jsonl')"),
    "rank": ("rank rows.jsonl --top 2", "rank('rows.jsonl', top=2)"),
    "review": ("review -o queue.csv", "review_queue(output='queue.csv')"),
    "report": ("report", "report(output='report.html')"),
    "export": ("export -o all.csv", "export('all.csv')"),
}
TEST_SOURCE = (
    "def test_release(tare):\n    tare.gate('rows.jsonl', judge=False, gate={'min_success_rate': 0.9})\n"
)


def generate_lines(row_count: int, sentence_count: int, systems: list[int]) -> Iterator[str]:
    """Yield a line for each question and system. Accuracy rises with the system index; 1% is labelled."""
    rng = random.Random(0)
    filler = [" ".join(rng.choices(WORDS.split(), k=12)).capitalize() + "." for _ in range(1000)]
    for question_index, system in product(range(row_count // len(systems)), systems):
        is_correct = rng.random() < 0.3 + 0.15 * system
        padding = " ".join(rng.choices(filler, k=sentence_count))
        text = f"{question_index} is {'on time' if is_correct else 'late'}. {padding}"
        row = {
            "id": question_index,
            "system": f"system-{system}",
            "question": f"Tell me about order {question_index}",
            "answer": json.dumps({"order": text}),
            "cost": 0.002,
            "latency": round(rng.random() + 0.5, 3),
            "timestamp": f"2026-{question_index % 3 + 9:02}-{question_index % 28 + 1:02}",
        }
        yield json.dumps(row | ({"human": is_correct} if question_index % 100 == 0 else {})) + "\n"


def write_project(directory: Path, row_count: int, sentence_count: int) -> None:
    files = {
        "rows": (row_count, list(range(SYSTEM_COUNT))),
        "old": (row_count // 2, [0]),
        "new": (row_count // 2, [2]),
    }
    for name, (file_row_count, systems) in files.items():
        with (directory / f"{name}.jsonl").open("w") as file:
            file.writelines(generate_lines(file_row_count, sentence_count, systems))
    for name, text in (
        ("judge.py", JUDGE_SOURCE),
        ("tare.yaml", json.dumps(CONFIG)),
        ("test_gate.py", TEST_SOURCE),
    ):
        (directory / name).write_text(text)


def measure_process(directory: Path, *arguments: str) -> str:
    (directory / "queue.csv").unlink(missing_ok=True)
    process = subprocess.Popen([sys.executable, *arguments], cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    expected_exit_codes = (0, 1, 4) if "tareweight" in arguments else (0,)
    assert os.waitstatus_to_exitcode(status) in expected_exit_codes, arguments
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--answers", choices=SENTENCE_COUNTS, nargs="+", default=list(SENTENCE_COUNTS))
    options = parser.parse_args()
    for row_count, length in product(options.sizes, options.answers):
        with tempfile.TemporaryDirectory() as name:
            write_project(directory := Path(name), row_count, SENTENCE_COUNTS[length])
            first_timings = {
                job: measure_process(directory, "-m", "tareweight", *command_line.split())
                for job, (command_line, _) in JOBS.items()
            }
            title = f"{row_count:,} rows, {length} answers"
            print(f"\n| {title} | command, first | command, again | Python, again |")
            print("|---|---|---|---|")
            for job, (command_line, api_call) in JOBS.items():
                repeat_timing = measure_process(directory, "-m", "tareweight", *command_line.split())
                api_timing = measure_process(directory, "-c", f"import tareweight; tareweight.{api_call}")
                print(f"| {job} | {first_timings[job]} | {repeat_timing} | {api_timing} |", flush=True)
            print(
                f"| pytest, checks | | | {measure_process(directory, '-m', 'pytest', 'test_gate.py')} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
