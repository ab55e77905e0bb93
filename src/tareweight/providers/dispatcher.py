"""Concurrent calls to a judge. A worker commits each response before it starts another call."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import suppress
from threading import Thread
from time import monotonic
from typing import Final, NamedTuple

from tareweight.core.error_codes import ErrorCode
from tareweight.core.protocols import Provider
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.providers.budget import JudgeBudget
from tareweight.providers.errors import DiscardedResponseError
from tareweight.providers.event_loop import submit_coroutine
from tareweight.providers.usage_tracker import UsageTracker

# After Ctrl-C or a fatal error, calls in flight get this long to return responses that will be billed.
SHUTDOWN_TIMEOUT_SECONDS: Final = 1.0
PROGRESS_INTERVAL_SECONDS: Final = 0.1
# Use one thread while a function completes `FAST_CALL_COUNT` calls per `SAMPLING_INTERVAL_SECONDS`.
SAMPLING_INTERVAL_SECONDS: Final = 0.002
FAST_CALL_COUNT: Final = 10
# Staggers the workers, which would otherwise each wait until all the others have built their requests.
MAX_CONCURRENT_STARTS: Final = 8

CallOutcome = ModelResponse | RequestError
BlockingCall = Callable[[JudgeRequest], ModelResponse]


class PendingCall(NamedTuple):
    key: str  # in the response cache
    request: JudgeRequest
    prompt: str  # empty for a function judge

    @property
    def text(self) -> str:
        """All the text that is billed as input."""
        return (self.request.system_prompt or "") + self.prompt


class Dispatcher:
    """Runs `calls` once. The calling thread only waits and reports progress, so it receives Ctrl-C."""

    def __init__(
        self,
        calls: Iterable[PendingCall],
        tracker: UsageTracker,
        concurrency: int,
        on_progress: Callable[[int], None],
    ) -> None:
        self._queue = deque(calls)
        self._tracker = tracker
        self._worker_count = min(concurrency, len(self._queue))
        self._on_progress = on_progress
        self._outcomes: dict[str, CallOutcome] = {}
        self._fatal_errors: list[BaseException] = []
        self._is_stopped = False

    def run_on_threads(self, function: BlockingCall) -> dict[str, CallOutcome]:
        """Call `function` on daemon threads. A `ThreadPoolExecutor` would block exit on a call that hangs."""
        threads = [self._start_thread(function)]
        try:
            while len(threads) < self._worker_count and self._queue and not self._is_stopped:
                previous_count = len(self._outcomes)
                threads[0].join(SAMPLING_INTERVAL_SECONDS)
                self._on_progress(len(self._outcomes))
                if len(self._outcomes) - previous_count < FAST_CALL_COUNT and self._queue:
                    threads += [self._start_thread(function) for _ in range(self._worker_count - 1)]
            for thread in threads:
                while thread.is_alive() and not self._is_stopped:
                    thread.join(PROGRESS_INTERVAL_SECONDS)
                    self._on_progress(len(self._outcomes))
        finally:
            self._is_stopped = True
            deadline = monotonic() + SHUTDOWN_TIMEOUT_SECONDS
            for thread in threads:
                thread.join(max(deadline - monotonic(), 0))
        return self._get_outcomes()

    def run_on_event_loop(self, provider: Provider, budget: JudgeBudget | None) -> dict[str, CallOutcome]:
        """Call `provider` on the shared event loop, within `budget`."""
        future = submit_coroutine(self._run_async_workers(provider, budget))
        try:
            while not self._is_stopped and not wait([future], PROGRESS_INTERVAL_SECONDS).done:
                self._on_progress(len(self._outcomes))
        finally:
            self._is_stopped = True
            try:
                wait([future], SHUTDOWN_TIMEOUT_SECONDS)
            finally:
                future.cancel()
        return self._get_outcomes()

    def _get_outcomes(self) -> dict[str, CallOutcome]:
        if self._fatal_errors:
            raise self._fatal_errors[0]
        return self._outcomes

    def _iter_calls(self) -> Iterator[PendingCall]:
        with suppress(IndexError):
            while not self._is_stopped:
                yield self._queue.popleft()

    def _start_thread(self, function: BlockingCall) -> Thread:
        thread = Thread(target=self._run_thread_worker, args=(function,), name="tare-judge", daemon=True)
        thread.start()
        return thread

    def _run_thread_worker(self, function: BlockingCall) -> None:
        try:
            for call in self._iter_calls():
                try:
                    self._record_response(call, function(call.request))
                except RequestError as error:
                    self._record_error(call, error)
                self._tracker.commit_responses()
        except BaseException as error:
            self._stop_workers(error)

    async def _run_async_workers(self, provider: Provider, budget: JudgeBudget | None) -> None:
        workers = (
            self._run_async_worker(provider, budget, index // MAX_CONCURRENT_STARTS)
            for index in range(self._worker_count)
        )
        await asyncio.gather(*workers)

    async def _run_async_worker(
        self, provider: Provider, budget: JudgeBudget | None, start_delay: int
    ) -> None:
        """`start_delay` is in iterations of the event loop."""
        try:
            for _ in range(start_delay):
                await asyncio.sleep(0)
            for call in self._iter_calls():
                if budget is not None:
                    await self._send_call_within_budget(provider, call, budget)
                else:
                    await self._send_call(provider, call)
                try:
                    await asyncio.sleep(0)  # responses that arrived together share one commit
                finally:
                    self._tracker.commit_responses()
        # An uncaught KeyboardInterrupt from a user's function would stop the shared event loop.
        except BaseException as error:
            self._stop_workers(error)

    async def _send_call_within_budget(
        self, provider: Provider, call: PendingCall, budget: JudgeBudget
    ) -> None:
        reserved_cost = await self._wait_for_reservation(call, budget)
        if reserved_cost is None:
            return
        billed_cost = None
        try:
            billed_cost = await self._send_call(provider, call)
        finally:
            budget.settle_cost(reserved_cost, billed_cost)

    async def _wait_for_reservation(self, call: PendingCall, budget: JudgeBudget) -> float | None:
        """Return the reserved cost, or None if the budget is exhausted or the dispatcher has stopped."""
        while not self._is_stopped:
            if (reserved_cost := budget.reserve_cost(call.text)) is not None:
                return reserved_cost
            if budget.shared.is_exhausted:
                self._record_error(call, RequestError(ErrorCode.BUDGET_EXHAUSTED))
                break
            await budget.shared.wait_for_settlement()
        return None

    async def _send_call(self, provider: Provider, call: PendingCall) -> float | None:
        """Send `call` and return its billed cost, or None if the price is unknown."""
        try:
            return self._record_response(call, await provider.complete_prompt(call.request, call.prompt)).cost
        except DiscardedResponseError as error:
            if error.should_retry:
                self._queue.appendleft(call)
            self._record_error(call, error)
            return self._tracker.record_usage(error.response).cost
        except RequestError as error:
            self._record_error(call, error)
            return 0.0

    def _record_response(self, call: PendingCall, response: ModelResponse) -> ModelResponse:
        priced_response = self._tracker.record_usage(response)
        self._outcomes[call.key] = priced_response
        self._tracker.queue_response(call.key, priced_response)
        return priced_response

    def _record_error(self, call: PendingCall, error: RequestError) -> None:
        # Store a copy, because the traceback of `error` keeps every frame of the call alive.
        self._outcomes[call.key] = RequestError(error.code, error.detail, error.argument)

    def _stop_workers(self, error: BaseException) -> None:
        self._fatal_errors.append(error)
        self._is_stopped = True
