"""`tareweight.export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

from tareweight.api.context import open_read_only_context
from tareweight.api.options import FilePath, StoreOptions
from tareweight.core.atomic_write import require_replaceable
from tareweight.render.table_writers import build_dataframe, get_table_writer, write_table
from tareweight.workflows.export.recognition import is_export_file
from tareweight.workflows.export.workflow import build_export_table

if TYPE_CHECKING:
    from pandas import DataFrame


@overload
def export(
    output: None = None, *, run: str | None = None, pairs: bool = False, **options: Unpack[StoreOptions]
) -> "DataFrame": ...
@overload
def export(
    output: FilePath, *, run: str | None = None, pairs: bool = False, **options: Unpack[StoreOptions]
) -> int: ...
def export(
    output: FilePath | None = None,
    *,
    run: str | None = None,
    pairs: bool = False,
    **options: Unpack[StoreOptions],
) -> "DataFrame | int":
    """Export the stored items as one table, with their labels, verdicts and check outcomes.

    Args:
        output: A `.csv`, `.tsv`, `.xlsx`, `.jsonl` or `.parquet` file to write.
        run: Export only this run's rows: its id, or `"last"`.
        pairs: Export the stored pairs instead of the answers.
        **options: See `StoreOptions`.

    Returns:
        The number of rows written to `output`, or without `output`, a pandas DataFrame.

    Raises:
        InputError: No matching item is stored, or `output` cannot be written or is not an earlier export.
    """
    if output is not None:
        get_table_writer(Path(output))
        require_replaceable(Path(output), "`tare export`", is_export_file)
    with open_read_only_context(options) as context:
        table = build_export_table(context, run=run, pairs=pairs)
        if output is None:
            return build_dataframe(table.columns, table.rows)
        write_table(Path(output), table.columns, table.rows)
        return table.row_count
