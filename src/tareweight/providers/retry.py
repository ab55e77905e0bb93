"""Retries with exponential backoff, under a timeout, a concurrency limit and a circuit breaker."""

import asyncio
from collections.abc import Awaitable, Callable
from random import Random
from time import monotonic
from typing import Final, TypeVar

from tareweight.core.error_codes import ErrorCode
from tareweight.core.responses import RequestError
from tareweight.providers.circuit_breaker import CircuitBreaker
from tareweight.providers.errors import RetryableError
from tareweight.providers.rate_limit import AdaptiveConcurrencyLimiter

T = TypeVar("T")

MAX_ATTEMPTS: Final = 12  # at a 30% error rate, one request in two million fails all of them
MAX_ATTEMPTS_DURING_OUTAGE: Final = 4  # once two consecutive requests have failed
MAX_TIMEOUTS: Final = 4
INITIAL_BACKOFF_SECONDS: Final = 0.1
MAX_BACKOFF_SECONDS: Final = 1.0
MAX_OVERLOAD_BACKOFF_SECONDS: Final = 12.0  # so that the attempts span a per-minute rate limit


class RetryPolicy:
    """Shared by all requests to one server."""

    def __init__(self, concurrency: int, timeout: float) -> None:
        self._limiter = AdaptiveConcurrencyLimiter(concurrency)
        self._breaker = CircuitBreaker(timeout)
        self._timeout = timeout
        self._rng = Random()

    @property
    def success_count(self) -> int:
        return self._breaker.success_count

    async def call_with_retries(self, send_request: Callable[[], Awaitable[T]]) -> T:
        """Await `send_request()`, and call it again each time that it raises `RetryableError`."""
        failure_count_at_start = self._breaker.failure_count
        max_attempts = MAX_ATTEMPTS if failure_count_at_start < 2 else MAX_ATTEMPTS_DURING_OUTAGE
        try:
            return await self._run_attempts(send_request, max_attempts)
        except RequestError as error:
            self._breaker.record_failed_request(error, failure_count_at_start)
            raise

    async def _run_attempts(self, send_request: Callable[[], Awaitable[T]], max_attempts: int) -> T:
        attempt_count = timeout_count = 0
        while True:
            success_count_at_start = self.success_count
            try:
                return await self._run_attempt(send_request)
            except RetryableError as error:
                self._breaker.record_failed_attempt(error, send_request, self._limiter.in_flight_count)
                attempt_count += 1
                timeout_count += error.code is ErrorCode.TIMEOUT
                if attempt_count >= max_attempts or timeout_count >= MAX_TIMEOUTS:
                    raise
                await asyncio.sleep(self._compute_delay(error, attempt_count))
                # Neither a restart nor a rate limit while other requests succeed indicates a bad request.
                is_rate_limited = error.status in (402, 429) and self.success_count > success_count_at_start
                if is_rate_limited or (error.code is ErrorCode.UNREACHABLE and self.success_count):
                    attempt_count = min(attempt_count, MAX_ATTEMPTS_DURING_OUTAGE - 2)

    async def _run_attempt(self, send_request: Callable[[], Awaitable[T]]) -> T:
        async with self._limiter:
            start_time = monotonic()
            try:
                async with asyncio.timeout(self._timeout):
                    result = await send_request()
            except TimeoutError:
                self._limiter.decrease_limit(start_time)
                detail = f"No response within `timeout` ({self._timeout:g} s)."
                raise RetryableError(ErrorCode.TIMEOUT, detail) from None
            except RetryableError as error:
                if error.is_overload:
                    self._limiter.decrease_limit(start_time)
                raise
            self._limiter.increase_limit()
            self._breaker.record_success()
            return result

    def _compute_delay(self, error: RetryableError, attempt_count: int) -> float:
        max_backoff = MAX_OVERLOAD_BACKOFF_SECONDS if error.is_overload else MAX_BACKOFF_SECONDS
        backoff = min(INITIAL_BACKOFF_SECONDS * 2.0 ** (attempt_count - 1), max_backoff)
        return error.retry_after + backoff * self._rng.uniform(0.5, 1)
