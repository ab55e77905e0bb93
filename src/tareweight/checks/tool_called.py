"""The `tool_called` check: the transcript has a call to a tool, optionally with certain arguments."""

from typing import Any

from tareweight.checks.base import CheckOutcome, CheckSpec, RowCheck, Unscored, truncate_text
from tareweight.checks.columns import format_cell
from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tareweight.core.templates import find_placeholders
from tareweight.core.transcripts import format_arguments


class ToolCalledCheck(CheckSpec, frozen=True):
    name: str
    arguments: dict[str, Any] | None = None
    absent: bool = False

    def build_check(self) -> RowCheck:
        if not self.name.strip():
            raise InputError("`name` is empty. Give the tool's name, as in `tool_called: search`.")
        return RowCheck(self._check_row)

    def _check_row(self, row: Answer) -> CheckOutcome:
        if not row.messages:
            return Unscored("the row has no messages")
        try:
            expected = _fill_placeholders(self.arguments or {}, row)
        except KeyError as error:
            return Unscored(f"the row has no {error.args[0]}")
        calls = [call for turn in row.messages for call in turn.tool_calls if call.name == self.name]
        match = next(
            (call for call in calls if not expected or _matches_value(expected, call.arguments)), None
        )
        if self.absent and match:
            return f"calls {self.name}({truncate_text(format_arguments(match.arguments))})"
        if self.absent and any(isinstance(call.arguments, str) for call in calls):
            return Unscored(f"a call to {self.name} has arguments that are not JSON")
        if self.absent or match:
            return None
        if not calls:
            return f"never calls {self.name}"
        actual = truncate_text(format_arguments(calls[-1].arguments)) or "no arguments"
        return f"calls {self.name} with {actual}, not {truncate_text(format_cell(expected))}"


def _fill_placeholders(value: Any, row: Answer) -> Any:
    """Replace each string that is one `{column}` with the row's value. Raise `KeyError` if it has none."""
    if isinstance(value, dict):
        return {key: _fill_placeholders(element, row) for key, element in value.items()}
    if isinstance(value, list):
        return [_fill_placeholders(element, row) for element in value]
    if not isinstance(value, str) or find_placeholders(value) != (value[1:-1],):
        return value
    if (cell := row.get_column(value[1:-1])) in (None, ""):
        raise KeyError(value[1:-1])
    return cell


def _matches_value(expected: Any, actual: Any) -> bool:
    """Compare JSON values. An object may have further keys, and a number equals its spelling as a string."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and _matches_value(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(map(_matches_value, expected, actual))
        )
    if isinstance(expected, str) != isinstance(actual, str):  # also YAML's bare dates
        return _format_scalar(expected) == _format_scalar(actual)
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def _format_scalar(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
