"""The sentences of review that are not part of its page."""

from pathlib import Path

from tareweight.core.formatting import format_count
from tareweight.core.scales import AnyScale, NumericScale, PreferenceScale


def describe_choices(scale: AnyScale) -> str:
    """Return the `choices` cell of a spreadsheet."""
    if isinstance(scale, PreferenceScale):
        return "1, 2 or tie"
    if isinstance(scale, NumericScale):
        return f"{scale.minimum:g} to {scale.maximum:g}"
    best_first = scale.labels[::-1]
    return f"{', '.join(best_first[:-1])} or {best_first[-1]}"


def describe_ignored_verdicts(source_name: str) -> str:
    return (
        f"The verdicts in {source_name} were ignored, since the store has verdicts of another judge. "
        "To replace those, run `tare run --no-judge`."
    )


def describe_export(row_count: int, path: Path, queue_kind: str) -> str:
    if not row_count:
        return (
            f"The {queue_kind} queue has no open items, so no file was written. "
            "To add items, pass a file of answers or run `tare run`."
        )
    summary = f"Wrote {format_count(row_count, 'item')} to {path}."
    return f"{summary} Fill in the grades, then run: tare review --labels {path}"


def describe_import(label_count: int, source_name: str) -> str:
    summary = f"Saved {format_count(label_count, 'label')} from {source_name}."
    return summary if label_count else f"{summary} Fill in its `grade` column, and save it."


def describe_server(url: str, *, is_review: bool) -> str:
    if is_review:
        return f"Grade at {url}\nEach label is saved immediately. Press Ctrl+C to stop."
    return f"Browse at {url}\nPress Ctrl+C to stop."
