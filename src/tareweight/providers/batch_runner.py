"""Runs calls through a provider's batch API: one command submits them, and a later one collects them."""

import asyncio
import re
from time import time
from typing import Final

from msgspec import DecodeError, json

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import BatchPending, JudgeError
from tareweight.core.formatting import format_count
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.providers.batch_apis import (
    AnthropicBatchApi,
    BatchItemResponse,
    CompletedBatch,
    OpenAiBatchApi,
)
from tareweight.providers.batch_planning import estimate_queue_capacity, plan_batches
from tareweight.providers.batch_state import BatchStateStore, BatchSubmission, FailedAttempt
from tareweight.providers.budget import JudgeBudget
from tareweight.providers.dispatcher import CallOutcome, PendingCall
from tareweight.providers.errors import (
    DiscardedResponseError,
    FatalProviderError,
    RetryableError,
    UnsupportedParameterError,
)
from tareweight.providers.http_provider import HttpProvider
from tareweight.providers.prices import BATCH_PRICE_FACTOR
from tareweight.providers.usage_tracker import UsageTracker

# A batch that the provider does not list this long after the submission's timeout was never created.
MAX_LISTING_DELAY_SECONDS: Final = 60


class BatchRunner:
    def __init__(
        self, judge: Judge, provider: HttpProvider, tracker: UsageTracker, budget: JudgeBudget | None
    ) -> None:
        self._timeout = judge.timeout
        self._provider = provider
        self._tracker = tracker
        self._budget = budget
        self._api = AnthropicBatchApi(provider) if judge.provider == "anthropic" else OpenAiBatchApi(provider)
        tracker.reload_state()
        self._state = BatchStateStore(tracker)
        self._calls: dict[str, PendingCall] = {}
        self._outcomes: dict[str, CallOutcome] = {}
        self._rejected_sizes: list[int] = []  # of the batches that did not fit in the provider's queue
        self._notices: list[str] = []

    async def run_calls(self, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        """Collect completed batches and submit the remaining `calls`. Raise `BatchPending` if any is open."""
        self._calls, self._outcomes = {call.key: call for call in calls}, {}
        try:
            await self._submit_remaining(await self._collect_batches())
        except RequestError as error:
            raise JudgeError(f"The batch API failed ({error.cause}): {error.detail}") from None
        except (DecodeError, LookupError, TypeError) as error:
            raise JudgeError(f"The batch API's response cannot be parsed ({error!r}). Try again.") from None
        return {
            key: self._outcomes.get(key) or RequestError(ErrorCode.BUDGET_EXHAUSTED) for key in self._calls
        }

    async def _collect_batches(self) -> list[BatchSubmission]:
        """Record every outcome that is available, and return the submissions that are still open."""
        keys = self._calls.keys()
        submissions = [
            submission
            for submission in self._state.list_submissions()
            if not keys.isdisjoint(submission.keys)
        ]
        if self._budget and submissions:
            self._budget.shared.restore_spending(
                max(submission.spent_before_usd for submission in submissions)
            )
        open_submissions = [
            submission for submission in submissions if not await self._try_collect(submission)
        ]
        for submission in submissions:
            self._hold_cost(submission, is_open=submission in open_submissions)
        if submissions:
            self._update_queue_capacity(sum(len(submission.keys) for submission in submissions))
        self._outcomes.update(self._tracker.get_cached_responses(keys - self._outcomes.keys()))
        for key, failure in self._state.failures.items():
            if failure.is_final:
                self._outcomes.setdefault(key, RequestError(failure.code, failure.detail, failure.argument))
        return open_submissions

    def _hold_cost(self, submission: BatchSubmission, *, is_open: bool) -> None:
        if self._budget:
            self._budget.shared.open_batch_costs[submission.state_key] = submission.max_cost_usd * is_open

    def _update_queue_capacity(self, submitted_count: int) -> None:
        capacity = estimate_queue_capacity(
            self._state.get_queue_capacity(), submitted_count, self._rejected_sizes
        )
        if capacity == 0:
            raise JudgeError(
                "The provider's batch queue has no room for one request (token_limit_exceeded). "
                "Run the same command when the organization's other batches have finished."
            )
        if capacity:
            self._state.set_queue_capacity(capacity)
        if self._rejected_sizes:
            self._notices.append("The provider's batch queue was full, so calls are submitted in parts.")

    async def _try_collect(self, submission: BatchSubmission) -> bool:
        """Record the results of `submission` and delete it. Return False if it is still open."""
        while batch_id := submission.batch_id or await self._find_batch_id(submission):
            if (batch := await self._api.fetch_results(batch_id)) is None:
                return False
            if batch.responses.keys() <= set(submission.keys):
                self._record_batch(submission, batch)
                return True
            submission.foreign_batch_ids.append(batch_id)
            submission.batch_id = None
            self._state.update_submission(submission)
        if time() - submission.created_at < self._timeout + MAX_LISTING_DELAY_SECONDS:
            return False
        self._state.delete_submission(submission)
        return True

    async def _find_batch_id(self, submission: BatchSubmission) -> str | None:
        """Search the provider's list for a batch whose creation response was lost, and persist its id."""
        excluded_ids = {other.batch_id for other in self._state.list_submissions()}
        excluded_ids.update(submission.foreign_batch_ids)
        async for batch in self._api.list_batches(submission.created_at):
            if batch["id"] in excluded_ids:
                continue
            if self._api.matches_submission(batch, submission.token, len(submission.keys)):
                submission.batch_id = str(batch["id"])
                self._state.update_submission(submission)
                return submission.batch_id
        return None

    def _record_batch(self, submission: BatchSubmission, batch: CompletedBatch) -> None:
        fatal_error = None
        for key, item in batch.responses.items():
            try:
                if item is not None:
                    self._record_item(key, item, submission.request_body)
            except FatalProviderError as error:
                fatal_error = error
        self._tracker.commit_responses()
        self._tracker.update_state(self._provider.get_learned_state())
        self._state.delete_submission(submission)
        if batch.has_deleted_results:
            self._notices.append(f"The provider no longer has the results of {submission.batch_id}.")
        if batch.is_queue_full:
            self._rejected_sizes.append(len(submission.keys))
        elif batch.error:
            raise JudgeError(
                f"The batch {submission.batch_id} failed: {self._provider.format_error_body(batch.error)}\n"
                "Run the same command to submit it again."
            )
        if fatal_error:
            raise fatal_error

    def _record_item(self, key: str, item: BatchItemResponse, request_body: dict[str, object]) -> None:
        """Record a response or a failure. A request that gets neither is submitted again."""
        prompt = self._calls[key].prompt if key in self._calls else ""
        try:
            parsed = self._provider.parse_response(item.status, {}, item.body, request_body)
            response = self._record_usage(self._provider.validate_response(parsed, prompt, request_body))
        except UnsupportedParameterError:
            return
        except RequestError as error:
            # Each attempt takes a batch, so the limit is lowered only if the message names it.
            max_tokens = self._provider.find_lower_max_tokens(error, request_body)
            if max_tokens and re.search(r"max_\w*tokens", error.detail):
                self._provider.parameters.set_max_tokens_ceiling(max_tokens)
                return
            should_retry = isinstance(error, RetryableError)
            if isinstance(error, DiscardedResponseError):
                self._record_usage(error.response)
                should_retry = error.should_retry
            is_final = key in self._state.failures or not should_retry
            self._state.failures[key] = FailedAttempt(
                error.argument, error.detail, is_final, time(), error.code
            )
        else:
            self._outcomes[key] = response
            self._tracker.queue_response(key, response)

    def _record_usage(self, response: ModelResponse) -> ModelResponse:
        response = self._tracker.record_usage(response, BATCH_PRICE_FACTOR)
        if self._budget:
            self._budget.shared.spent_usd += response.cost or 0.0
        return response

    async def _submit_remaining(self, open_submissions: list[BatchSubmission]) -> None:
        handled_keys = self._outcomes.keys() | {
            key for submission in open_submissions for key in submission.keys
        }
        calls = [call for key, call in self._calls.items() if key not in handled_keys]
        calls = self._limit_to_budget(calls)
        enqueued_count = sum(len(submission.keys) for submission in open_submissions)
        batches = plan_batches(calls, self._state.get_queue_capacity(), enqueued_count)
        new_submissions = [await self._submit_batch(batch) for batch in batches]
        if open_submissions or new_submissions:
            status = _describe_submissions(open_submissions + new_submissions, is_new=bool(new_submissions))
            if waiting_count := len(calls) - sum(map(len, batches)):
                status += f" It will then submit more of the remaining {format_count(waiting_count, 'call')}."
            raise BatchPending(" ".join([*self._notices, status]))

    def _limit_to_budget(self, calls: list[PendingCall]) -> list[PendingCall]:
        if self._budget is None:
            return calls
        budget = self._budget.shared
        remaining_usd = budget.available_usd
        for index, call in enumerate(calls):
            remaining_usd -= self._estimate_max_cost(call)
            if remaining_usd < 0:
                budget.is_exhausted = True
                return calls[:index]
        return calls

    def _estimate_max_cost(self, call: PendingCall) -> float:
        return self._budget.estimate_max_cost(call.text) * BATCH_PRICE_FACTOR if self._budget else 0.0

    async def _submit_batch(self, calls: list[PendingCall]) -> BatchSubmission:
        parameters = self._provider.parameters
        submission = BatchSubmission(
            keys=[call.key for call in calls],
            created_at=time(),
            request_body=parameters.build_body("", None, parameters.max_tokens),
            spent_before_usd=self._budget.shared.spent_usd if self._budget else 0.0,
            max_cost_usd=sum(map(self._estimate_max_cost, calls)),
        )
        bodies = {
            call.key: parameters.build_body(call.prompt, call.request.system_prompt, parameters.max_tokens)
            for call in calls
        }
        request = await self._api.prepare_request(bodies, submission.token)
        if self._state.create_submission(submission):
            await self._create_batch(submission, request)
        self._hold_cost(submission, is_open=True)
        return submission

    async def _create_batch(self, submission: BatchSubmission, request: bytes) -> None:
        """Send `request` exactly once: neither API is idempotent, and each duplicate would be billed.

        `submission` is deleted only if the batch was certainly not created. If that is unknown, it is kept
        without a `batch_id`, and the next command searches for the batch.
        """
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._provider.transport.send_request(self._api.path, request)
        except TimeoutError:
            return
        except RetryableError as error:
            if error.code is not ErrorCode.UNREACHABLE:
                return
            self._state.delete_submission(submission)
            raise
        if response.status == 200:
            submission.batch_id = json.decode(response.body)["id"]
            self._state.update_submission(submission)
        elif 300 <= response.status < 500 and response.status != 408:
            self._state.delete_submission(submission)
            self._provider.raise_for_status(response)


def _describe_submissions(submissions: list[BatchSubmission], *, is_new: bool) -> str:
    batch_ids = [submission.batch_id for submission in submissions if submission.batch_id]
    if len(batch_ids) < len(submissions):
        return (
            "The provider has not confirmed that it received the batch. Run the same command in a few "
            "minutes: it will search for the batch, and submit again only if there is none."
        )
    prefix = "Submitted: the provider is" if is_new else "The provider is still"
    call_count = format_count(sum(len(submission.keys) for submission in submissions), "call")
    return (
        f"{prefix} working on {call_count} ({', '.join(batch_ids)}), which can take 24 hours. "
        "Run the same command later to collect the responses."
    )
