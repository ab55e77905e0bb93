"""The registry of check types, and the parser of the config's `checks` list."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Final, NamedTuple, get_args

import msgspec

from tareweight.checks.base import CheckSpec
from tareweight.checks.code_fences import FenceMode
from tareweight.checks.function import FunctionCheck
from tareweight.checks.json import JsonCheck
from tareweight.checks.month import MonthCheck
from tareweight.checks.regex import RegexCheck
from tareweight.checks.sql import SqlCheck
from tareweight.checks.text import ContainsCheck, EqualsCheck, MaxWordsCheck, MinWordsCheck
from tareweight.checks.tool_called import ToolCalledCheck
from tareweight.checks.urls import UrlsCheck
from tareweight.config.models import Config
from tareweight.core.errors import InputError, suggest_closest_match

CHECK_TYPES: Final[dict[str, type[CheckSpec]]] = {
    "json": JsonCheck,
    "sql": SqlCheck,
    "urls": UrlsCheck,
    "month": MonthCheck,
    "regex": RegexCheck,
    "contains": ContainsCheck,
    "equals": EqualsCheck,
    "max_words": MaxWordsCheck,
    "min_words": MinWordsCheck,
    "tool_called": ToolCalledCheck,
    "python": FunctionCheck,
}
# For these types, `true` enables the check with its defaults instead of setting its first option.
_FLAG_TYPES: Final = ("json", "sql", "urls", "month")


class _CheckEntry(NamedTuple):
    type_name: str
    explicit_name: str | None
    spec: CheckSpec


def parse_checks(config: Config) -> dict[str, CheckSpec]:
    """Return the resolved specification of each check by name, in config order."""
    entries = [_parse_entry(entry) for entry in config.checks]
    explicit_names = {entry.explicit_name for entry in entries if entry.explicit_name}
    specs: dict[str, CheckSpec] = {}
    for type_name, explicit_name, spec in entries:
        if explicit_name in specs:
            raise InputError(f"checks: two checks are named '{explicit_name}'. `name` must be unique.")
        name = explicit_name or _generate_name(type_name, explicit_names | specs.keys())
        with prefix_errors(name):
            specs[name] = spec.resolve_options(config)
    return specs


@contextmanager
def prefix_errors(check_name: str) -> Iterator[None]:
    """Prefix the message of an `InputError` with the check's location in the config."""
    try:
        yield
    except InputError as error:
        raise InputError(f"checks: {check_name}: {error}") from error


def _generate_name(type_name: str, used_names: set[str]) -> str:
    candidates = (type_name if number == 1 else f"{type_name}_{number}" for number in count(1))
    return next(name for name in candidates if name not in used_names)


def _parse_entry(entry: str | dict[str, Any] | Callable[..., Any]) -> _CheckEntry:
    """Parse one list item. Its options may be nested under the type's key or be siblings of that key."""
    if isinstance(entry, str):
        entry = {entry: None}
    elif callable(entry):
        entry = {"python": entry}
    type_name = _find_type_name(entry)
    spec_type = CHECK_TYPES[type_name]
    options = {key: value for key, value in entry.items() if key != type_name}
    name = options.pop("name", None)
    value = entry[type_name]
    if isinstance(value, dict):
        options |= value
    elif value is not None and not (value is True and type_name in _FLAG_TYPES):
        options[spec_type.__struct_fields__[0]] = value
    if spec_type is not ToolCalledCheck:
        name = options.pop("name", name)
    elif "name" not in options and name is not None:  # the only `name` is the tool's
        options["name"], name = name, None
    with prefix_errors(type_name):
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise InputError(f"`name` must be a non-empty string, got {name!r}.")
        _validate_option_names(options, spec_type)
        return _CheckEntry(type_name, name, _convert_options(options, spec_type))


def _find_type_name(entry: dict[str, Any]) -> str:
    type_names = [key for key in entry if key in CHECK_TYPES]
    if not type_names:
        key = next((key for key in entry if key != "name"), "")
        raise InputError(f"checks: unknown check '{key}'. {suggest_closest_match(key, CHECK_TYPES)}")
    if len(type_names) > 1:
        raise InputError(
            f"checks: '{type_names[0]}' and '{type_names[1]}' share a list item. Start each with '- '."
        )
    return type_names[0]


def _validate_option_names(options: dict[str, Any], spec_type: type[CheckSpec]) -> None:
    valid_names = [field for field in spec_type.__struct_fields__ if not field.startswith("_")]
    for key, value in options.items():
        if key in valid_names:
            continue
        suggestion = suggest_closest_match(str(key), dict.fromkeys([*valid_names, "name"]))
        message = f"unknown option '{key}'. {suggestion}"
        if value is None:  # YAML parses an unquoted {column} as a mapping
            message += f' If {{{key}}} is a placeholder, put it in quotes: "{{{key}}}".'
        raise InputError(message)


def _convert_options(options: dict[str, Any], spec_type: type[CheckSpec]) -> CheckSpec:
    fence_mode = options.get("fences", "whole")
    if fence_mode not in get_args(FenceMode):
        suggestion = suggest_closest_match(str(fence_mode), get_args(FenceMode))
        raise InputError(f"unknown value {fence_mode!r} for `fences`. {suggestion}")
    try:
        return msgspec.convert(options, spec_type, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("Object missing required field", "missing required option")
        message = message.replace("- at `$.", "for `")
        expects_string = "str" in message.partition("got")[0]
        hint = " If it is a string, put it in quotes." if expects_string else ""
        raise InputError(f"{message[0].lower()}{message[1:]}.{hint}") from error
