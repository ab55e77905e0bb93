"""The startup of the local site: its socket, its store and its first queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from starlette.types import ASGIApp

from tareweight.api.context import open_context
from tareweight.web.app import HomePage, create_app
from tareweight.web.server import ServerBinding, bind_server, serve_app
from tareweight.workflows.review.workflow import (
    ReviewContext,
    require_store,
    resolve_rater_name,
    start_review,
)


@dataclass(frozen=True)
class Site:
    app: ASGIApp
    binding: ServerBinding
    warnings: tuple[str, ...]

    def serve_forever(self, *, open_browser: bool) -> None:
        serve_app(self.app, self.binding, open_browser=open_browser)


@contextmanager
def open_site(
    source: Any,
    *,
    mode: str | None,
    rater: str | None,
    host: str,
    port: int | None,
    size: int | None = None,
    **settings: Any,
) -> Iterator[Site]:
    """Bind the socket and open the store. `settings` are passed to `open_context`.

    With a `mode`, store `source`, draw that queue, and open on the review page. Without, open on the runs.
    """
    with bind_server(host, port) as binding, open_context(progress=False, **settings) as context:
        # A server with a token may have several raters, so the login name is not their default.
        is_shared = rater is None and binding.token is not None
        default_rater = None if is_shared else resolve_rater_name(rater)
        home: HomePage = "/runs" if mode is None else "/review"
        if mode is None:
            review = ReviewContext(require_store(context), context.config, "daily", size)
        else:
            review = start_review(context, source, mode, size)
        yield Site(create_app(review, binding, default_rater, home), binding, review.warnings)
