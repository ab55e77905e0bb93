"""A language model as the judge, hosted or local."""

import dataclasses
import os
import re
from collections.abc import Sequence
from concurrent.futures import wait
from functools import cached_property, partial
from typing import Final

from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError, JudgeError
from tareweight.core.hashing import compute_digest
from tareweight.core.judgements import Judgement
from tareweight.core.protocols import Provider
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.core.responses import ModelResponse
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage
from tareweight.judges.base import CachingEvaluator
from tareweight.judges.context import JudgingContext
from tareweight.judges.parsing.parser import parse_response
from tareweight.judges.parsing.probabilities import extract_probabilities
from tareweight.judges.parsing.verdict_format import VerdictFormat
from tareweight.judges.parsing.verdict_grammar import get_grammar
from tareweight.judges.prompts import (
    compute_prompt_digest,
    find_empty_column,
    render_prompt,
    render_system_prompt,
)
from tareweight.judges.readability import MonitoredProvider
from tareweight.judges.signatures import build_signature, compute_address_digest, compute_options_digest
from tareweight.providers.batch_runner import BatchRunner
from tareweight.providers.batch_state import BatchStateStore
from tareweight.providers.budget import JudgeBudget
from tareweight.providers.dispatcher import CallOutcome, Dispatcher, PendingCall
from tareweight.providers.errors import FatalProviderError
from tareweight.providers.event_loop import run_coroutine, submit_coroutine
from tareweight.providers.http_provider import HttpProvider
from tareweight.providers.local.provider import LocalProvider
from tareweight.providers.prices import BATCH_PRICE_FACTOR, PriceTable
from tareweight.providers.request_parameters import DEFAULT_MAX_TOKENS
from tareweight.providers.transport import BASE_URL_VARIABLES

CLOSE_TIMEOUT_SECONDS: Final = 0.5
MEAN_BYTES_PER_TOKEN: Final = 4
TYPICAL_OUTPUT_TOKENS: Final = 60
MAX_CHAT_TEMPLATE_TOKENS: Final = 100

_PINNED_MODEL_NAME = re.compile(r"\d{4}-?\d\d-?\d\d|[-@_:]v?\d{3,4}$|[-@_:]v\d|^claude-\w+-\d+-\d+$")


class LlmEvaluator(CachingEvaluator):
    """Renders a prompt for each request, sends it to the judge's provider, and parses the response."""

    def __init__(self, judge: Judge, context: JudgingContext, *, is_batched: bool) -> None:
        super().__init__(judge, context, _compute_judge_id(judge))
        self._is_batched = is_batched
        self._budget = JudgeBudget(context.budget, self._estimate_max_cost) if context.budget else None
        self._open_provider: Provider | None = None

    @property
    def is_lockable(self) -> bool:
        return True

    @property
    def batch_discount(self) -> float | None:
        has_batch_api = self._judge.has_batch_api and not self._judge.base_url
        return BATCH_PRICE_FACTOR if has_batch_api else None

    def get_signature(self, criterion: Criterion) -> JudgeSignature:
        return dataclasses.replace(
            build_signature(self._judge, criterion, self._tracker.version or None),
            prompt=compute_prompt_digest(self._judge, criterion),
            temperature=self._http_provider.temperature if self._http_provider else None,
            address=compute_address_digest(_get_base_url(self._judge)),
        )

    def judge_requests(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        empty_columns = [find_empty_column(criterion, request.item) for request in requests]
        complete_requests = [
            request for request, name in zip(requests, empty_columns, strict=True) if not name
        ]
        if complete_requests and requests[0].bypass_cache:
            complete_requests = bypass_cache_for_first(complete_requests)
        judgements = iter(self._judge_complete_requests(criterion, complete_requests))
        return [
            Judgement(error=ErrorCode.EMPTY_COLUMN, error_argument=name) if name else next(judgements)
            for name in empty_columns
        ]

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        complete_requests = [
            request for request in requests if not find_empty_column(criterion, request.item)
        ]
        return super().estimate_usage(criterion, complete_requests)

    def _judge_complete_requests(
        self, criterion: Criterion, requests: Sequence[JudgeRequest]
    ) -> list[Judgement]:
        try:
            return super().judge_requests(criterion, requests)
        except FatalProviderError as error:
            assert self._http_provider is not None
            error_type = JudgeError if self._context.usage.call_count else InputError
            raise error_type(self._http_provider.describe_error(error)) from None

    def get_warnings(self) -> list[str]:
        warnings = super().get_warnings()
        if self._judge.provider not in BASE_URL_VARIABLES:
            return warnings
        if warning := _get_unpinned_model_warning(self._judge.name, self._tracker.version):
            warnings.append(warning)
        if not self._is_batched and BatchStateStore(self._tracker).list_submissions():
            warnings.append(
                "This judge has a batch that is billed but not yet collected. --batch collects it."
            )
        return warnings

    def close(self) -> None:
        if self._open_provider:
            wait([submit_coroutine(self._open_provider.close())], CLOSE_TIMEOUT_SECONDS)

    @cached_property
    def _http_provider(self) -> HttpProvider | None:
        if self._context.provider or self._judge.provider not in BASE_URL_VARIABLES:
            return None
        provider = HttpProvider(self._judge, self._tracker.state)
        self._tracker.get_provider_state = provider.get_learned_state
        self._open_provider = provider
        return provider

    def _get_provider(self) -> Provider:
        """Return the provider. Creating a local one loads its model, so call this only on a cache miss."""
        if self._open_provider is None:
            self._open_provider = (
                self._context.provider
                or self._http_provider
                or LocalProvider(self._judge, self._context.executor, self._context.base_directory)
            )
        return self._open_provider

    def _build_call(self, criterion: Criterion, request: JudgeRequest) -> PendingCall:
        prompt = render_prompt(self._judge, criterion, request)
        key = compute_digest(self._tracker.judge_id, prompt, request.repeat_index)
        if system_prompt := render_system_prompt(self._judge, criterion, request):
            return PendingCall(
                compute_digest(key, system_prompt), replace(request, system_prompt=system_prompt), prompt
            )
        return PendingCall(key, request, prompt)

    def _run_dispatcher(self, criterion: Criterion, dispatcher: Dispatcher) -> dict[str, CallOutcome]:
        provider = self._get_provider()
        if not self._monitor.is_readable:
            provider = MonitoredProvider(provider, self._monitor, partial(self._parse_response, criterion))
        return dispatcher.run_on_event_loop(provider, self._budget)

    def _send_cache_misses(self, criterion: Criterion, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        if not (calls and self._is_batched):
            return self._send_calls(criterion, calls)
        assert self._http_provider is not None
        batch_runner = BatchRunner(self._judge, self._http_provider, self._tracker, self._budget)
        return run_coroutine(batch_runner.run_calls(calls))

    def _parse_response(self, criterion: Criterion, response: ModelResponse) -> Judgement:
        # A local model's response is in the scale's own words, whatever its prompt asked for.
        verdict_format = VerdictFormat() if self._judge.provider == "local" else self._verdict_format
        judgement = parse_response(response.text, response.finish_reason, criterion.scale, verdict_format)
        probabilities = None
        if judgement.value is not None and (response.token_probabilities or response.verdict_probabilities):
            grammar = get_grammar(criterion.scale, verdict_format.verdict_map)
            probabilities = extract_probabilities(response, judgement.value, grammar)
        return replace(judgement, cost=response.cost, probabilities=probabilities)

    def _require_price(self) -> None:
        self._get_price_table_for_budget()

    def _get_price_table_for_budget(self) -> PriceTable | None:
        """Return None for a deployment whose model, and so its price, only the first response reveals."""
        if price_table := self._tracker.get_price_table():
            return price_table
        if self._judge.provider in ("azure", "foundry") and self._tracker.version is None:
            return None
        raise InputError(
            f"`budget` cannot be enforced, since the price of {self._judge.name} is unknown. "
            "Under `judge`, add `price: {input: ..., output: ...}` in USD per million tokens."
        )

    def _estimate_max_cost(self, prompt: str) -> float | None:
        """Return an upper bound on the cost of a call, given that a token is at least one byte."""
        if (price_table := self._get_price_table_for_budget()) is None:
            return None
        if self._http_provider:
            max_output_tokens = self._http_provider.max_tokens
        else:
            max_output_tokens = self._judge.max_tokens or DEFAULT_MAX_TOKENS
        max_input_tokens = len(prompt.encode()) + MAX_CHAT_TEMPLATE_TOKENS
        return price_table.compute_max_cost(max_input_tokens, max_output_tokens)

    def _estimate_cost(self, calls: list[PendingCall], cached_responses: list[ModelResponse]) -> float | None:
        price_table = self._tracker.get_price_table()
        if price_table is None:
            return None
        output_tokens = self._estimate_output_tokens(cached_responses)
        costs = []
        for call in calls:
            cost = price_table.compute_cost(len(call.text.encode()) // MEAN_BYTES_PER_TOKEN, output_tokens)
            is_batched = self._is_batched and not call.request.bypass_cache
            costs.append(cost * BATCH_PRICE_FACTOR if is_batched else cost)
        return sum(costs)

    def _estimate_output_tokens(self, cached_responses: list[ModelResponse]) -> int:
        token_counts = [response.output_tokens for response in cached_responses if response.output_tokens]
        if token_counts:
            return sum(token_counts) // len(token_counts)
        return min(TYPICAL_OUTPUT_TOKENS, self._judge.max_tokens or DEFAULT_MAX_TOKENS)


def _compute_judge_id(judge: Judge) -> str:
    """A hosted judge's verdict format is left out, so that correcting it reuses the cached responses."""
    settings: tuple[object, ...]
    if judge.provider == "local":
        # A local model chooses among the values of the scale, which a custom prompt may not mention.
        settings = ("local", judge.name, judge.scale, judge.numeric_scale.pass_at, judge.ties)
        options = compute_options_digest(judge, ("verdict_map",))
    else:
        temperature = None if judge.temperature is None else float(judge.temperature)
        settings = (
            judge.provider,
            judge.name,
            _get_base_url(judge).rstrip("/"),
            temperature,
            judge.max_tokens,
        )
        options = compute_options_digest(judge, ("reasoning_effort", "extra_body", "logprobs"))
    return compute_digest(*settings, options) if options else compute_digest(*settings)


def _get_base_url(judge: Judge) -> str:
    return judge.base_url or os.environ.get(BASE_URL_VARIABLES.get(judge.provider, ""), "")


def _get_unpinned_model_warning(name: str, version: str | None) -> str | None:
    risk = "so the model can change without notice"
    if version and version != name:
        return f"'{name}' answers as '{version}', {risk}. Pin that version, if the provider accepts it."
    if not _PINNED_MODEL_NAME.search(name):
        return f"'{name}' names no date or version, {risk}. Pin a dated version, if there is one."
    return None
