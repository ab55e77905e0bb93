"""A live pairwise judge, with the settings by which `compare` and `rank` size and stop their rounds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tareweight.core.criteria import Criterion
from tareweight.core.judgements import Judgement
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.core.thresholds import Threshold
from tareweight.core.usage import Usage
from tareweight.metrics.validity import ValidityError, find_validity_error
from tareweight.stats.intervals import estimate_binomial_proportion
from tareweight.workflows.context import CommandContext

MIN_BATCH_CALLS = 500  # in a round under --batch, where each round may take a day


@dataclass(frozen=True, kw_only=True)
class SequentialJudge:
    evaluator: Evaluator
    criterion: Criterion
    concurrency: int
    is_batch: bool
    max_unscored: float
    get_usage: Callable[[], Usage]

    @property
    def signature(self) -> str:
        return str(self.evaluator.get_signature(self.criterion))

    def judge_requests(self, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        return self.evaluator.judge_requests(self.criterion, requests)

    def find_validity_error(self, cause_counts: Counter[str], total_count: int) -> ValidityError | None:
        return find_validity_error(cause_counts, total_count, self.max_unscored, self.evaluator.versions)

    def is_irrecoverably_invalid(self, unscored_count: int, total_count: int) -> bool:
        """Return whether more rounds would leave the result invalid, as a few early failures need not."""
        if len(self.evaluator.versions) > 1:
            return True
        unscored_rate = estimate_binomial_proportion(unscored_count, total_count)
        threshold = Threshold(limit=self.max_unscored, at_least=False)
        return threshold.evaluate_estimate(unscored_rate).status == "fail"


def open_sequential_judge(context: CommandContext, criterion: Criterion) -> SequentialJudge | None:
    """Return the configured judge, or None if there is none."""
    if context.evaluator is None:
        return None
    return SequentialJudge(
        evaluator=context.evaluator,
        criterion=criterion,
        concurrency=context.config.judge.concurrency,
        is_batch=context.batch,
        max_unscored=context.config.limits.unscored,
        get_usage=lambda: context.usage,
    )
