"""Deduplication, caching and version tracking, for evaluators that call a model or a function."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, RequestError
from tareweight.core.usage import Usage
from tareweight.judges.context import JudgingContext
from tareweight.judges.parsing.suggestions import suggest_settings
from tareweight.judges.parsing.verdict_format import VerdictFormat
from tareweight.judges.readability import ReadabilityMonitor
from tareweight.providers.dispatcher import CallOutcome, Dispatcher, PendingCall
from tareweight.providers.usage_tracker import UsageTracker

_EXCERPT_LENGTH: Final = 120


class CallPlan(NamedTuple):
    keys: list[str]  # one per request, in order
    calls: list[PendingCall]  # one per distinct key


class CachingEvaluator(ABC):
    """Sends each distinct request once, unless the current model version's response is cached."""

    def __init__(self, judge: Judge, context: JudgingContext, judge_id: str) -> None:
        """`judge_id` is a digest of every setting that affects a response, and is part of each cache key."""
        self.versions: set[str] = set()
        self._judge = judge
        self._context = context
        self._tracker = UsageTracker(judge, judge_id, context.cache if self.is_lockable else None)
        self._verdict_format = VerdictFormat.from_judge(judge)
        self._monitor = ReadabilityMonitor()
        self._format_warning: str | None = None
        self._completed_count = 0
        self._total_count = 0
        context.register_tracker(self._tracker)

    @property
    @abstractmethod
    def is_lockable(self) -> bool:
        """Whether the signature identifies the judge. If not, its responses are not cached."""

    @property
    def is_budget_exhausted(self) -> bool:
        return self._context.is_budget_exhausted

    def judge_requests(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        """Return a judgement for each request, in order, all from one model version."""
        keys, calls = self._plan_calls(criterion, requests)
        if calls and self._context.budget:
            self._require_price()
        self._completed_count, self._total_count = 0, len(calls)
        outcomes = self._resolve_calls(criterion, calls)
        if outdated_calls := self._find_outdated_calls(calls, outcomes):
            self._total_count += len(outdated_calls)
            outcomes |= self._resolve_calls(criterion, outdated_calls)
            for call in self._find_outdated_calls(calls, outcomes):
                detail = "The server alternates between model versions."
                outcomes[call.key] = RequestError(ErrorCode.VERSION_UNSTABLE, detail)
        self._completed_count = self._total_count
        self._report_progress()
        judgements = {call.key: self._to_judgement(criterion, outcomes[call.key]) for call in calls}
        self._check_readability(criterion, ((call.request, judgements[call.key]) for call in calls))
        return [judgements[key] for key in keys]

    def get_warnings(self) -> list[str]:
        return [self._format_warning] if self._format_warning else []

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        """Return the calls that `judge_requests` would make now, and their approximate cost."""
        calls = self._plan_calls(criterion, requests).calls
        cached = self._tracker.get_cached_responses([call.key for call in calls])
        uncached_calls = [call for call in calls if call.request.bypass_cache or call.key not in cached]
        if not uncached_calls:
            return Usage()
        cost = self._estimate_cost(uncached_calls, list(cached.values()))
        unpriced_call_count = len(uncached_calls) if cost is None else 0
        return Usage(len(uncached_calls), cost or 0.0, unpriced_call_count)

    @abstractmethod
    def _build_call(self, criterion: Criterion, request: JudgeRequest) -> PendingCall: ...

    @abstractmethod
    def _run_dispatcher(self, criterion: Criterion, dispatcher: Dispatcher) -> dict[str, CallOutcome]: ...

    @abstractmethod
    def _parse_response(self, criterion: Criterion, response: ModelResponse) -> Judgement: ...

    @abstractmethod
    def _require_price(self) -> None:
        """Raise `InputError` if the price is unknown, since a budget cannot be enforced then."""

    @abstractmethod
    def _estimate_cost(self, calls: list[PendingCall], cached_responses: list[ModelResponse]) -> float | None:
        """Return the approximate cost of `calls` in USD, or None if the price is unknown."""

    def _plan_calls(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> CallPlan:
        keys: list[str] = []
        calls_by_key: dict[str, PendingCall] = {}
        answer_count = 2 if criterion.mode == "pairwise" else 1
        for request in requests:
            if len(request.answers) != answer_count:
                raise ValueError(
                    f"expected {answer_count=} in {criterion.mode} mode, got {len(request.answers)}"
                )
            call = self._build_call(criterion, request)
            keys.append(call.key)
            if request.bypass_cache or call.key not in calls_by_key:
                calls_by_key[call.key] = call
        return CallPlan(keys, list(calls_by_key.values()))

    def _resolve_calls(self, criterion: Criterion, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        """Send the calls that bypass the cache first: they reveal the version that the lookup needs."""
        self._tracker.discard_old_versions()
        outcomes = self._send_calls(criterion, [call for call in calls if call.request.bypass_cache])
        cached = self._tracker.get_cached_responses([call.key for call in calls if call.key not in outcomes])
        self._completed_count += len(cached)
        outcomes |= cached
        cache_misses = [call for call in calls if call.key not in outcomes]
        if cache_misses:
            cache_hits = (call for call in calls if call.key in cached)
            self._check_readability(
                criterion,
                ((call.request, self._parse_response(criterion, cached[call.key])) for call in cache_hits),
            )
        if self._monitor.is_unreadable:
            return outcomes | {call.key: RequestError(ErrorCode.SKIPPED_UNREADABLE) for call in cache_misses}
        return outcomes | self._send_cache_misses(criterion, cache_misses)

    def _check_readability(
        self, criterion: Criterion, judged: Iterable[tuple[JudgeRequest, Judgement]]
    ) -> None:
        for request, judgement in judged:
            if self._monitor.is_decided:
                break
            self._monitor.add_judgement(request, judgement)
        if self._monitor.is_unreadable:
            texts = [judgement.reason for judgement in self._monitor.unreadable]
            lines = suggest_settings(texts, criterion.scale, self._verdict_format)
            self._format_warning = (
                f"The first replies of {self._judge.name} gave no readable verdict. "
                f"One was {_truncate_text(texts[0])!r}. Under `judge`, add:\n  " + "\n  ".join(lines)
            )

    def _send_cache_misses(self, criterion: Criterion, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        """Send calls whose responses may be deferred, as by a batch API."""
        return self._send_calls(criterion, calls)

    def _send_calls(self, criterion: Criterion, calls: list[PendingCall]) -> dict[str, CallOutcome]:
        if not calls:
            return {}
        self._report_progress()
        dispatcher = Dispatcher(calls, self._tracker, self._judge.concurrency, self._report_progress)
        outcomes = self._run_dispatcher(criterion, dispatcher)
        self._completed_count += len(calls)
        return outcomes

    def _find_outdated_calls(
        self, calls: list[PendingCall], outcomes: dict[str, CallOutcome]
    ) -> list[PendingCall]:
        version = self._tracker.version
        return [
            call
            for call in calls
            if isinstance(outcome := outcomes[call.key], ModelResponse) and outcome.version != version
        ]

    def _to_judgement(self, criterion: Criterion, outcome: CallOutcome) -> Judgement:
        if isinstance(outcome, RequestError):
            return Judgement(reason=outcome.detail, error=outcome.code, error_argument=outcome.argument)
        if outcome.version:
            self.versions.add(outcome.version)
        return self._parse_response(criterion, outcome)

    def _report_progress(self, dispatched_count: int = 0) -> None:
        if progress := self._context.progress:
            progress(self._completed_count + dispatched_count, self._total_count, self._context.usage)


def _truncate_text(text: str) -> str:
    """Keep both ends, since a verdict opens or closes a response."""
    if len(text) <= 2 * _EXCERPT_LENGTH:
        return text
    return f"{text[:_EXCERPT_LENGTH]} … {text[-_EXCERPT_LENGTH:]}"
