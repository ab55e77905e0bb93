"""Looking up the run that a user names."""

from typing import TYPE_CHECKING

from tareweight.core.errors import InputError
from tareweight.store.records import RunRecord

if TYPE_CHECKING:
    from tareweight.store.project import Store


def resolve_run(store: "Store | None", name: str) -> RunRecord:
    """Return the run with the id `name`, or for "last" the latest `tare run`, whatever its verdict."""
    records = store.runs.load_all() if store else []
    for record in records:
        if record.id == name or (name == "last" and record.command == "run"):
            return record
    hint = f"The latest is {records[0].id}, and `tare view` lists all." if records else "It has no runs."
    raise InputError(f"The store has no run '{name}'. {hint}")
