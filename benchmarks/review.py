"""The latency of review with a million stored items, and the bias of estimates from its labels.

python -m benchmarks.review speed [ITEMS [WEEKS]]
python -m benchmarks.review bias [TRIALS]
"""

import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from datetime import timedelta
from statistics import fmean, median, stdev

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.workflows.review.queue_kinds import QUEUE_KINDS
from tareweight.workflows.review.workflow import start_review
from tests.support import reviewing
from tests.support.review_simulation import TrialErrors, simulate_review_week

# Resolves to the milliseconds from a key press to the frame that displays the next item.
KEY_LATENCY_SCRIPT = """(key) => new Promise((resolve) => {
    const start = performance.now();
    new MutationObserver(() => requestAnimationFrame(() => resolve(performance.now() - start)))
        .observe(document.getElementById("content"), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


@contextmanager
def print_duration(title):
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    yield
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print(f"{title:34} {wall_seconds:6.2f} s, {cpu_seconds:.2f} s of CPU")


def print_latencies(title, seconds):
    print(f"{title:34} {median(seconds) * 1000:6.1f} ms at the median, {max(seconds) * 1000:.1f} ms at most")


def generate_rows(item_count, week_count):
    for index in range(item_count):
        verdict = "pass" if index % 35 else "fail"
        yield {
            "id": index,
            "question": f"Can I return order {index}?",
            "answer": "Yes, within 30 days of delivery. " * (12 if index % 10 == 0 else 4),
            "verdict": None if index % 5 else verdict,
            "timestamp": str(reviewing.MONDAY + timedelta(7 * week_count * index // item_count)),
        }


def measure_grade_latency(port, mode):
    client, seconds = reviewing.ReviewClient(port, mode=mode).apply_action("open"), []
    cpu_start = time.process_time()
    while client.ticket:
        start = time.perf_counter()
        client.apply_action("grade", choice="pass" if len(seconds) % 4 else "fail")
        seconds.append(time.perf_counter() - start)
        if mode == "weekly":  # a dispute shows its results before the next item
            client.apply_action("open")
    print_latencies(f"{mode}: grade to next item", seconds)
    print(f"{'':34} {(time.process_time() - cpu_start) / len(seconds) * 1000:6.1f} ms of CPU on average")


def measure_key_latency(url):
    with reviewing.launch_browser() as browser:
        page = browser.new_page()
        page.goto(url)
        reviewing.wait_until_idle(page)
        for key in ("ArrowRight", "p"):
            seconds = [page.evaluate(KEY_LATENCY_SCRIPT, key) / 1000 for _ in range(7)]
            print_latencies(f"daily: {key} to next item", seconds)


def measure_speed(item_count=1_000_000, week_count=12):
    with print_duration(f"store {item_count:,} in {week_count} weeks"):
        tw.run(generate_rows(item_count, week_count), checks=[{"max_words": 50}])
    for mode in QUEUE_KINDS:
        with open_context() as context, print_duration(f"{mode}: draw the queue"):
            start_review(context, mode=mode, size=20 if mode == "daily" else None)
    with reviewing.serve_review() as port:
        if reviewing.find_chromium():
            measure_key_latency(f"http://127.0.0.1:{port}/")
        for mode in QUEUE_KINDS:
            measure_grade_latency(port, mode)


def measure_bias(trial_count=500):
    for mode in ("daily", "calibration"):
        trials = [simulate_review_week(seed, mode) for seed in range(trial_count)]
        for name, errors in zip(TrialErrors._fields, zip(*trials, strict=True), strict=True):
            margin = 1.96 * stdev(errors) / trial_count**0.5
            print(f"{mode:12} {name.replace('_', ' '):16} bias {fmean(errors):+.2%} ± {margin:.2%}")


if __name__ == "__main__":
    command, *numbers = sys.argv[1:] or ["speed"]
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        {"speed": measure_speed, "bias": measure_bias}[command](*map(int, numbers))
