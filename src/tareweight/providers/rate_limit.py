"""Adapts the number of concurrent requests to what a server can handle."""

import asyncio
from time import monotonic
from typing import Final

DECREASE_FACTOR: Final = 0.75
INCREASE_STEP: Final = 0.25


class AdaptiveConcurrencyLimiter:
    """An additive-increase, multiplicative-decrease limit between 1 and `max_concurrency`.

    Enter it for the duration of each request. A new limit takes effect as requests finish.
    """

    def __init__(self, max_concurrency: int) -> None:
        self.in_flight_count = 0
        self._max_concurrency = max_concurrency
        self._limit = float(max_concurrency)
        self._last_decrease_time = 0.0
        self._semaphore = asyncio.Semaphore(max_concurrency)
        self._permit_count = max_concurrency  # held or available

    async def __aenter__(self) -> None:
        await self._semaphore.acquire()
        self.in_flight_count += 1

    async def __aexit__(self, *_: object) -> None:
        self.in_flight_count -= 1
        self._permit_count -= 1
        while self._permit_count < int(self._limit):
            self._permit_count += 1
            self._semaphore.release()

    def decrease_limit(self, request_start_time: float) -> None:
        # A request that started before the last decrease is no evidence about the current limit.
        if request_start_time >= self._last_decrease_time:
            self._limit = max(1.0, self._limit * DECREASE_FACTOR)
            self._last_decrease_time = monotonic()

    def increase_limit(self) -> None:
        self._limit = min(self._max_concurrency, self._limit + INCREASE_STEP)
