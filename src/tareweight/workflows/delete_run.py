"""`tare delete`: removing a run from the store."""

from dataclasses import dataclass

from tareweight.workflows.context import CommandContext
from tareweight.workflows.stored_runs import resolve_run


@dataclass(frozen=True, kw_only=True)
class Deletion:
    """What deleting a run removes. The field names are the keys of `--json`."""

    run: str
    source: str
    verdict: str | None
    rows: int
    judgements: int
    deleted: bool  # False in a dry run


def delete_run(context: CommandContext, name: str, *, dry_run: bool) -> Deletion:
    store = context.store
    run = resolve_run(store, name)
    assert store is not None
    counts = store.runs.count_rows(run.id)
    if not dry_run:
        store.runs.delete(run.id)
    return Deletion(run=run.id, source=run.source, verdict=run.verdict, deleted=not dry_run, **counts)
