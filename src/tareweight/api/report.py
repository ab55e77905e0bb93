"""`tareweight.report`."""

from pathlib import Path
from typing import Unpack

from tareweight.api.context import open_read_only_context
from tareweight.api.options import FilePath, StoreOptions
from tareweight.core.atomic_write import require_replaceable
from tareweight.core.errors import InputError
from tareweight.render.html_pages import is_report_file, write_page
from tareweight.results.report import Report
from tareweight.workflows.report.workflow import build_report


def report(output: FilePath | None = None, **options: Unpack[StoreOptions]) -> Report:
    """Summarise the stored results, week by week.

    Args:
        output: An `.html` file to which to write the report too.
        **options: See `StoreOptions`.

    Returns:
        The weekly metrics, any drift alarm, and the latest result of each command.

    Raises:
        InputError: `output` is not an HTML file, cannot be written, or is not an earlier report.
    """
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"`output` must end in .html, got {output}. To write a table, use `tare export`.")
    if output is not None:
        require_replaceable(Path(output), "`tare report`", is_report_file)
    with open_read_only_context(options) as context:
        result = build_report(context)
    if output is not None:
        write_page(Path(output), result)
    return result
