"""The report's time and size: python -m benchmarks.report [--items 1000000] [--directory DIR]

The store holds twelve weeks with two checks, ROUGE, cost and latency, verdicts on a fifth, 105 labels a week
and a change of judge. --directory keeps the store for later runs.
"""

import argparse
import resource
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tareweight as tw
from tests.support.weekly_history import label_run, make_week_rows

WEEKS = 12
REPEATS = 5


def populate_store(item_count: int) -> None:
    rows_per_week = -(-item_count // WEEKS)
    for week in range(WEEKS):
        rows = make_week_rows(week, rows_per_week, judged=0.2, judge=f"judge-{1 + (week > 3)}")
        run = tw.run(rows, checks=["json", {"max_words": 50}], similarity=["rouge"])
        label_run(run.run, lambda _: 105 / rows_per_week, seed=week)


def time_command(*arguments: str) -> tuple[float, float]:
    """Return the wall-clock and CPU seconds of a command, including its startup."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "tareweight", *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--export", nargs="*", default=[], metavar="FORMAT", help="Time these exports too.")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory, chdir(options.directory or temporary_directory):
        if not Path(".tare").exists():
            populate_store(options.items)
        wall_seconds, cpu_seconds = map(
            median, zip(*(time_command("report") for _ in range(REPEATS)), strict=True)
        )
        byte_count = Path("tare-report.html").stat().st_size
        print(
            f"report of {tw.report().items:,} items: {wall_seconds:.2f} s, "
            f"{cpu_seconds:.2f} s of CPU, {byte_count / 1e3:,.0f} kB"
        )
        for suffix in options.export:
            wall_seconds, cpu_seconds = time_command("export", "-o", f"{temporary_directory}/export.{suffix}")
            print(f"export as {suffix}: {wall_seconds:.1f} s, {cpu_seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()
