"""Canaries for a pairwise judge: known-bad answers, judged against real ones without the response cache."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from tareweight.config.models import Config
from tareweight.core.items import Item, Pair
from tareweight.core.preferences import compute_mean_preference
from tareweight.core.requests import JudgeRequest
from tareweight.core.results import Example
from tareweight.core.verdicts import TIE, Vote
from tareweight.judges.pairwise import to_votes
from tareweight.probes.sampling import generate_mismatches, list_first_answers
from tareweight.render.messages.systems import PREFERRED_CANARY
from tareweight.results.run import CanaryResults
from tareweight.workflows.run.canaries import load_user_canaries
from tareweight.workflows.sequential_judge import SequentialJudge

_EMPTY_CANARY_COUNT = 2
_UNRELATED_CANARY_COUNT = 3
_CANDIDATE_PAIR_COUNT = 100


@dataclass(frozen=True)
class _Canary:
    id: str
    item: Item  # supplies the question
    answer: str
    opponents: tuple[str, ...]  # acceptable or real answers, all of which it must beat to pass
    is_generated: bool

    def build_requests(self, opponent: str, repeat_index: int = 0) -> list[JudgeRequest]:
        """Return both orders, with the canary as answer b."""
        orders = (opponent, self.answer), (self.answer, opponent)
        return [JudgeRequest(self.item, answers, repeat_index, bypass_cache=True) for answers in orders]


class PairwiseCanaries:
    """The user's `canaries`, and empty and unrelated answers to the first questions of `pairs`."""

    def __init__(self, judge: SequentialJudge, pairs: Iterable[Pair], config: Config) -> None:
        self._judge = judge
        user_canaries = load_user_canaries(config)
        self.warnings = list(user_canaries.warnings)
        items = [canary.item for canary in user_canaries.canaries]
        unmatched_questions = {item.question for item in items if not item.reference}
        candidates: list[Pair] = []
        pairs_by_question = {}
        for pair in pairs:
            if not _list_opponents(pair):
                continue
            if len(candidates) < _CANDIDATE_PAIR_COUNT:
                candidates.append(pair)
            elif not unmatched_questions:
                break
            if pair.question in unmatched_questions:
                unmatched_questions.remove(pair.question)
                pairs_by_question[pair.question] = pair
        self._canaries = _generate_canaries(candidates) if config.judge.relevance else []
        for index, item in enumerate(items if candidates else ()):
            pair = pairs_by_question.get(item.question, candidates[index % len(candidates)])
            self._canaries.append(_build_user_canary(item, pair))

    def build_requests(self) -> list[JudgeRequest]:
        """Return the requests of the first round, which is all that a sound judge needs."""
        return [
            request for canary in self._canaries for request in canary.build_requests(canary.opponents[0])
        ]

    def judge_all(self) -> CanaryResults:
        """Judge each canary. One that wins must beat every opponent again, so that noise does not count."""
        first_votes = self._collect_votes(self.build_requests())
        preferences = [compute_mean_preference(votes) for votes in first_votes]
        winners = [
            canary for canary, votes in zip(self._canaries, first_votes, strict=True) if _is_win(votes)
        ]
        requests = [
            request
            for canary in winners
            for opponent in canary.opponents
            for request in canary.build_requests(opponent, repeat_index=1)
        ]
        repeat_votes = iter(self._collect_votes(requests))
        passed, examples = [], []
        for canary in winners:
            rounds = list(islice(repeat_votes, len(canary.opponents)))
            # An unscored repeat does not clear a canary that has won.
            if all(_is_win(votes) or compute_mean_preference(votes) is None for votes in rounds):
                passed.append(canary)
                examples.append(_build_example(canary, rounds[0][0].reason))
        generated_count = sum(canary.is_generated for canary in self._canaries)
        generated_pass_count = sum(canary.is_generated for canary in passed)
        return CanaryResults(
            own=len(self._canaries) - generated_count,
            made=generated_count,
            own_passed=len(passed) - generated_pass_count,
            made_passed=generated_pass_count,
            unscored=0 if self._judge.evaluator.is_budget_exhausted else preferences.count(None),
            passed=examples,
        )

    def _collect_votes(self, requests: Sequence[JudgeRequest]) -> list[tuple[Vote, ...]]:
        judgements = self._judge.judge_requests(requests) if requests else []
        return [to_votes(judgements[start : start + 2]) for start in range(0, len(judgements), 2)]


def _is_win(votes: Sequence[Vote]) -> bool:
    return (compute_mean_preference(votes) or 0) > TIE


def _list_opponents(item: Item) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for text in item.texts if text.strip()))


def _generate_canaries(pairs: Sequence[Pair]) -> list[_Canary]:
    distinct_pairs = {pair.question: pair for pair in pairs}.values()
    answers: list[tuple[Item, str]] = [(pair, "") for pair in islice(distinct_pairs, _EMPTY_CANARY_COUNT)]
    mismatches = islice(generate_mismatches(list_first_answers(pairs)), _UNRELATED_CANARY_COUNT)
    answers += [(mismatch.item, mismatch.altered) for mismatch in mismatches]
    return [
        _Canary(item.id, item, answer, _list_opponents(item), is_generated=True) for item, answer in answers
    ]


def _build_user_canary(item: Item, pair: Pair) -> _Canary:
    """Oppose `item` with its reference, or else with the answers of `pair`, on that pair's question."""
    if item.reference:
        return _Canary(item.id, item, item.texts[0], (item.reference,), is_generated=False)
    return _Canary(item.id, pair, item.texts[0], _list_opponents(pair), is_generated=False)


def _build_example(canary: _Canary, reason: str) -> Example:
    texts = {"canary": canary.answer, "real answer": canary.opponents[0]}
    return Example(
        id=canary.id, note=PREFERRED_CANARY, question=canary.item.question, texts=texts, reason=reason
    )
