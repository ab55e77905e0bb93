"""Evaluators that combine others: a panel's weighted vote, and a cascade."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.errors import BatchPending
from tareweight.core.hashing import compute_digest
from tareweight.core.judgements import Judgement
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.core.signature import JudgeSignature
from tareweight.core.usage import Usage
from tareweight.core.verdicts import Grade
from tareweight.judges.ballots import Ballot, add_costs, make_ballot, pool_members, pool_orders
from tareweight.judges.signatures import build_signature
from tareweight.stats.voting import is_confident


class Member(NamedTuple):
    judge: Judge
    evaluator: Evaluator

    def build_criterion(self, parent: Criterion) -> Criterion:
        """A member has its own rubric and scale, and sees the same data as its parent."""
        criterion = self.judge.build_criterion(parent.mode, parent.name)
        return replace(criterion, evidence_fields=parent.evidence_fields)

    def collect_ballots(self, parent: Criterion, requests: Sequence[JudgeRequest]) -> list[Ballot]:
        criterion = self.build_criterion(parent)
        if isinstance(self.evaluator, EnsembleEvaluator):
            return self.evaluator.collect_ballots(criterion, requests)
        judgements = self.evaluator.judge_requests(criterion, self._add_swapped_requests(requests))
        if parent.mode == "pairwise":
            return list(map(pool_orders, judgements[: len(requests)], judgements[len(requests) :]))
        return list(map(make_ballot, judgements))

    def estimate_usage(self, parent: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        return self.evaluator.estimate_usage(
            self.build_criterion(parent), self._add_swapped_requests(requests)
        )

    @staticmethod
    def _add_swapped_requests(requests: Sequence[JudgeRequest]) -> list[JudgeRequest]:
        swapped_requests = (
            JudgeRequest(request.item, request.answers[::-1], request.repeat_index)
            for request in requests
            if request.mode == "pairwise"
        )
        return [*requests, *swapped_requests]


class EnsembleEvaluator(ABC):
    """On a pair, every member judges both orders, so the verdict does not depend on the order presented."""

    def __init__(self, judge: Judge, members: Sequence[Member]) -> None:
        self._judge = judge
        self._members = members

    @abstractmethod
    def collect_ballots(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Ballot]: ...

    @abstractmethod
    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage: ...

    def judge_requests(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Judgement]:
        return [ballot.judgement for ballot in self.collect_ballots(criterion, requests)]

    def get_signature(self, criterion: Criterion) -> JudgeSignature:
        """What only a call reveals about a member is in `version`, which a check before any call ignores."""
        signatures = [
            member.evaluator.get_signature(member.build_criterion(criterion)) for member in self._members
        ]
        settings = [
            (
                asdict(replace(signature, version=None, temperature=None)),
                judge.version,
                judge.temperature,
                float(judge.weight),
                float(judge.min_confidence),
            )
            for (judge, _), signature in zip(self._members, signatures, strict=True)
        ]
        definitions = sorted({(each.prompt, each.rubric or "") for each in signatures if each.prompt})
        prompt, rubric = (
            definitions[0] if len(definitions) == 1 else (compute_digest(definitions), criterion.rubric)
        )
        function_ids = sorted({signature.definition_id for signature in signatures if signature.source})
        versions = [signature.version for signature in signatures if signature.version]
        return replace(
            build_signature(self._judge, criterion, ", ".join(versions) or None),
            prompt=prompt,
            rubric=rubric or None,
            source=compute_digest(function_ids)[:12] if function_ids else "",
            members=compute_digest(settings)[:12],
        )

    @property
    def versions(self) -> Set[str]:
        """The versions of a member whose version changed, or else one entry that names all members'."""
        version_sets = [member.evaluator.versions for member in self._members]
        if len(largest_set := max(version_sets, key=len)) > 1:
            return largest_set
        return {", ".join(version for versions in version_sets for version in versions)} - {""}

    @property
    def is_lockable(self) -> bool:
        return all(member.evaluator.is_lockable for member in self._members)

    @property
    def is_budget_exhausted(self) -> bool:
        return any(member.evaluator.is_budget_exhausted for member in self._members)

    @property
    def batch_discount(self) -> float | None:
        discounts = {member.evaluator.batch_discount for member in self._members}
        return discounts.pop() if len(discounts) == 1 else None

    def get_warnings(self) -> list[str]:
        return list(
            dict.fromkeys(warning for member in self._members for warning in member.evaluator.get_warnings())
        )

    def close(self) -> None:
        for member in self._members:
            member.evaluator.close()

    def _has_common_scale(self, criterion: Criterion) -> bool:
        """If not, the members' scores are not comparable, and the verdict is a plain pass or fail."""
        return all(member.build_criterion(criterion).scale == criterion.scale for member in self._members)


class PanelEvaluator(EnsembleEvaluator):
    def collect_ballots(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Ballot]:
        columns, pending_errors = [], []
        for member in self._members:
            try:
                columns.append(member.collect_ballots(criterion, requests))
            except BatchPending as error:  # The other members submit their batches in the same command.
                pending_errors.append(error)
        if pending_errors:
            raise BatchPending(" ".join(dict.fromkeys(map(str, pending_errors))))
        return pool_members(
            criterion,
            list(zip(*columns, strict=True)),
            np.array([member.judge.weight for member in self._members], dtype=float),
            [member.judge.name for member in self._members],
            has_common_scale=self._has_common_scale(criterion),
        )

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        return sum((member.estimate_usage(criterion, requests) for member in self._members), Usage())


class CascadeEvaluator(EnsembleEvaluator):
    def collect_ballots(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> list[Ballot]:
        ballots: dict[int, Ballot] = {}
        judgements: list[list[Judgement]] = [[] for _ in requests]
        pending_indices = list(range(len(requests)))
        for stage in self._members:
            # The signature needs the version of every stage, including one that no request reaches.
            indices = pending_indices
            if requests and 0 not in indices and _needs_version(stage, requests[0]):
                indices = [*indices, 0]
            stage_ballots = stage.collect_ballots(criterion, [requests[index] for index in indices])
            for index, ballot in zip(pending_indices, stage_ballots, strict=False):
                ballots[index] = ballot
                judgements[index].append(ballot.judgement)
            pending_indices = _find_deferred(stage, pending_indices, stage_ballots)
        has_common_scale = self._has_common_scale(criterion)
        return [
            _finalize_ballot(ballots[index], add_costs(judgements[index]), keeps_score=has_common_scale)
            for index in range(len(requests))
        ]

    def estimate_usage(self, criterion: Criterion, requests: Sequence[JudgeRequest]) -> Usage:
        """Return an upper bound: a stage gets every request, unless the earlier stages are cached."""
        usage = Usage()
        cacheable_requests = [structs.replace(request, bypass_cache=False) for request in requests]
        indices = list(range(len(requests)))
        for stage in self._members:
            usage += stage.estimate_usage(
                criterion, [*requests[:1], *(requests[index] for index in indices if index)]
            )
            stage_requests = [cacheable_requests[index] for index in indices]
            if (
                not isinstance(stage.evaluator, CascadeEvaluator)
                and not stage.estimate_usage(criterion, stage_requests).call_count
            ):
                indices = _find_deferred(stage, indices, stage.collect_ballots(criterion, stage_requests))
        return usage


def _needs_version(stage: Member, first_request: JudgeRequest) -> bool:
    has_model = any(judge.model for judge in stage.judge.leaves)
    return has_model and (first_request.bypass_cache or not stage.evaluator.versions)


def _find_deferred(stage: Member, indices: list[int], ballots: list[Ballot]) -> list[int]:
    """Return those of `indices` on which `stage` is unsure or unscored."""
    shares = np.array([ballot.share for ballot in ballots], dtype=float)
    confident_flags = is_confident(shares, stage.judge.min_confidence)
    return [index for index, is_decided in zip(indices, confident_flags, strict=False) if not is_decided]


def _finalize_ballot(ballot: Ballot, cost: float | None, *, keeps_score: bool) -> Ballot:
    judgement = structs.replace(ballot.judgement, cost=cost)
    if not keeps_score and (grade := judgement.grade):
        judgement = structs.replace(judgement, value=Grade(grade.passed))
    return Ballot(judgement, ballot.share)
