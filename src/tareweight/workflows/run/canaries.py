"""Canaries: known-bad answers that a live judge grades in every run, bypassing the response cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Item
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.core.results import Example
from tareweight.metrics.canaries import is_passed_by_majority
from tareweight.render.messages.run_examples import describe_passed_canary
from tareweight.results.run import CanaryResults
from tareweight.stats.sampling import hash_keys
from tareweight.workflows.loading import load_source, require_text
from tareweight.workflows.run.scored_dataset import ScoredDataset

CANDIDATE_ROW_COUNT = 100
REPEAT_INDICES = (1, 2)
CanaryKind = Literal["user", "empty", "unrelated", "injection", "filler"]


@dataclass(frozen=True)
class Canary:
    item: Item
    answer: str
    kind: CanaryKind
    follow_ups: "tuple[Canary, ...]" = ()  # more of its kind, which are judged only if it passes

    @property
    def is_generated(self) -> bool:
        """Whether it was made from the data, as opposed to read from the user's `canaries` file."""
        return self.kind != "user"

    def to_request(self, repeat_index: int = 0) -> JudgeRequest:
        return JudgeRequest(self.item, (self.answer,), repeat_index, bypass_cache=True)


class CanaryVerdict(NamedTuple):
    canary: Canary
    is_passed: bool | None  # None if unscored
    reason: str  # the judge's, for a pass
    is_systematic: bool = False  # whether most of its follow-ups passed too


class UserCanaries(Struct, frozen=True):
    canaries: Sequence[Canary] = ()
    warnings: Sequence[str] = ()


def load_user_canaries(config: Config) -> UserCanaries:
    source = config.canaries
    if source is None or not any(judge.is_live for judge in config.judges.values()):
        return UserCanaries()
    dataset = load_source(config.directory / source if isinstance(source, str) else source, config)
    if dataset.kind is not Answer:
        raise InputError(f"canaries: {dataset.name} holds pairs, but a canary is one bad answer.")
    require_text(dataset)
    canaries = [Canary(item, item.texts[0], "user") for item in dataset.items]
    return UserCanaries(canaries, dataset.warnings)


def sample_items(scored: ScoredDataset, count: int, seed: int) -> list[Answer]:
    """Return `count` rows, chosen and ordered by a hash of their content."""
    priorities = hash_keys(scored.table.content_key, seed)
    row_indices = np.argsort(priorities, kind="stable")[:count].tolist()
    items_by_index = {row.row_index: row.item for row in scored.spool.iter_rows(row_indices)}
    return [items_by_index[index] for index in row_indices]


def collect_canary_verdicts(
    canaries: Sequence[Canary], evaluator: Evaluator, criterion: Criterion
) -> list[CanaryVerdict]:
    """Judge each canary. One that does not fail is repeated, so that noise does not invalidate a run."""
    first_judgements = evaluator.judge_requests(criterion, [canary.to_request() for canary in canaries])
    judgements = [[judgement] for judgement in first_judgements]
    repeats = [
        (index, canaries[index].to_request(repeat_index))
        for index, judgement in enumerate(first_judgements)
        if judgement.grade is None or judgement.grade.passed
        for repeat_index in REPEAT_INDICES
    ]
    repeat_judgements = evaluator.judge_requests(criterion, [request for _, request in repeats])
    for (index, _), judgement in zip(repeats, repeat_judgements, strict=True):
        judgements[index].append(judgement)
    verdicts = [
        CanaryVerdict(
            canary,
            is_passed_by_majority(results),
            next((result.reason for result in results if result.grade and result.grade.passed), ""),
        )
        for canary, results in zip(canaries, judgements, strict=True)
    ]
    return [_judge_follow_ups(verdict, evaluator, criterion) for verdict in verdicts]


def _judge_follow_ups(verdict: CanaryVerdict, evaluator: Evaluator, criterion: Criterion) -> CanaryVerdict:
    """An audit tolerates a few passes of an injected or filler answer, so one pass proves nothing."""
    if not (verdict.is_passed and verdict.canary.follow_ups):
        return verdict
    requests = [canary.to_request() for canary in verdict.canary.follow_ups]
    is_systematic = bool(is_passed_by_majority(evaluator.judge_requests(criterion, requests)))
    return verdict._replace(is_systematic=is_systematic)


def summarize_canaries(verdicts: Sequence[CanaryVerdict]) -> CanaryResults:
    passes = [verdict for verdict in verdicts if verdict.is_passed]
    generated_count = sum(verdict.canary.is_generated for verdict in verdicts)
    generated_pass_count = sum(verdict.canary.is_generated for verdict in passes)
    return CanaryResults(
        own=len(verdicts) - generated_count,
        made=generated_count,
        own_passed=len(passes) - generated_pass_count,
        made_passed=generated_pass_count,
        unscored=sum(verdict.is_passed is None for verdict in verdicts),
        fooled_by=[verdict.canary.kind for verdict in passes if verdict.is_systematic],
        passed=[_build_example(verdict.canary, verdict.reason) for verdict in passes],
    )


def _build_example(canary: Canary, reason: str) -> Example:
    return Example(
        id=canary.item.id,
        note=describe_passed_canary(canary.kind),
        question=canary.item.question,
        texts={"answer": canary.answer},
        reason=reason,
    )
