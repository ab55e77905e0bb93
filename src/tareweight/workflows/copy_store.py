"""`tare copy-store`: merge a local store into a team's."""

from pathlib import Path
from typing import NamedTuple

from tareweight.core.errors import InputError
from tareweight.store.copy import copy_store
from tareweight.store.database import Database
from tareweight.store.project import DEFAULT_FILE, resolve_store_location
from tareweight.workflows.context import CommandContext


class CopySummary(NamedTuple):
    target_name: str
    row_counts: dict[str, int]  # of the source, by table


def copy_into_store(context: CommandContext, source: Path | None) -> CopySummary:
    """Copy the SQLite store `source`, by default .tare/tare.db, into the store that the config names."""
    source = source or context.config.directory / DEFAULT_FILE
    if not source.is_file():
        raise InputError(f"There is no store at {source} to copy.")
    target_location = resolve_store_location(context.config)
    is_same_file = isinstance(target_location, Path) and target_location.resolve() == source.resolve()
    if is_same_file or context.store is None:
        raise InputError("Set `store` in the config to the target, such as postgresql://host/database.")
    target = context.store.database
    return CopySummary(target.name, copy_store(context.register_resource(Database(source)), target))
