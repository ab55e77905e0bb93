"""Parses the error responses of hosted providers, and maps them to exceptions."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, Final

import msgspec

from tareweight.core.error_codes import ErrorCode
from tareweight.core.responses import RequestError
from tareweight.providers.errors import AuthenticationError, FatalProviderError, NotFoundError, RetryableError

MAX_RETRY_AFTER_SECONDS: Final = 300

_QUOTA_EXHAUSTED: Final = re.compile(
    r"insufficient_quota|credit.balance|spend.limit|usage.limit|billing_hard_limit|quotaid\W+\w*perday"
)
_INVALID_KEY: Final = re.compile(r"api.key.(?:not valid|invalid|expired)|invalid.api.key|valid api key")
_UNKNOWN_MODEL: Final = re.compile(
    r"model_not_found|not a valid model|invalid model|unknown model|deploymentnotfound"
    r"|model identifier is invalid"
)
_PROMPT_TOO_LONG: Final = re.compile(
    r"context.(?:length|size|window)|(?:prompt|input) is too long|exceeds the maximum number of tokens"
)
_CONTENT_FILTERED: Final = re.compile(r"content.filter|content.policy|invalid_prompt|moderation|flagged")
_TOKEN_RATE_LIMIT: Final = re.compile(
    r"request too large.{0,300}?limit:? (?P<limit>\d+), requested:? (?P<requested>\d+)"
)
_RETRY_DELAY: Final = re.compile(r"retrydelay\W+(\d+(?:\.\d+)?)s")
# llama.cpp's concurrent requests share one context, and all fail with this message when they fill it.
_SHARED_CONTEXT_FULL: Final = "context size has been exceeded"
# These fields quote the prompt or the completion, which may contain any of the phrases above.
_QUOTED_FIELDS: Final = frozenset({"input", "flagged_input", "content", "reasoning", "reasoning_content"})
_RETRYABLE_STATUSES: Final = (200, 408, 409, 429)  # besides 5xx
_OVERLOAD_STATUSES: Final = (402, 429, 502, 503, 504, 529)


def parse_body(body: bytes) -> Any:
    """Return the JSON value of `body`, or its text if it is not JSON."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(body)
    text = body.decode(errors="replace")
    try:
        return json.loads(text)  # unlike msgspec, this accepts the lone surrogates that models emit
    except (ValueError, RecursionError):
        return text


def unwrap_error(body: Any) -> Any:
    """Return the innermost error. Gemini wraps it in a list, OpenRouter in a choice, batches in an error."""
    while inner := _get_wrapped_value(body):
        body = inner
    return body


def _get_wrapped_value(body: Any) -> Any:
    if isinstance(body, dict):
        return body.get("error") or body.get("choices")
    return body[0] if isinstance(body, list) and body else None


def extract_error_message(body: Any) -> str:
    """Return the provider's message on one line, followed by its `code`, `type` and `param`."""
    error = unwrap_error(body)
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return " ".join(str(error).split())
    message = " ".join(error["message"].split())
    values = (error.get(field) for field in ("code", "type", "param"))
    labels = ", ".join(dict.fromkeys(value for value in values if isinstance(value, str)))
    return f"{message} ({labels})" if labels else message


def classify_error(
    status: int, headers: Mapping[str, str], body: Any, message: str
) -> RequestError | FatalProviderError:
    """Return the exception for an error response. `message` is the provider's message, already redacted."""
    error = unwrap_error(body)
    # OpenRouter reports a failure during generation with status 200, and the actual status in `code`.
    if status == 200 and isinstance(error, dict) and error.get("code") in range(400, 600):
        status = error["code"]
    error_text = _flatten_error(error).lower()
    retry_after = _parse_retry_after(headers, error_text)
    # OpenRouter reserves credit for the requests in flight, and releases it as they finish.
    is_credit_reserved = status == 402 and ("in_flight_budget" in error_text or retry_after > 0)
    if (status == 402 or _QUOTA_EXHAUSTED.search(error_text)) and not is_credit_reserved:
        return FatalProviderError(f"has no quota or credit left: {message}")
    if status in (400, 403) and _CONTENT_FILTERED.search(error_text):
        return RequestError(ErrorCode.PROMPT_FILTERED, message)
    if status in (401, 403) or (status == 400 and _INVALID_KEY.search(error_text)):
        return AuthenticationError(f"rejected the API key (HTTP {status}): {message}")
    if status in (404, 405, 410) or (status == 400 and _UNKNOWN_MODEL.search(error_text)):
        return NotFoundError(f"has no such model or endpoint (HTTP {status}): {message}")
    if 300 <= status < 400:
        return FatalProviderError(f"sent a redirect (HTTP {status}). Set `base_url` to the new URL.")
    if _SHARED_CONTEXT_FULL in error_text:
        return RetryableError(ErrorCode.HTTP_STATUS, message, status=status, is_overload=True)
    if status == 413 or _is_prompt_too_long(error_text):
        return RequestError(ErrorCode.PROMPT_TOO_LONG, message)
    code = ErrorCode.ERROR_IN_BODY if status == 200 else ErrorCode.HTTP_STATUS
    if not (is_credit_reserved or _is_retryable(status, headers)):
        return RequestError(code, message, str(status))
    if retry_after > MAX_RETRY_AFTER_SECONDS:
        return FatalProviderError(f"requires a retry delay of {retry_after / 60:,.0f} minutes: {message}")
    return RetryableError(
        code, message, status=status, retry_after=retry_after, is_overload=status in _OVERLOAD_STATUSES
    )


def _flatten_error(error: Any) -> str:
    """Join the keys and values of `error` into one string, without `_QUOTED_FIELDS`."""
    if isinstance(error, dict):
        return " ".join(
            f"{key}: {_flatten_error(value)}" for key, value in error.items() if key not in _QUOTED_FIELDS
        )
    return " ".join(map(_flatten_error, error)) if isinstance(error, list) else str(error)


def _is_prompt_too_long(error_text: str) -> bool:
    if _PROMPT_TOO_LONG.search(error_text):
        return True
    token_counts = _TOKEN_RATE_LIMIT.search(error_text)
    return token_counts is not None and int(token_counts["requested"]) > int(token_counts["limit"])


def _is_retryable(status: int, headers: Mapping[str, str]) -> bool:
    if (should_retry := headers.get("x-should-retry")) in ("true", "false"):
        return should_retry == "true"
    return status in _RETRYABLE_STATUSES or status >= 500


def _parse_retry_after(headers: Mapping[str, str], error_text: str) -> float:
    """Return the retry delay that the server requests, in seconds, or 0."""
    for name, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit_seconds)
    if date := parsedate_tz(headers.get("retry-after", "")):
        return max(0.0, mktime_tz(date) - time())
    return float(delay[1]) if (delay := _RETRY_DELAY.search(error_text)) else 0.0
