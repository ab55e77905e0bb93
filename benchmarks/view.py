"""The latency of the pages of `tare view` with a million stored items.

python -m benchmarks.view [ITEMS]
"""

import sys
import tempfile
import time
from contextlib import chdir
from datetime import timedelta
from statistics import median

import tareweight as tw
from benchmarks.review import generate_rows, print_duration
from tests.support.reviewing import MONDAY
from tests.support.viewing import serve_view

WEEK_COUNT = 12
REPEAT_COUNT = 3


def store_items(item_count):
    rows = (
        row
        | {"system": f"v{index % 3}", "topic": f"t{index % 50}", "human": None if index % 1000 else "fail"}
        for index, row in enumerate(generate_rows(item_count, WEEK_COUNT))
    )
    with print_duration(f"store {item_count:,} items"):
        return tw.run(rows, checks=[{"max_words": 50}], by=["topic"]).run


def measure_pages(run_id, item_count):
    week = MONDAY + timedelta(weeks=WEEK_COUNT // 2)
    paths = [
        "runs",
        f"run?id={run_id}",
        "items",
        f"items?week={week}",
        f"items?week={week}&verdict=fail",
        "items?system=v1",
        "items?slice=topic%3Dt7",
        "items?check=max_words",
        "items?outcome=failure",
        "items?verdict=fail",
        "items?verdict=pass",
        f"items?run={run_id}&verdict=fail",
        "items?label=fail",
        "items?disagreement=human",
        "items?disagreement=checks",
        "items?trigger=refusal",  # no row matches, so every row is read
        "items?open=7",
        "items?q=delivery",
        f"items?q=order+{item_count // 3}",
        "items?q=zebra",
        "items?q=delivery&verdict=fail",
    ]
    with serve_view() as client:
        for path in paths:
            wall_times, cpu_times = [], []
            for _ in range(REPEAT_COUNT):
                wall_start, cpu_start = time.perf_counter(), time.process_time()
                response = client.send_request("GET", f"/{path}")
                if response.status == 303:
                    response = client.send_request("GET", f"/{response.getheader('Location')}")
                assert response.status == 200, response.text
                wall_times.append(time.perf_counter() - wall_start)
                cpu_times.append(time.process_time() - cpu_start)
            print(f"{path:50} {median(wall_times) * 1000:6.0f} ms, {median(cpu_times) * 1000:.0f} ms of CPU")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        measure_pages(store_items(count), count)
