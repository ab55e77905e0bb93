"""CPU time and peak memory of reading large files, and of rejecting files that exceed a limit.

python benchmarks/reading.py {speed,limits}

Each file is read in a separate process with a limited address space.
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

ADDRESS_SPACE_LIMIT = 2 << 30
MB = 1 << 20
READ_SCRIPT = f"""
import gc, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, ({ADDRESS_SPACE_LIMIT}, {ADDRESS_SPACE_LIMIT}))
gc.set_threshold(200_000, 20, 100)  # as the command line does
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.inputs.reader import read_dataset
config, started = Config(), time.process_time()
try:
    outcome = sum(map(len, read_dataset(sys.argv[1], config).iter_batches()))
except InputError as error:
    outcome = str(error).removeprefix(sys.argv[1]).lstrip(",: ")
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - started, int(peak) >> 10, outcome)
"""


class Measurement(NamedTuple):
    cpu_seconds: float
    peak_megabytes: int
    outcome: str  # the item count or the error message


def measure_read(path: Path) -> Measurement:
    """Read `path` in a child process."""
    command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-c", READ_SCRIPT, str(path)]
    seconds, peak_megabytes, outcome = subprocess.check_output(command, text=True).split(maxsplit=2)
    return Measurement(float(seconds), int(peak_megabytes), outcome.strip())


def make_short_row(index: int) -> dict[str, object]:
    return {
        "id": f"row-{index}",
        "question": f"Where is order {index}?",
        "answer": f"Order {index} left the warehouse today, and should be with you in {index % 7 + 1} days.",
    }


def make_full_row(index: int) -> dict[str, object]:
    return make_short_row(index) | {
        "model": "some-model",
        "verdict": "pass" if index % 5 else "fail",
        "cost": round(0.001 + index % 997 / 1e6, 6),
        "latency": round(0.3 + index % 1009 / 1e3, 3),
        "timestamp": f"2026-11-{index % 28 + 1:02}T{index % 24:02}:{index % 59:02}:{index % 53:02}Z",
        "topic": "orders",
    }


def write_rows(path: Path, make_row: Callable[[int], dict[str, object]], row_count: int) -> None:
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(make_row(index)) + "\n" for index in range(row_count))
        else:
            csv.writer(file).writerows(
                chain([make_row(0)], (make_row(index).values() for index in range(row_count)))
            )


def benchmark_speed(directory: Path) -> None:
    print("format  columns       rows   CPU s  µs a row  peak MB")
    for suffix in ("jsonl", "csv"):
        for make_row in (make_short_row, make_full_row):
            for row_count in (200_000, 2_000_000):
                write_rows(path := directory / f"rows.{suffix}", make_row, row_count)
                seconds, peak_megabytes, outcome = measure_read(path)
                assert outcome == str(row_count), outcome
                microseconds_per_row, columns = seconds / row_count * 1e6, len(make_row(0))
                print(
                    f"{suffix:6} {columns:8} {row_count:10,} {seconds:7.2f} "
                    f"{microseconds_per_row:9.1f} {peak_megabytes:8}",
                    flush=True,
                )


def generate_ods(rows: int, columns: int, cell_text: str) -> Iterator[bytes]:
    yield (
        f'<office:document-content><table:table><table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
        f"<text:p>{cell_text}</text:p></table:table-cell></table:table-row></table:table></office:document-content>"
    ).encode()


def generate_oversized_files() -> dict[str, Iterable[bytes]]:
    def generate_text(megabytes: int) -> Iterator[bytes]:
        return repeat(b"x" * MB, megabytes)

    row = json.dumps(make_short_row(0)).encode() + b",\n"
    return {
        "long field.csv": chain([b'id,answer\n1,"'], repeat(b"x" * MB + b"\n", 300)),
        "long field.jsonl": chain([b'{"answer": "'], generate_text(100), [b'"}\n']),
        "long line.csv": chain([b"id,answer\n1,"], generate_text(300)),
        "long line.jsonl": chain([b'{"answer": "'], generate_text(300)),
        "deep.jsonl": [b'{"answer": ', b"[" * 10 * MB, b"]" * 10 * MB, b"}\n"],
        "wide.csv": [b"answer", b",c" * 10 * MB, b"\nx"],
        "wide.jsonl": chain([b'{"answer": "x"'], (b',"%d":0' % index for index in range(MB)), [b"}\n"]),
        "large.json": chain([b"["], repeat(row * (MB // len(row) + 1), 1100)),
        "high ratio.csv.gz": repeat(gzip.compress(b"answer\n" * MB), 1000),
        "high ratio.ods": generate_text(300),
        "many cells.ods": generate_ods(1_000_000, 16_000, "x"),
        "much text.ods": generate_ods(1_000_000, 1, "x" * 5000),
    }


def benchmark_limits(directory: Path) -> None:
    print("file               CPU s  peak MB  error")
    for name, chunks in generate_oversized_files().items():
        path = directory / name
        if path.suffix == ".ods":
            with (
                zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
                archive.open("content.xml", "w") as member,
            ):
                member.writelines(chunks)
        else:
            with path.open("wb") as file:
                file.writelines(chunks)
        seconds, peak_megabytes, error_message = measure_read(path)
        path.unlink()
        assert "limit" in error_message, error_message
        print(f"{name:17} {seconds:6.2f} {peak_megabytes:8}  {error_message[:70]}", flush=True)


def main() -> None:
    benchmarks = {"speed": benchmark_speed, "limits": benchmark_limits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    with tempfile.TemporaryDirectory() as directory:
        benchmarks[parser.parse_args().benchmark](Path(directory))


if __name__ == "__main__":
    main()
