"""Distinguishes a server that fails every request from individual requests that always fail."""

from time import monotonic
from typing import Final

from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import JudgeError
from tareweight.core.responses import RequestError
from tareweight.providers.errors import FatalProviderError, RetryableError

MAX_CONSECUTIVE_FAILURES: Final = 8
MAX_OUTAGE_SECONDS: Final = 70.0
MAX_UNREACHABLE_SECONDS: Final = 2.0  # before the first response, when the URL is probably wrong
MAX_RESTART_SECONDS: Final = 30.0  # after it, when the server is probably restarting
# These depend on the prompt, so they say nothing about the server's health.
_PROMPT_ERRORS: Final = (ErrorCode.PROMPT_TOO_LONG, ErrorCode.PROMPT_FILTERED)


class CircuitBreaker:
    """Opens, by raising an error that stops the command, on consecutive failures or a sustained outage."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self.success_count = 0
        self._reset_state()

    def record_success(self) -> None:
        self.success_count += 1
        self._reset_state()

    def _reset_state(self) -> None:
        self.failure_count = 0  # consecutive requests that failed all of their attempts
        self._last_success_time = monotonic()
        self._failing_requests: set[object] = set()
        self._outage_start_time = 0.0
        self._unreachable_since: float | None = None

    def record_failed_request(self, error: RequestError, failure_count_at_start: int) -> None:
        """Count a request that will not be retried, given `failure_count` when that request started."""
        if error.code in _PROMPT_ERRORS:
            return
        self.failure_count += 1
        # Concurrent requests fail together, so only one that started after the others failed is new evidence.
        if min(failure_count_at_start, self.failure_count) >= MAX_CONSECUTIVE_FAILURES:
            raise _make_open_error(self.failure_count, error) from None

    def record_failed_attempt(self, error: RetryableError, request_id: object, in_flight_count: int) -> None:
        now = monotonic()
        max_unreachable_seconds = MAX_RESTART_SECONDS if self.success_count else MAX_UNREACHABLE_SECONDS
        if error.code is not ErrorCode.UNREACHABLE:
            self._unreachable_since = None
        elif self._unreachable_since is None:
            self._unreachable_since = now
        elif now - self._unreachable_since >= max_unreachable_seconds:
            raise FatalProviderError(
                f"is unreachable: {error.detail}. Check the URL, and that the server is running."
            )
        is_timeout = error.code is ErrorCode.TIMEOUT
        if not self._failing_requests:
            if is_timeout:
                self._outage_start_time = max(self._last_success_time, now - self._timeout)
            else:
                self._outage_start_time = now + error.retry_after
        self._failing_requests.add(request_id)
        if in_flight_count and not is_timeout:
            return  # a slow model may still respond to the requests in flight
        failing_count = len(self._failing_requests)
        if failing_count >= MAX_CONSECUTIVE_FAILURES and now - self._outage_start_time >= MAX_OUTAGE_SECONDS:
            raise _make_open_error(failing_count, error)


def _make_open_error(failure_count: int, error: RequestError) -> JudgeError:
    return JudgeError(
        f"The judge is failing every call: stopped after {failure_count} consecutive failed requests "
        f"({error.cause}): {error.detail}\nRerun the command to resume from cached responses."
    )
