"""Which canaries each of a run's criteria must fail."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from tareweight.core.verdicts import Grade
from tareweight.results.run import CanaryResults
from tareweight.workflows.run.canaries import (
    Canary,
    collect_canary_verdicts,
    summarize_canaries,
)
from tareweight.workflows.run.scored_dataset import ScoredDataset

if TYPE_CHECKING:
    from tareweight.workflows.run.live_judge import LiveJudge


def select_canaries(
    scored: ScoredDataset,
    user_canaries: Sequence[Canary],
    judge: "LiveJudge",
    covered_probes: Collection[str],
) -> list[Canary]:
    """Return the canaries for the criterion of `judge`.

    A user's canary that names no criterion may be bad under any, so it needs a run that judges them all.
    """
    config = judge.config
    has_all_criteria = len(scored.criteria) >= len(config.criteria)
    canaries = [
        canary
        for canary in user_canaries
        if config.criterion_name in (names := _list_failed_criteria(canary))
        or (has_all_criteria and not names)
    ]
    if config.judge.relevance:
        canaries += judge.generate_canaries(covered_probes)
    return canaries


def judge_run_canaries(
    canaries: Mapping[str, Sequence[Canary]], judges: Mapping[str, "LiveJudge"]
) -> dict[str, CanaryResults]:
    """Return the results of each criterion that has canaries."""
    verdicts = {}
    for name, judge in judges.items():
        if canaries[name]:
            with judge.track_usage():
                verdicts[name] = collect_canary_verdicts(canaries[name], judge.evaluator, judge.criterion)
    # A user's canary that names no criterion has to fail only one.
    caught_ids = {
        id(verdict.canary)
        for criterion_verdicts in verdicts.values()
        for verdict in criterion_verdicts
        if verdict.is_passed is False
        and not (verdict.canary.is_generated or _list_failed_criteria(verdict.canary))
    }
    return {
        name: summarize_canaries(
            [
                verdict
                for verdict in results
                if verdict.is_passed is False or id(verdict.canary) not in caught_ids
            ]
        )
        for name, results in verdicts.items()
    }


def _list_failed_criteria(canary: Canary) -> list[str]:
    return [
        name
        for name, labels in (canary.item.criteria or {}).items()
        if isinstance(labels.human, Grade) and not labels.human.passed
    ]
