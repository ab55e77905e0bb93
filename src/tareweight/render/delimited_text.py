"""Formatting columns as CSV or TSV lines. By column, this is several times faster than `csv.writer`."""

from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

from msgspec import json

from tareweight.core.formula_escaping import escape_formula


def format_lines(columns: Sequence[Sequence[Any]], delimiter: str) -> str:
    """Return the rows of `columns` as RFC 4180 lines, with text that could be a formula escaped."""
    fields = [_format_fields(cells, delimiter) for cells in columns]
    return "\r\n".join(map(delimiter.join, zip(*fields, strict=True))) + "\r\n"


def format_cell(cell: Any) -> str:
    """Return text as it is, and any other value as JSON."""
    if type(cell) is str:
        return cell
    encoded = json.encode(cell).decode()
    return encoded.strip('"') if isinstance(cell, datetime) else encoded


def _format_fields(cells: Sequence[Any], delimiter: str) -> Sequence[str]:
    cell_types = set(map(type, cells))
    if cell_types <= {int, float, bool, datetime, type(None)}:
        return json.encode(cells).decode()[1:-1].replace("null", "").replace('"', "").split(",")
    if cell_types - {str, type(None)}:
        return _quote_fields(list(map(_format_mixed_cell, cells)), delimiter)
    texts = [cell or "" for cell in cells]
    initials = set(map(itemgetter(0), filter(None, texts)))
    if not all(initial.isalnum() or initial in '{["' for initial in initials):
        texts = list(map(escape_formula, texts))
    return _quote_fields(texts, delimiter)


def _format_mixed_cell(cell: Any) -> str:
    if type(cell) is str:
        return escape_formula(cell)
    return "" if cell is None else format_cell(cell)


def _quote_fields(texts: list[str], delimiter: str) -> list[str]:
    joined = "".join(texts)
    if not any(character in joined for character in ('"', delimiter, "\n", "\r")):
        return texts
    return [
        '"' + text.replace('"', '""') + '"'
        if '"' in text or delimiter in text or "\n" in text or "\r" in text
        else text
        for text in texts
    ]
