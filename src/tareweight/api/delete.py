"""`tareweight.delete`."""

from typing import Unpack

from tareweight.api.context import open_read_only_context
from tareweight.api.options import StoreOptions
from tareweight.workflows.delete_run import Deletion, delete_run


def delete(run: str, *, dry_run: bool = False, **options: Unpack[StoreOptions]) -> Deletion:
    """Remove a run from the store and its trends. Labels and cached responses stay.

    Args:
        run: The run's id, or `"last"`.
        dry_run: Only count what would be removed.
        **options: See `StoreOptions`.

    Returns:
        The run's id and source, and the numbers of its rows and judgements.

    Raises:
        InputError: The store has no such run.
    """
    with open_read_only_context(options) as context:
        return delete_run(context, run, dry_run=dry_run)
