"""Export one row for each item, with its human labels, judgements and check outcomes."""

import pickle
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from tempfile import TemporaryFile
from typing import IO, Any

from tareweight.core.errors import InputError
from tareweight.core.items import KEY_COLUMN
from tareweight.store.project import Store
from tareweight.store.records import RunRecord
from tareweight.workflows.context import CommandContext
from tareweight.workflows.export.answers import iter_answer_batches
from tareweight.workflows.export.columns import Columns, sort_columns, to_datetime
from tareweight.workflows.export.labels import LabelColumns
from tareweight.workflows.export.pairs import iter_pair_batches
from tareweight.workflows.stored_runs import resolve_run


@dataclass(frozen=True)
class ExportTable:
    columns: list[str]
    row_count: int
    rows: Iterator[Sequence[Any]]  # can be read once, while the context is open


def build_export_table(
    context: CommandContext, *, run: str | None = None, pairs: bool = False
) -> ExportTable:
    """Return the stored answers, or else the stored pairs. A column that no row fills is omitted."""
    if pairs and run is not None:
        raise InputError("--run and --pairs cannot be combined, because a run holds single answers.")
    if store := context.store:
        label_columns = LabelColumns(store, context.config)
        criteria = {*context.config.criteria, *store.labels.list_criteria()}
        criteria.update(*(record.criteria for record in store.runs.load_all()))
        spool = context.register_resource(TemporaryFile())  # noqa: SIM115
        if not pairs:
            record = None if run is None else _resolve_exportable_run(store, run)
            table = _build_table(
                iter_answer_batches(store, record, label_columns), "verdict", criteria, spool
            )
            if table.row_count:
                return table
        table = _build_table(iter_pair_batches(store, label_columns), "winner", criteria, spool)
        if table.row_count:
            return table
    if pairs:
        raise InputError("No pairs are stored yet. Start with `tare compare` or `tare audit` on a file.")
    raise InputError("No items are stored yet. Start with `tare run` on a file.")


def _resolve_exportable_run(store: Store, name: str) -> RunRecord:
    record = resolve_run(store, name)
    if not record.row_count:
        raise InputError(
            f"The run '{name}' has no stored rows: it was interrupted, "
            "or a later run replaced them while the store had format 1."
        )
    return record


def _build_table(
    batches: Iterator[Columns], verdict_column: str, criteria: Collection[str], spool: IO[bytes]
) -> ExportTable:
    """The columns are known only after the last batch, so the batches are buffered in `spool`."""
    batch_sizes = []
    names: dict[str, None] = {} if any(criteria) else {"human": None, verdict_column: None}
    for batch in batches:
        names |= dict.fromkeys(batch)
        pickler = pickle.Pickler(spool)
        pickler.fast = True  # no memo, which costs more than the cells themselves
        pickler.dump(batch)
        batch_sizes.append(len(batch[KEY_COLUMN]))
    columns = sort_columns(names, criteria)

    def read_rows() -> Iterator[Sequence[Any]]:
        spool.seek(0)
        for size in batch_sizes:
            batch = pickle.load(spool)
            batch["timestamp"] = map(to_datetime, batch.get("timestamp", repeat(None, size)))
            yield from zip(*(batch.get(name, repeat(None, size)) for name in columns), strict=True)

    return ExportTable(columns, sum(batch_sizes), read_rows())
