from contextlib import closing
from pathlib import Path

import pytest

import tareweight as tw
from tareweight.store.database import Database


def test_scan_restores_the_large_page_cache(tmp_path):
    def get_cache_kib(open_transaction):
        with open_transaction() as connection:
            return -connection.exec_driver_sql("PRAGMA cache_size").scalar()

    with closing(Database(tmp_path / "store.db")) as database:
        sizes = list(map(get_cache_kib, (database.transaction, database.scan, database.transaction)))
    assert sizes == [131_072, 2000, 131_072]


@pytest.mark.parametrize(("mode", "expected"), [(0o644, 0o600), (0o666, 0o660)])
def test_existing_store_is_closed_to_other_accounts(mode, expected):
    tw.run([{"answer": "a"}])
    path = Path(".tare/tare.db")
    path.chmod(mode)
    tw.run([{"answer": "b"}])
    assert path.stat().st_mode & 0o777 == expected
