"""Calls to a user's judge function. A response's text is the JSON array `[verdict, reason]`."""

import inspect
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from msgspec import json

from tareweight.config.judge import Judge
from tareweight.config.user_functions import FunctionSource
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.core.verdicts import Mode
from tareweight.judges.parsing.return_values import POSITIONS, ReturnedVerdict
from tareweight.providers.event_loop import run_coroutine
from tareweight.providers.redaction import SecretRedactor

PARAMETER_NAMES: Final = {"pairwise": ("question", "answer_1", "answer_2"), "rubric": ("question", "answer")}
MAX_DETAIL_LENGTH: Final = 500

decode_return_value: Final = json.Decoder(tuple[ReturnedVerdict, str]).decode


class FunctionProvider:
    """Adapts a sync or async function to the `Provider` protocol. The function is loaded on first use."""

    def __init__(self, judge: Judge, base_directory: Path) -> None:
        self._judge = judge
        self._base_directory = base_directory
        self._redact_secrets = SecretRedactor(judge).redact_secrets
        self._validated_modes: set[Mode] = set()

    @cached_property
    def _function(self) -> Callable[..., Any]:
        if callable(self._judge.python):
            return self._judge.python
        return FunctionSource.from_reference(str(self._judge.python), self._base_directory).load_function()

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._function)

    @cached_property
    def _has_row_parameter(self) -> bool:
        return "row" in self._signature.parameters

    @cached_property
    def is_async(self) -> bool:
        return any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__)))

    def get_arguments(self, request: JudgeRequest) -> tuple[object, ...]:
        """Return everything in `request` that the function receives, for the cache key."""
        if request.mode not in self._validated_modes:
            self._validate_parameters(request.mode)
        row = request.to_row() if self._has_row_parameter else None
        return request.item.conversation, request.answers, row

    def call_function(self, request: JudgeRequest) -> ModelResponse:
        """Call the function on this thread. Raise `RequestError` if it raises or returns no verdict."""
        try:
            return_value = self._invoke_function(request)
            # A lambda or a decorator can wrap an async function.
            if hasattr(return_value, "__await__"):
                return_value = run_coroutine(_wait_for_result(return_value))
        except (Exception, SystemExit) as error:
            raise self._wrap_exception(error) from error
        return self._build_response(return_value)

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        try:
            return_value = await self._invoke_function(request)
        except (Exception, SystemExit) as error:
            raise self._wrap_exception(error) from error
        return self._build_response(return_value)

    async def close(self) -> None:
        """A function has no resources to release."""

    def _validate_parameters(self, mode: Mode) -> None:
        keywords = {"row": None} if self._has_row_parameter else {}
        try:
            self._signature.bind(*PARAMETER_NAMES[mode], **keywords)
        except TypeError:
            raise InputError(
                f"A {mode} judge function takes ({', '.join(PARAMETER_NAMES[mode])}) and optionally `row`, "
                f"but {self._judge.name} takes ({', '.join(self._signature.parameters)})."
            ) from None
        self._validated_modes.add(mode)

    def _invoke_function(self, request: JudgeRequest) -> Any:
        if self._has_row_parameter:
            return self._function(request.item.conversation, *request.answers, row=request.to_row())
        return self._function(request.item.conversation, *request.answers)

    def _wrap_exception(self, error: BaseException) -> RequestError:
        return RequestError(ErrorCode.FUNCTION_RAISED, self._redact_secrets(str(error)), type(error).__name__)

    def _build_response(self, return_value: Any) -> ModelResponse:
        has_reason = isinstance(return_value, tuple | list) and len(return_value) == 2
        verdict, reason = return_value if has_reason else (return_value, None)
        reason = "" if reason is None else self._redact_secrets(str(reason))
        text = json.encode((self._coerce_verdict(verdict), reason)).decode()
        return ModelResponse(text, self._judge.version or "")

    def _coerce_verdict(self, verdict: Any) -> ReturnedVerdict:
        if getattr(verdict, "ndim", None) == 0:  # a numpy scalar
            verdict = verdict.item()
        if isinstance(verdict, bool):
            return verdict
        if isinstance(verdict, str):
            return verdict if type(verdict) is str and verdict in POSITIONS else self._redact_secrets(verdict)
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(verdict):
                return float(verdict)
        detail = self._redact_secrets(f"It returned {verdict!r}")
        raise RequestError(ErrorCode.FUNCTION_NO_VERDICT, detail[:MAX_DETAIL_LENGTH])


async def _wait_for_result(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
