"""Conversion of keywords to a `CommandContext`."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from tareweight.config.loader import load_config
from tareweight.core.results import Result
from tareweight.workflows.context import CommandContext


class JoinedSources(TypedDict):
    """Data to join by id, as keyword arguments of a workflow."""

    verdicts: Any
    labels: Any


@contextmanager
def open_context(
    *,
    config: str | Path | bool | None = None,
    dry_run: bool = False,
    batch: bool = False,
    cluster: str | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Iterator[CommandContext]:
    """Load the config file with `settings` on top, and close the command's resources on exit."""
    with CommandContext(load_config(config, settings), dry_run, batch, cluster) as context:
        if sys.stderr.isatty() if progress is None else progress:
            from tareweight.render.progress import ProgressBar

            context.progress = context.register_resource(ProgressBar())
        yield context


@contextmanager
def open_evaluation_context(
    options: Mapping[str, Any], *, dry_run: bool
) -> Iterator[tuple[CommandContext, JoinedSources]]:
    """Separate the `EvaluationOptions` that name more data from the settings, and open a context."""
    settings = dict(options)
    labels, verdicts = settings.pop("labels", None), settings.pop("verdicts", None)
    is_random_keyword = isinstance(labels, str) and labels == "random"
    if settings.pop("random_labels", False) or is_random_keyword:
        settings["labels"] = "random"
    with open_context(dry_run=dry_run, **settings) as context:
        yield context, JoinedSources(verdicts=verdicts, labels=None if is_random_keyword else labels)


@contextmanager
def open_read_only_context(options: Mapping[str, Any]) -> Iterator[CommandContext]:
    """Open a context that creates no store where there is none."""
    with open_context(**{**options, "dry_run": True, "progress": False}) as context:
        yield context


def _render_notebook_html(result: Result) -> str:
    from tareweight.render.html_pages import render_fragment

    return render_fragment(result)


Result.html_renderer = _render_notebook_html
