"""The commands that show what is stored."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import tareweight
from tareweight.cli import options as o
from tareweight.cli.output import handle_cli_errors, present_result, print_summary
from tareweight.core.formatting import format_count

if TYPE_CHECKING:
    from tareweight.core.results import Result

DEFAULT_REPORT_PATH = Path("tare-report.html")


def report(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help=f"{DEFAULT_REPORT_PATH} by default; with --json, none.",
        ),
    ] = None,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """What has changed, week by week? One HTML file that needs nothing else.

    \b
    tare report
    tare report -o weekly.html
    """
    output = output or (None if as_json else DEFAULT_REPORT_PATH)

    def write_report() -> "Result":
        result = tareweight.report(output, config=config)
        if output:
            purpose = "for the charts" if result.weeks else "to see this as a page"
            result.next_steps.insert(0, f"Open {output} {purpose}.")
        return result

    present_result(write_report, as_json)


def export(
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="Ending in .csv, .tsv, .xlsx, .jsonl or .parquet."),
    ],
    run: Annotated[
        str | None, Option("--run", metavar="RUN", help="Only this run's rows: its id, or last.")
    ] = None,
    pairs: Annotated[bool, Option("--pairs", help="The stored pairs, in place of the answers.")] = False,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """One table: a row an item, human and automated scores side by side.

    \b
    tare export -o scores.xlsx
    tare export -o today.jsonl --run last
    """
    with handle_cli_errors(as_json):
        row_count = tareweight.export(output, run=run, pairs=pairs, config=config)
    print_summary(
        f"Wrote {format_count(row_count, 'row')} to {output}.", as_json, rows=row_count, output=str(output)
    )
