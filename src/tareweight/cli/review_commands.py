"""`tare review`: grading in the browser or in a spreadsheet."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import tareweight
from tareweight.cli import options as o
from tareweight.cli.output import handle_cli_errors, print_summary
from tareweight.cli.view_commands import Browser, Host, Port, Rater, print_warnings, serve_site
from tareweight.core.errors import InputError
from tareweight.render.messages.review import describe_export, describe_import

_SPREADSHEET_PANEL = "Spreadsheet"


def review(
    data: o.Data = None,
    mode: Annotated[str, Option(metavar="QUEUE", help="daily, weekly or calibration.")] = "daily",
    size: Annotated[
        int | None, Option(metavar="N", help="How many to draw: 15 a day by default.", show_default=False)
    ] = None,
    rater: Rater = None,
    port: Port = None,
    host: Host = "127.0.0.1",
    browser: Browser = True,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the queue to .xlsx or .csv.",
            rich_help_panel=_SPREADSHEET_PANEL,
        ),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="FILE", help="Read the grades in that file back.", rich_help_panel=_SPREADSHEET_PANEL),
    ] = None,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """Today's 10 to 20 items to grade, in the browser.

    \b
    tare review outputs.jsonl
    tare review --mode calibration
    tare review -o today.xlsx
    tare review --labels today.xlsx
    """
    if labels is not None:
        with handle_cli_errors(as_json):
            if data is not None or output is not None:
                raise InputError("--labels cannot be combined with DATA or --output.")
            label_count = tareweight.review_labels(labels, rater=rater, config=config)
        print_summary(describe_import(label_count, labels), as_json, labels=label_count)
    elif output is not None:
        with handle_cli_errors(as_json):
            row_count = _export_queue(data, mode=mode, size=size, output=output, config=config)
        output_path = str(output) if row_count else None
        print_summary(describe_export(row_count, output, mode), as_json, items=row_count, output=output_path)
    else:
        options = {"size": size, "rater": rater, "host": host, "port": port, "config": config}
        serve_site(data, mode=mode, browser=browser, as_json=as_json, **options)


def _export_queue(data: Any, **options: Any) -> int:
    """Call `review_queue`, print its warnings, and return its row count."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        rows = tareweight.review_queue(data, **options)
    print_warnings(str(warning.message) for warning in caught if warning.category is UserWarning)
    return len(rows)
