"""A Python function as the judge."""

from dataclasses import replace

from msgspec import json, structs

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.hashing import compute_digest
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.core.signature import JudgeSignature
from tareweight.judges.base import CachingEvaluator
from tareweight.judges.context import JudgingContext
from tareweight.judges.function_provider import FunctionProvider, decode_return_value
from tareweight.judges.parsing.return_values import parse_return_value
from tareweight.judges.signatures import build_signature
from tareweight.judges.source_digest import compute_source_digest
from tareweight.providers.dispatcher import CallOutcome, Dispatcher, PendingCall

_encode_arguments = json.Encoder(enc_hook=repr).encode


class FunctionEvaluator(CachingEvaluator):
    """Calls the user's function for each request. Results are cached only under a `version`."""

    batch_discount: float | None = None

    def __init__(self, judge: Judge, context: JudgingContext) -> None:
        self._source_digest = ""
        if judge.python and judge.version is not None:
            self._source_digest = compute_source_digest(judge.python, context.base_directory)
        judge_id = compute_digest("python", judge.name, judge.version, judge.rubric, self._source_digest)
        super().__init__(judge, context, judge_id)
        self._provider = FunctionProvider(judge, context.base_directory)

    @property
    def is_lockable(self) -> bool:
        return self._judge.version is not None

    def get_signature(self, criterion: Criterion) -> JudgeSignature:
        signature = build_signature(self._judge, criterion, self._judge.version or None)
        return replace(signature, source=self._source_digest)

    def close(self) -> None:
        """A function has no resources to release."""

    def _build_call(self, criterion: Criterion, request: JudgeRequest) -> PendingCall:
        arguments = _encode_arguments(self._provider.get_arguments(request)).decode()
        return PendingCall(
            compute_digest(self._tracker.judge_id, arguments, request.repeat_index), request, ""
        )

    def _send_calls(self, criterion: Criterion, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        """A call's price is known in advance, so only the calls that the budget covers are made."""
        budget, price = self._context.budget, self._call_price
        if budget is None or not price:
            return super()._send_calls(criterion, calls)
        affordable_count = max(int(round(budget.available_usd / price, 6)), 0)
        affordable_calls, other_calls = calls[:affordable_count], calls[affordable_count:]
        budget.spent_usd += price * len(affordable_calls)
        budget.is_exhausted |= bool(other_calls)
        outcomes = super()._send_calls(criterion, affordable_calls)
        return outcomes | {call.key: RequestError(ErrorCode.BUDGET_EXHAUSTED) for call in other_calls}

    @property
    def _call_price(self) -> float | None:
        price = self._judge.price
        return price.call if price and "call" in price.model_fields_set else None

    def _run_dispatcher(self, criterion: Criterion, dispatcher: Dispatcher) -> dict[str, CallOutcome]:
        if self._provider.is_async:
            return dispatcher.run_on_event_loop(self._provider, budget=None)
        return dispatcher.run_on_threads(self._provider.call_function)

    def _parse_response(self, criterion: Criterion, response: ModelResponse) -> Judgement:
        verdict, reason = decode_return_value(response.text or "")
        judgement = parse_return_value(
            verdict, reason, criterion.scale, self._judge.numeric_scale, self._verdict_format
        )
        return judgement if response.cost is None else structs.replace(judgement, cost=response.cost)

    def _require_price(self) -> None:
        if self._call_price is None:
            raise InputError(
                f"`budget` cannot be enforced, since the function {self._judge.name} has no price. "
                "Remove `budget`, or under `judge`, add `price: {call: ...}` in USD."
            )

    def _estimate_cost(self, calls: list[PendingCall], cached_responses: list[ModelResponse]) -> float | None:
        return None if self._call_price is None else self._call_price * len(calls)
