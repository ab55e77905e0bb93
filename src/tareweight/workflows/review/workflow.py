"""`tare review`: the setup that the page, the command and the Python functions share."""

import getpass
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.store.project import Store
from tareweight.store.review_candidates import has_items_with_text
from tareweight.workflows.context import CommandContext
from tareweight.workflows.review.ingestion import ingest_source
from tareweight.workflows.review.queue import ReviewQueue, open_queue
from tareweight.workflows.review.queue_kinds import QueueKind, validate_queue_options

MAX_RATER_NAME_LENGTH = 80
# Persian and Indic names and emoji need the zero-width joiners, which `isprintable` rejects.
_JOINERS = dict.fromkeys((0x200C, 0x200D))


@dataclass(frozen=True)
class ReviewContext:
    store: Store
    config: Config
    queue_kind: QueueKind  # the requested queue
    size: int | None  # the requested size of that queue
    source_has_pairs: bool | None = None  # None if no source was given
    warnings: tuple[str, ...] = ()

    def should_review_pairs(self) -> bool:
        """Return whether the source has pairs, or with no source, whether the store has only pairs."""
        if self.source_has_pairs is not None:
            return self.source_has_pairs
        return not has_items_with_text(self.store, pairs=False) and has_items_with_text(
            self.store, pairs=True
        )

    def get_size(self, kind: QueueKind) -> int | None:
        return self.size if kind == self.queue_kind else None

    def open_queue(self, kind: QueueKind, has_pairs: bool) -> AbstractContextManager[ReviewQueue]:
        return open_queue(self.store, self.config, kind, has_pairs)


def start_review(
    context: CommandContext, source: Any = None, mode: str = "daily", size: int | None = None
) -> ReviewContext:
    """Store `source`, if it is given, and draw the queue `mode`."""
    kind = validate_queue_options(mode, size)
    store = require_store(context)
    if source is None:
        review = ReviewContext(store, context.config, kind, size)
    else:
        ingestion = ingest_source(store, context.config, source, context.executor)
        review = ReviewContext(store, context.config, kind, size, ingestion.has_pairs, ingestion.warnings)
    with review.open_queue(kind, review.should_review_pairs()) as queue:
        queue.refresh_entries(size, refill=True, redraw=source is not None or kind != "daily")
    return review


def require_store(context: CommandContext) -> Store:
    if context.store is None:
        raise InputError(
            "`store` cannot be false for `tare review` and `tare view`, which work on the store."
        )
    return context.store


def resolve_rater_name(name: str | None) -> str:
    """Return `name` with its whitespace normalised, or by default the login name."""
    try:
        name = " ".join((getpass.getuser() if name is None else name).split())
    except (OSError, KeyError):
        raise InputError("The login name of the current user is unavailable. Set --rater.") from None
    visible_name = name.translate(_JOINERS)
    if not visible_name or len(name) > MAX_RATER_NAME_LENGTH or not visible_name.isprintable():
        raise InputError(f"`rater` must be 1 to {MAX_RATER_NAME_LENGTH} printable characters, got {name!r}.")
    return name
