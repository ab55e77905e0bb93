"""The resources that all evaluators of one command share."""

from concurrent.futures import Executor
from pathlib import Path

from tareweight.core.protocols import Provider, ResponseCache
from tareweight.core.usage import ProgressCallback, Usage
from tareweight.providers.budget import Budget
from tareweight.providers.usage_tracker import UsageTracker


class JudgingContext:
    """One cache, one budget and one usage total for any number of evaluators.

    Args:
        cache: Where responses are persisted. None disables caching.
        budget_usd: The limit on the combined cost of all evaluators. None is unlimited.
        progress: Receives the progress of each `judge_requests` call.
        batch: Whether hosted models are called through their provider's batch API.
        executor: Runs local models. None runs them in this process.
        base_directory: The base of relative paths to functions and local models.
        provider: Completes prompts instead of the provider that a judge names.
    """

    def __init__(
        self,
        *,
        cache: ResponseCache | None = None,
        budget_usd: float | None = None,
        progress: ProgressCallback | None = None,
        batch: bool = False,
        executor: Executor | None = None,
        base_directory: Path = Path(),
        provider: Provider | None = None,
    ) -> None:
        self.cache = cache
        self.budget = None if budget_usd is None else Budget(budget_usd)
        self.progress = progress
        self.batch = batch
        self.executor = executor
        self.base_directory = base_directory
        self.provider = provider
        self._trackers: list[UsageTracker] = []

    @property
    def usage(self) -> Usage:
        """The combined calls and cost of all evaluators."""
        usages = [tracker.usage for tracker in self._trackers]
        return Usage(
            call_count=sum(usage.call_count for usage in usages),
            cost=sum((usage.cost for usage in usages), 0.0),
            unpriced_call_count=sum(usage.unpriced_call_count for usage in usages),
        )

    @property
    def is_budget_exhausted(self) -> bool:
        return self.budget is not None and self.budget.is_exhausted

    def register_tracker(self, tracker: UsageTracker) -> None:
        """Include the calls that `tracker` counts in `usage`."""
        self._trackers.append(tracker)
