"""Write the current format's test fixtures: python -m scripts.freeze_formats EMPTY_POSTGRES_URL

Run it when a format is released. For each database it saves a store, a lockfile and a baseline, and what this
release reads from them, in tests/store/formats/N.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

import tareweight as tw
from tareweight.store.migrations.upgrade import get_current_format
from tests.support.exporting import export_rows
from tests.support.server import JudgeServer
from tests.support.synthetic_data import (
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
    make_reply_function,
)

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "tests/store/formats" / str(get_current_format())


def fill_store(store: str, server: JudgeServer) -> dict:
    """Certify a judge, gate a release and review it. Return the inputs, the report and the exports."""
    judge = make_judge_config(server, rubric="PASS only if the answer is right.")
    settings = {"judge": judge, "checks": [{"max_words": 100}], "similarity": ["rouge"]}
    gate = {"min_success_rate": 0.6}
    assert tw.audit(make_answer_rows(60), store=store, **settings).verdict == "pass"
    assert tw.calibrate(make_answer_rows(60), store=store, **settings).verdict == "pass"
    rows = [
        row
        | {
            "timestamp": f"2026-03-{2 + index % 14:02}",
            "cost": 0.002,
            "topic": "NUL \0",
            "reference": "It is.",
        }
        for index, row in enumerate(make_answer_rows(40, good=0.9, seed=7, labelled=False))
    ]
    run = tw.run(rows, store=store, gate=gate, save_baseline="baseline.json", **settings)
    assert run.verdict == "pass"
    queue = tw.review_queue(store=store, **settings)
    graded = [row | {"grade": "pass", "note": f"Note {index}: 東京"} for index, row in enumerate(queue[:4])]
    tw.review_labels(graded, rater="first", store=store, **settings)
    tw.calibrate(make_pair_rows(6), store=store, **settings)
    return {
        "settings": settings,
        "gate": gate,
        "rows": rows,
        "run": run.run,
        "report": tw.report(store=store).to_dict(),
        "answers": export_rows(store=store),
        "run_answers": export_rows(store=store, run=run.run),
        "pairs": export_rows(store=store, pairs=True),
    }


def dump_store(store: str) -> str:
    if "://" not in store:
        with closing(sqlite3.connect(store)) as connection:
            return "\n".join(connection.iterdump())
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", store]
    lines = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.split("\n")
    return "\n".join(line for line in lines if not line.startswith(("--", "\\", "SET ")))


def freeze_store(store: str, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as directory, chdir(directory), JudgeServer(make_reply_function()) as server:
        texts = {"expected.json": json.dumps(fill_store(store, server)), "store.sql": dump_store(store)}
        for name, text in texts.items():
            (output_directory / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        for name in ("tare.lock", "baseline.json"):
            copy(name, output_directory)


if __name__ == "__main__":
    freeze_store("store.db", OUTPUT_DIRECTORY / "sqlite")
    freeze_store(sys.argv[1], OUTPUT_DIRECTORY / "postgres")
