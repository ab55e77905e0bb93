"""The text that checks read from a row."""

from msgspec import json

from tareweight.core.items import Answer
from tareweight.core.transcripts import format_turns


def read_column_text(row: Answer, column: str) -> str | None:
    """Return a column as text, or None if the row has no value in it."""
    if column == "messages" and row.messages:
        return format_turns(row.messages)
    if column == "context" and row.context:
        return "\n\n".join(row.context)
    value = row.get_column(column)
    return None if value is None else format_cell(value)


def format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # an integer column with nulls is read as floats
        value = int(value)
    return value.strip() if isinstance(value, str) else json.format(json.encode(value), indent=0).decode()


def list_references(row: Answer) -> list[str]:
    """Return the row's acceptable answers, without blank ones."""
    return [reference for reference in row.references if reference.strip()]
