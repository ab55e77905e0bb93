"""The `python` check: a user-defined function."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, Final, NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from tareweight.checks.base import CheckFunction, CheckOutcome, TextCheckSpec, Unscored, truncate_text
from tareweight.config.models import Config
from tareweight.config.user_functions import FunctionSource
from tareweight.core.errors import InputError, suggest_closest_match
from tareweight.core.items import Answer

_ArgumentGetter = Callable[[str, Answer], Any]  # called with the checked text and its row
_ARGUMENT_GETTERS: Final[dict[str, _ArgumentGetter]] = {
    "answer": lambda text, row: text,
    "question": lambda text, row: row.question,
    "reference": lambda text, row: row.reference,
    "row": lambda text, row: row.to_row(),
}
# `**kwargs` does not receive these, which take time to build.
_NAMED_ARGUMENT_GETTERS: Final[dict[str, _ArgumentGetter]] = _ARGUMENT_GETTERS | {
    "references": lambda text, row: list(row.references),
    "context": lambda text, row: list(row.context),
    "messages": lambda text, row: [turn.to_message() for turn in row.messages],
}
_VARIADIC_KINDS: Final = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_MAX_REASON_LENGTH: Final = 300


class _ArgumentBinding(NamedTuple):
    positional: list[_ArgumentGetter]
    keyword: dict[str, _ArgumentGetter]


class FunctionCheck(TextCheckSpec, frozen=True):
    function: Any  # `file.py:name`, or a callable

    @property
    def is_portable(self) -> bool:
        """A lambda or a notebook's function exists only in the process that defined it."""
        return isinstance(self.function, FunctionSource)

    def resolve_options(self, config: Config) -> Self:
        if callable(self.function):
            return self
        return replace(self, function=FunctionSource.from_reference(str(self.function), config.directory))

    def build_check(self) -> CheckFunction:
        function = self.function.load_function() if self.is_portable else self.function
        function_name = getattr(function, "__name__", type(function).__name__)
        if inspect.iscoroutinefunction(function):
            raise InputError(f"{function_name} is async. A check must be synchronous: define it with `def`.")
        positional, keyword = _bind_arguments(function, function_name)

        uses_reference = _ARGUMENT_GETTERS["reference"] in (*positional, *keyword.values())

        def call_function(text: str, row: Answer) -> CheckOutcome:
            try:
                result = function(
                    *[getter(text, row) for getter in positional],
                    **{name: getter(text, row) for name, getter in keyword.items()},
                )
            except (Exception, SystemExit) as error:
                message = f"{function_name} raised {type(error).__name__}: {error}"
                return Unscored(truncate_text(message, _MAX_REASON_LENGTH))
            return _to_outcome(result, function_name)

        def check_each_reference(text: str, row: Answer) -> CheckOutcome:
            outcome = call_function(text, row)
            for reference in row.other_references:
                if outcome is not None and call_function(text, replace(row, reference=reference)) is None:
                    return None
            return outcome

        return check_each_reference if uses_reference else call_function


def _bind_arguments(function: Callable[..., Any], function_name: str) -> _ArgumentBinding:
    """Match parameters to row values by name. A first parameter with another name receives the answer."""
    answer_getter = _ARGUMENT_GETTERS["answer"]
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-ins have no signature
        return _ArgumentBinding([answer_getter], {})
    if not parameters:
        raise InputError(f"{function_name} takes no argument, so it cannot receive the answer.")
    named = {parameter.name: parameter for parameter in parameters if parameter.kind not in _VARIADIC_KINDS}
    getters = {name: _NAMED_ARGUMENT_GETTERS[name] for name in named if name in _NAMED_ARGUMENT_GETTERS}
    unbound = [name for name in named if name not in getters and named[name].default is Parameter.empty]
    first_name = next(iter(named), None)
    if first_name and "answer" not in getters and (unbound == [first_name] or not (getters or unbound)):
        getters[first_name] = answer_getter
    elif unbound:
        suggestion = suggest_closest_match(unbound[-1], _NAMED_ARGUMENT_GETTERS)
        raise InputError(f"{function_name} has the unknown parameter '{unbound[-1]}'. {suggestion}")
    if parameters[-1].kind is Parameter.VAR_KEYWORD and (named or len(parameters) == 1):
        getters = _ARGUMENT_GETTERS | getters
    if not getters:  # a decorator's (*args, **kwargs)
        return _ArgumentBinding([answer_getter], {})
    positional = [name for name in named if named[name].kind is Parameter.POSITIONAL_ONLY and name in getters]
    return _ArgumentBinding([getters.pop(name) for name in positional], getters)


def _to_outcome(result: object, function_name: str) -> CheckOutcome:
    passed, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    if isinstance(passed, bool | np.bool_):
        if passed:
            return None
        return truncate_text(str(reason or ""), _MAX_REASON_LENGTH) or f"{function_name} returned False"
    if passed is None and reason:
        return Unscored(truncate_text(str(reason), _MAX_REASON_LENGTH))
    description = "None" if passed is None else f"a value of type {type(passed).__name__}"
    return Unscored(f"{function_name} returned {description}, not True or False")
