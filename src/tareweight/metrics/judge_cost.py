"""The projected weekly cost of a judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from tareweight.core.results import Estimate, Status
from tareweight.core.thresholds import Threshold
from tareweight.probes.trials import Trial
from tareweight.stats.intervals import estimate_positive_mean, rescale_estimate

DEFAULT_WEEKLY_ITEMS: Final = 1000


@dataclass(frozen=True, kw_only=True)
class WeeklyCost:
    """Costs in USD. The estimates are None if the judge's price is unknown."""

    status: Status
    limit: float | None
    per_item: Estimate | None = None
    per_week: Estimate | None = None
    at_half_sample: Estimate | None = None
    with_batch_api: Estimate | None = None  # also None if the judge is free or has no batch API


def estimate_weekly_cost(
    baselines: Sequence[Trial],
    *,
    weekly_items: int | None,
    sample_rate: float,
    limit: float | None,
    batch_discount: float | None,
) -> WeeklyCost:
    """Multiply the mean cost of the judged `baselines` by the number of items judged in a week."""
    call_costs = ([judgement.cost for judgement in trial.judgements] for trial in baselines)
    per_item = estimate_positive_mean([sum(filter(None, costs)) for costs in call_costs if None not in costs])
    if per_item is None:
        return WeeklyCost(status="skipped" if limit is None else "inconclusive", limit=limit)
    per_week = rescale_estimate(per_item, (weekly_items or DEFAULT_WEEKLY_ITEMS) * sample_rate)
    is_within_limit = limit is None or Threshold(limit=limit, at_least=False).is_met_by(per_week.value)
    return WeeklyCost(
        status="pass" if is_within_limit else "fail",
        limit=limit,
        per_item=per_item,
        per_week=per_week,
        at_half_sample=rescale_estimate(per_week, 0.5),
        with_batch_api=rescale_estimate(per_week, batch_discount)
        if per_week.value and batch_discount
        else None,
    )
