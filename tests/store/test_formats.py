"""What each released format wrote opens whole. `scripts/freeze_formats.py` writes the fixtures."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, func, inspect, make_url, select, update

import tareweight as tw
from tareweight.core.responses import ModelResponse
from tareweight.providers.http_provider import HttpProvider
from tareweight.store.database import Database
from tareweight.store.lockfile import read_lockfile
from tareweight.store.migrations import upgrade
from tareweight.store.schema import metadata
from tests.support.exporting import export_rows
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows, make_reply_function

FORMATS = Path(__file__).with_name("formats")
NEXT_FORMAT = upgrade.get_current_format() + 1
NEXT_REVISION = f"""
import sqlalchemy
from alembic import op

revision, down_revision = "{NEXT_FORMAT}", "{NEXT_FORMAT - 1}"

def upgrade():
    op.add_column("items", sqlalchemy.Column("added", sqlalchemy.Text))
"""


@pytest.fixture
def sent_requests(monkeypatch):
    """Answer the fixtures' judge in process: cache keys cover its URL, whose port cannot be bound again."""
    requests = []

    async def complete_prompt(_provider, request, prompt):
        requests.append(request)
        return ModelResponse(make_reply_function()(prompt), "judge-2026-01-01")

    monkeypatch.setattr(HttpProvider, "complete_prompt", complete_prompt)
    return requests


def fair_rubric(question, answer):
    """The fixture's signature holds this function's name."""
    return judge_answer_fairly(question, answer)


def create_raw_engine(store):
    """Connect without migrating."""
    if isinstance(store, Path):
        return create_engine(f"sqlite:///{store}")
    return create_engine(make_url(store).set(drivername="postgresql+psycopg"))


def restore_dump(store, sql):
    engine = create_raw_engine(store)
    with closing(engine.raw_connection()) as connection:
        driver = connection.driver_connection
        (driver.executescript if isinstance(driver, sqlite3.Connection) else driver.execute)(sql)
        driver.commit()
    engine.dispose()


def count_rows(store):
    engine, reflected = create_raw_engine(store), MetaData()
    with engine.connect() as connection:
        reflected.reflect(connection)
        counts = {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in reflected.tables.items()
        }
    engine.dispose()
    return counts


def list_item_columns(store):
    with closing(Database(store)) as database, database.transaction() as connection:
        return {column["name"] for column in inspect(connection).get_columns("items")}


def assert_contains(actual, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_contains(actual[name], value)
    elif isinstance(expected, list):
        for actual_element, expected_element in zip(actual, expected, strict=True):
            assert_contains(actual_element, expected_element)
    else:
        assert actual == pytest.approx(expected)


@pytest.fixture(params=sorted(path.name for path in FORMATS.iterdir()))
def frozen(request, store):
    """Restore a release's store, lockfile and baseline, and return what that release read from them."""
    backend = "sqlite" if isinstance(store, Path) else "postgres"
    shutil.copytree(FORMATS / request.param / backend, ".", dirs_exist_ok=True)
    restore_dump(store, gzip.decompress(Path("store.sql.gz").read_bytes()).decode())
    return json.loads(gzip.decompress(Path("expected.json.gz").read_bytes()))


@pytest.fixture
def function_judge_settings():
    shutil.copytree(FORMATS / "1/function_judge", ".", dirs_exist_ok=True)
    store = Path("store.db").resolve()
    restore_dump(store, Path("store.sql").read_text(encoding="utf-8"))
    return {"judge": tw.Judge(fair_rubric, version="1"), "store": store}


@pytest.fixture
def add_revision(monkeypatch, tmp_path):
    def write_revision(source):
        directory = shutil.copytree(upgrade.SCRIPT_DIRECTORY, tmp_path / "migrations")
        (directory / f"versions/{NEXT_FORMAT}_next.py").write_text(source)
        monkeypatch.setattr(upgrade, "SCRIPT_DIRECTORY", directory)

    return write_revision


def test_migration_keeps_every_row_and_yields_the_current_schema(store, frozen):
    counts_before = count_rows(store)
    with closing(Database(store)) as database, database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": upgrade.store_format.name})
        assert compare_metadata(context, metadata) == []
        for name, table in metadata.tables.items():
            primary_key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert primary_key == table.primary_key.columns.keys()
            assert [
                column["name"] for column in inspect(connection).get_columns(name)
            ] == table.columns.keys()
    assert counts_before.items() <= count_rows(store).items()


def test_migrated_store_exports_the_same_labels_notes_and_verdicts(store, frozen):
    assert sum("東京" in (row["human_note"] or "") for row in frozen["answers"]) == 4
    assert export_rows(store=store) == frozen["answers"]
    assert export_rows(store=store, run=frozen["run"]) == frozen["run_answers"]
    assert export_rows(store=store, pairs=True) == frozen["pairs"]


def test_migrated_store_gives_the_same_report(store, frozen):
    report = tw.report(store=store, **frozen["settings"]).to_dict()
    assert report["replaced_by"] == {}
    names = ("items", "weeks", "judge_changes", "drift", "audit", "calibration", "latest_run")
    assert set(frozen["report"]["warnings"]) <= set(report["warnings"])
    assert_contains(report, {name: frozen["report"][name] for name in names})


@pytest.mark.parametrize("baseline", ["baseline.json", "last"])
def test_frozen_lock_gates_without_repeating_a_cached_call(store, frozen, sent_requests, baseline):
    counts_before = count_rows(store)
    gate = frozen["gate"] | {"max_drop": 0.2}
    result = tw.run(frozen["rows"], store=store, gate=gate, baseline=baseline, **frozen["settings"])
    assert (result.verdict, result.trusted, result.judged, result.baseline.regressed) == (
        "pass",
        True,
        40,
        False,
    )
    assert all(request.bypass_cache for request in sent_requests)  # canaries are never read from the cache
    assert count_rows(store)["items"] == counts_before["items"]
    assert tw.report(store=store).items == frozen["report"]["items"]
    assert export_rows(store=store, run=frozen["run"]) == frozen["run_answers"]


def test_function_judge_finds_its_rows_and_labels(function_judge_settings):
    settings = function_judge_settings
    # Format 1 did not key a function's responses on its source, so they are computed once more.
    calibration = tw.calibrate(**settings)
    assert (calibration.labels, calibration.calls) == (8, 8)
    assert tw.calibrate(**settings).calls <= 1
    item_count = count_rows(settings["store"])["items"]
    result = tw.run(
        make_answer_rows(8), checks=[{"contains": "grade 8"}], baseline="baseline.json", **settings
    )
    assert not result.baseline.regressed
    assert count_rows(settings["store"])["items"] == item_count
    assert sum(week.items for week in tw.report(**settings).weeks) == 8


def test_lockfile_keeps_its_signatures(function_judge_settings):
    signatures = [entry.signature.id for entry in read_lockfile(Path())]
    tw.calibrate(make_answer_rows(8), **function_judge_settings)
    assert len(signatures) == 2
    assert sorted(entry.signature.id for entry in read_lockfile(Path())) == sorted(signatures)


def test_older_store_is_migrated_on_open(store, add_revision):
    tw.run(make_answer_rows(8), checks=["json"], store=store)
    add_revision(NEXT_REVISION)
    assert "added" in list_item_columns(store)
    assert len(export_rows(store=store)) == 8


def test_failed_migration_changes_nothing(store, frozen, add_revision):
    counts_before = count_rows(store)
    add_revision(NEXT_REVISION + "    op.execute('SELECT * FROM missing')\n")
    with pytest.raises(tw.StoreError, match="missing"):
        Database(store)
    assert count_rows(store) == counts_before


def test_newer_store_or_lockfile_is_rejected(store):
    with closing(Database(store)) as database, database.transaction() as connection:
        connection.execute(update(upgrade.store_format).values(version_num="99"))
    with pytest.raises(tw.StoreError, match="format 99, from a newer"):
        tw.report(store=store)
    Path("tare.lock").write_text("format: 99\n")
    with pytest.raises(tw.InputError, match="format 99"):
        read_lockfile(Path())
