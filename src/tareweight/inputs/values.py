"""Conversion of Python values to JSON values, and of JSON values to text."""

import ast
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from operator import itemgetter
from typing import Any
from unicodedata import normalize

import msgspec

from tareweight.inputs import limits

_MAX_QUOTED_LENGTH = 60


class ParseError(ValueError):
    """An invalid value. The caller adds the file name and row number to the message."""


def to_json_value(value: Any, depth: int = 0) -> Any:
    """Convert a Python, numpy, pandas or Arrow value to a JSON value. Missing values become None."""
    if type(value) is str:
        return value if value.isascii() else _replace_lone_surrogates(value)
    if value is None or type(value) in (int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > limits.MAX_NESTING_DEPTH:
        raise ParseError(limits.NESTING_DEPTH_MESSAGE)
    if isinstance(value, Mapping):
        return {to_json_value(str(key)): to_json_value(child, depth + 1) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(child, depth + 1) for child in value]
    return to_json_value(_to_builtin(value), depth + 1)


def _to_builtin(value: Any) -> Any:
    type_name = type(value).__name__
    if type_name in ("NAType", "NaTType"):
        return None
    match value:
        case Enum():
            return value.value
        case str():
            return str.__str__(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case Decimal():
            return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
        case bytes():
            return value.decode(errors="replace")
        case set() | frozenset():
            return sorted(value, key=str)
    if type_name in ("datetime64", "timedelta64"):
        return value.astype(f"{type_name}[us]").item()  # at nanosecond resolution, item() returns an int
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def _replace_lone_surrogates(text: str) -> str:
    """Replace unpaired surrogates, as left by a truncated emoji, since UTF-8 cannot encode them."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def to_text(value: Any) -> str:
    if type(value) is str:
        return value
    return "" if value is None else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def to_text_column(cells: Sequence[Any]) -> Sequence[str]:
    return cells if set(map(type, cells)) == {str} else list(map(to_text, cells))


def to_identifiers(cells: Sequence[Any]) -> list[str]:
    """Normalize ids and names. pandas stores an integer column with nulls as floats, so 7.0 becomes "7"."""
    cell_types = set(map(type, cells))
    if cell_types == {int}:
        return list(map(str, cells))
    if cell_types != {str}:
        cells = [to_text(int(cell) if type(cell) is float and cell.is_integer() else cell) for cell in cells]
    if not "".join(cells).isascii():
        cells = [normalize("NFC", cell) for cell in cells]  # macOS writes decomposed characters
    return list(map(str.strip, cells))


def parse_json_cell(value: Any) -> Any:
    """Decode a string that contains a JSON array or object. Return any other value unchanged."""
    if type(value) is str and value.lstrip()[:1] in ("[", "{"):
        with suppress(msgspec.DecodeError, RecursionError):
            decoded = msgspec.json.decode(value)
            max_depth = value.count("[") + value.count("{")
            if max_depth <= limits.MAX_NESTING_DEPTH or not find_limit_violation([decoded]):
                return decoded
    return value


def has_container_cells(cells: Sequence[Any]) -> bool:
    """Return whether any cell is a list or an object, or starts like the text of one."""
    cell_types = set(map(type, cells))
    if not cell_types.isdisjoint((list, dict)):
        return True
    strings = cells if cell_types == {str} else [cell for cell in cells if type(cell) is str]
    return not {"[", "{"}.isdisjoint(map(itemgetter(slice(1)), strings))


def parse_container_cell(cell: Any) -> Any:
    """Like `parse_json_cell`, but also decode the repr of a list or dict, which pandas writes to CSV."""
    if type(cell) is not str:
        return cell
    value = parse_json_cell(cell)
    if value is cell and cell.startswith(("[{'", "['", '["', "{'")):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return to_json_value(ast.literal_eval(cell))
    return value


def unflatten_keys(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Nest dotted keys, so that `{"a.0.b": 1}` becomes `{"a": [{"b": 1}]}`."""
    if not any("." in key for key in attributes):
        return dict(attributes)
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        *parents, name = key.split(".", limits.MAX_NESTING_DEPTH)
        node = root
        for parent in parents:
            child = node.get(parent)
            node[parent] = dict(child) if type(child) is dict else {}
            node = node[parent]
        node[name] = value
    return {key: _convert_indexed_objects(value) for key, value in root.items()}


def _convert_indexed_objects(value: Any) -> Any:
    if type(value) is not dict:
        return value
    if value and all(key.isdecimal() and len(key) < 10 for key in value):
        return [_convert_indexed_objects(value[key]) for key in sorted(value, key=int)]
    return {key: _convert_indexed_objects(child) for key, child in value.items()}


def get_nested(value: Any, *path: str) -> Any:
    """Return the value at `path`, a sequence of object keys and list indices, or None if there is none."""
    for key in path:
        value = parse_json_cell(value)
        if type(value) is dict:
            value = value.get(key)
        elif type(value) is list and key.removeprefix("-").isdecimal():
            value = value[int(key)] if -len(value) <= int(key) < len(value) else None
        else:
            return None
    return value


def find_limit_violation(cells: Sequence[Any]) -> str | None:
    """Return an error message if any cell exceeds the field length or nesting depth limit."""
    for _ in range(limits.MAX_NESTING_DEPTH + 1):
        cell_types = set(map(type, cells))
        if str in cell_types:
            strings = cells if len(cell_types) == 1 else [cell for cell in cells if type(cell) is str]
            if max(map(len, strings)) > limits.MAX_FIELD_LENGTH:
                return limits.FIELD_LENGTH_MESSAGE
        if cell_types.isdisjoint((list, dict)):
            return None
        containers = (
            cell.values() if type(cell) is dict else cell for cell in cells if type(cell) in (list, dict)
        )
        cells = [child for children in containers for child in children]
    return limits.NESTING_DEPTH_MESSAGE


def format_for_error(value: Any) -> str:
    """Quote and truncate an untrusted value for a message, escaping control characters."""
    text = to_text(value)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else text[: _MAX_QUOTED_LENGTH - 3] + "...")
