import resource
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

import tareweight as tw
from tareweight.store.database import Database
from tareweight.store.schema import metadata
from tests.support.cli import TARE, run_tare, run_tare_json, write_config, write_rows
from tests.support.exporting import export_rows
from tests.support.server import JudgeServer
from tests.support.synthetic_data import (
    judge_answer_fairly,
    judge_pair_fairly,
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
    make_reply_function,
)

SPECIAL_TEXT = "NUL \0, 東京, 100% and '; DROP TABLE items; --"


def read_tables(store):
    with closing(Database(store)) as database, database.transaction() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def read_current_outputs(store):
    return [row for row in read_tables(store)["outputs"] if row.is_current]


def fill_store(store):
    judge = tw.Judge(judge_answer_fairly, version="1")
    tw.run(make_answer_rows(30), judge=judge, checks=["json"], store=store)
    tw.calibrate(judge=judge, store=store)
    tw.audit(make_pair_rows(10), judge=tw.Judge(judge_pair_fairly, version="1"), store=store)


def test_special_characters_round_trip(store):
    rows = [
        {
            "id": SPECIAL_TEXT,
            "system": SPECIAL_TEXT,
            "rater": SPECIAL_TEXT,
            "answer": SPECIAL_TEXT,
            "human": "pass",
        }
    ]
    tw.run(rows, checks=["json"], store=store)
    result = tw.calibrate(judge=lambda question, answer: answer != SPECIAL_TEXT, store=store)
    assert [(example.id, example.texts["answer"]) for example in result.disagreements] == [
        (SPECIAL_TEXT, SPECIAL_TEXT)
    ]


def test_rerun_appends_outputs_and_duplicates_no_item_or_label(store):
    rows = [{"answer": "alike"}] * 3 + make_answer_rows(5)
    sizes = []
    for _ in range(2):
        tw.run(rows, checks=["json"], store=store)
        sizes.append({name: len(rows) for name, rows in read_tables(store).items()})
    assert (sizes[0]["items"], sizes[0]["outputs"], sizes[0]["labels"]) == (6, 8, 5)
    assert sizes[1] == sizes[0] | {"results": 2, "runs": 2, "outputs": 16}
    assert len(read_current_outputs(store)) == 8


def test_key_migration_keeps_rows_labels_and_earlier_runs(store):
    rows = [row | {"policy": "30 days", "tone": "warm"} for row in make_answer_rows(5)]
    rows += [{"id": f"alike {n}", "answer": "alike", "policy": f"{n} days", "tone": "warm"} for n in range(3)]
    first_run = tw.run(rows, checks=["json"], store=store).run
    first_export = export_rows(store=store, run=first_run)
    first_outputs = sorted((row.id, row.timestamp) for row in read_current_outputs(store))
    unlabelled = [row | {"human": None} for row in rows]
    for rubric in ("{policy}", "{policy} {tone}", "No column."):
        tw.run(unlabelled, checks=["json"], rubric=rubric, store=store)
        tables = read_tables(store)
        assert sorted((row.id, row.timestamp) for row in read_current_outputs(store)) == first_outputs
        assert export_rows(store=store, run=first_run) == first_export
        assert len(tables["labels"]) == 5
        assert {label.key for label in tables["labels"]} <= {row.key for row in tables["outputs"]}


def test_rubric_column_distinguishes_rows(store):
    for policy in ("30 days", "60 days"):
        tw.run([{"answer": "Yes.", "policy": policy}], checks=["json"], rubric="{policy}", store=store)
    assert len(read_current_outputs(store)) == 2


def test_run_without_judge_keeps_current_judgements(store):
    tw.run(make_answer_rows(10), judge=judge_answer_fairly, store=store)
    tw.run(make_answer_rows(10), checks=["json"], store=store)
    assert sorted(row["verdict"] for row in export_rows(store=store)) == ["fail"] * 3 + ["pass"] * 7


def test_name_scopes_labels_and_last_run(store):
    tw.run(make_answer_rows(10), checks=["json"], store=store, name="one")
    with pytest.raises(tw.InputError, match="no run of 'two'"):
        tw.run(make_answer_rows(10), checks=["json"], store=store, name="two", baseline="last")
    with pytest.raises(tw.InputError, match="none is stored"):
        tw.calibrate(judge=judge_answer_fairly, store=store, name="two")


def test_concurrent_runs_on_a_new_store_lose_nothing(store):
    rows = make_answer_rows(2500)
    files = [write_rows(f"{n}.jsonl", rows[n * 500 : n * 500 + 1000]) for n in range(4)]
    with JudgeServer(make_reply_function()) as server:
        write_config(store=str(store), sample=1, judge=make_judge_config(server, relevance=False))
        with ThreadPoolExecutor(4) as pool:
            processes = list(pool.map(lambda file: run_tare("run", file), files))
    assert [(process.returncode, process.stderr) for process in processes] == [(0, "")] * 4
    counts = {name: len(rows) for name, rows in read_tables(store).items()}
    assert [counts[name] for name in ("items", "labels", "replies", "outputs", "results")] == [2500] * 3 + [
        4000,
        4,
    ]
    assert len(read_current_outputs(store)) == 2500


def test_concurrent_opens_create_the_schema_once(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Database(store).close(), range(8)))
    assert not any(read_tables(store).values())


def test_copy_store_is_complete_and_idempotent(store):
    fill_store(True)
    write_config(store=str(store))
    for _ in range(2):
        assert run_tare_json("copy-store")["rows"]["labels"] == 40
    assert read_tables(store) == read_tables(Path(".tare/tare.db"))
    assert (
        tw.run(
            make_answer_rows(30),
            judge=tw.Judge(judge_answer_fairly, version="1"),
            baseline="last",
        ).calls
        == 5
    )


def test_copy_store_rejects_the_same_file():
    tw.run(make_answer_rows(3))
    process = run_tare("copy-store")
    assert (process.returncode, "Set `store`" in process.stderr) == (2, True)


def test_default_store_is_ignored_by_git_and_private():
    tw.run(make_answer_rows(3))
    assert Path(".tare/.gitignore").read_text() == "*\n"
    assert Path(".tare/tare.db").stat().st_mode & 0o077 == 0


def test_lock_timeout_raises_store_error(monkeypatch):
    monkeypatch.setattr("tareweight.store.database.LOCK_TIMEOUT_SECONDS", 0.05)
    tw.run(make_answer_rows(3))
    with closing(sqlite3.connect(".tare/tare.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(tw.StoreError, match=r"tare\.db: database is locked"):
            tw.run(make_answer_rows(5))


def test_full_disk_raises_store_error_and_keeps_committed_rows():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    tw.run(make_answer_rows(3))
    command = [*TARE, "run", write_rows("large.jsonl", make_answer_rows(5000, labelled=False))]
    process = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert (process.returncode, process.stderr.startswith("Error: Cannot use the store")) == (3, True)
    assert len(read_tables(Path(".tare/tare.db"))["labels"]) == 3


def test_non_database_file_is_not_modified():
    Path("notes.db").write_text("Not a database. " * 100)
    with pytest.raises(tw.StoreError, match="not a database"):
        tw.run(make_answer_rows(3), store="notes.db")
    assert Path("notes.db").read_text() == "Not a database. " * 100


def test_error_omits_the_password(tmp_path):
    address = f"postgresql://tare:secret-word@/db?host={tmp_path}&password=secret-word"
    with pytest.raises(tw.StoreError) as error:
        tw.run(make_answer_rows(3), store=address)
    assert "secret-word" not in str(error.value)


def test_unsupported_database_url_is_rejected():
    with pytest.raises(tw.InputError, match="postgresql://"):
        tw.run(make_answer_rows(3), store="mysql://host/db")
