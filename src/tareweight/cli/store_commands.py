"""Commands that maintain the store."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Abort, Argument, Option, confirm

import tareweight
from tareweight.cli import options as o
from tareweight.cli.output import handle_cli_errors, print_summary
from tareweight.core.errors import InputError
from tareweight.core.formatting import format_count
from tareweight.render.escaping import escape_control_characters


def copy_store(
    source: Annotated[
        Path | None,
        Argument(metavar="FILE", help="A local store: .tare/tare.db by default.", show_default=False),
    ] = None,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """Copy a local store into the one that the config's `store` names."""
    with handle_cli_errors(as_json):
        from tareweight.api.context import open_context
        from tareweight.workflows.copy_store import copy_into_store

        with open_context(config=config) as context:
            summary = copy_into_store(context, source)
    nouns = {"items": "item", "labels": "label", "results": "result", "replies": "cached response"}
    counts = ", ".join(format_count(summary.row_counts[table], noun) for table, noun in nouns.items())
    print_summary(
        f"{summary.target_name} now holds all of the local store: {counts}.", as_json, rows=summary.row_counts
    )


def delete(
    run: Annotated[str, Argument(metavar="RUN", help="The run's id, or last.")],
    is_confirmed: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be removed.")] = False,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """Remove a run from the store and its trends. Labels and cached responses stay.

    \b
    tare delete last
    tare delete 20260302-091500-a1b2c3 --yes
    """
    with handle_cli_errors(as_json):
        deletion = tareweight.delete(run, dry_run=True, config=config)
        source = f" of {deletion.source}" if deletion.source else ""
        contents = (
            f"run {deletion.run}{source}: {format_count(deletion.rows, 'row')}, "
            f"{format_count(deletion.judgements, 'judgement')} and its result. "
            "Labels and cached responses stay."
        )
        if not dry_run:
            if not is_confirmed:
                _require_confirmation(f"This will delete {contents}")
            deletion = tareweight.delete(deletion.run, config=config)
    print_summary(f"{'Would delete' if dry_run else 'Deleted'} {contents}", as_json, **vars(deletion))


def _require_confirmation(message: str) -> None:
    print(escape_control_characters(message), file=sys.stderr)
    with suppress(Abort):  # the input has ended, as it has in CI
        if confirm("Delete it?", err=True):
            return
    raise InputError("Nothing was deleted. To delete without being asked, add --yes.")
