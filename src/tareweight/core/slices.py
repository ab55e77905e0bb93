"""The name of the slice that a column's value puts a row in."""

from typing import Any, Final

from msgspec import json

NO_VALUE: Final = "(none)"


def format_slice_name(value: Any) -> str:
    if isinstance(value, str):
        return value.strip() or NO_VALUE
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return NO_VALUE if value is None else json.encode(value).decode()
