"""`tareweight.review_queue` and `tareweight.review_labels`."""

from pathlib import Path
from typing import Any, Literal, Unpack
from warnings import warn

from tareweight.api.context import open_context
from tareweight.api.options import DataSource, FilePath, StoreOptions
from tareweight.core.errors import InputError
from tareweight.render.table_writers import get_table_writer, write_table
from tareweight.workflows.review.spreadsheet_export import export_queue_rows
from tareweight.workflows.review.spreadsheet_import import import_labels
from tareweight.workflows.review.workflow import start_review


def review_queue(
    data: DataSource | None = None,
    *,
    mode: Literal["daily", "weekly", "calibration"] = "daily",
    size: int | None = None,
    output: FilePath | None = None,
    **options: Unpack[StoreOptions],
) -> list[dict[str, str]]:
    """Draw the items that a human rater should grade next.

    Args:
        data: Items to store first: a path, a glob, rows or a data frame.
        mode: The queue to draw from.
        size: How many items to draw: 15 a day by default.
        output: An `.xlsx` or `.csv` file to which to write the rows too.
        **options: See `StoreOptions`.

    Returns:
        A row for each item, with an empty `grade` and without the judge's verdict.

    Raises:
        InputError: `data` is invalid, or `output` already exists.
    """
    if output is not None:
        get_table_writer(output := Path(output))
        if output.exists():
            raise InputError(
                f"`output` {output} already exists and may contain grades. Delete it, or use another path."
            )
    settings: dict[str, Any] = dict(options)
    with open_context(**settings) as context:
        review = start_review(context, data, mode, size)
        with export_queue_rows(review) as rows:
            if rows and output is not None:
                write_table(output, list(rows[0]), [[cell or None for cell in row.values()] for row in rows])
    for warning in review.warnings:
        warn(warning, stacklevel=2)
    return rows


def review_labels(rows: DataSource, *, rater: str | None = None, **options: Unpack[StoreOptions]) -> int:
    """Store the grades in rows that `review_queue` returned, or in the file that it wrote.

    Args:
        rows: The rows or the file, with `grade` filled in.
        rater: Who graded them: the login name by default.
        **options: See `StoreOptions`.

    Returns:
        The number of labels stored.

    Raises:
        InputError: A grade or a ticket is invalid. No label was stored.
    """
    settings: dict[str, Any] = dict(options)
    with open_context(**settings) as context:
        return import_labels(context, rows, rater)
