"""Creating a new store, or migrating an old one. Alembic is slow to import, so only migration uses it."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from tareweight.core.errors import StoreError
from tareweight.store.schema import metadata
from tareweight.store.statements import acquire_write_lock

SCRIPT_DIRECTORY = Path(__file__).parent

# Alembic's version table, under a name that no other program uses.
store_format = Table("tare_format", MetaData(), Column("version_num", String(32), primary_key=True))


def get_current_format() -> int:
    """Revisions are numbered from 1, and each file name starts with its number."""
    return max(int(script.name.partition("_")[0]) for script in SCRIPT_DIRECTORY.glob("versions/[0-9]*.py"))


def upgrade_schema(connection: Connection, store_name: str) -> None:
    """Upgrade within the transaction of `connection`, so that a failure leaves the store unchanged."""
    current_format = get_current_format()
    if _read_format(connection) == current_format:
        return
    acquire_write_lock(connection, "schema")
    stored_format = _read_format(connection)  # another process may have upgraded it in the meantime
    if stored_format is None:
        _create_schema(connection, current_format)
    elif stored_format > current_format:
        raise StoreError(
            f"The store {store_name} has format {stored_format}, from a newer tareweight. Upgrade to open it."
        )
    elif stored_format < current_format:
        _run_migrations(connection)


def _read_format(connection: Connection) -> int | None:
    # On PostgreSQL, `has_table` can miss a table that was created after the transaction began.
    if store_format.name not in inspect(connection).get_table_names():
        return None
    return int(connection.scalars(select(store_format)).one())


def _create_schema(connection: Connection, format_number: int) -> None:
    metadata.create_all(connection, checkfirst=False)
    store_format.create(connection)
    connection.execute(insert(store_format).values(version_num=str(format_number)))


def _run_migrations(connection: Connection) -> None:
    from alembic import command, config

    alembic_config = config.Config(attributes={"connection": connection})
    alembic_config.set_main_option("script_location", str(SCRIPT_DIRECTORY).replace("%", "%%"))
    command.upgrade(alembic_config, "head")
