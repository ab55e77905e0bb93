"""The pairwise design: an altered answer is judged against its original, in both orders."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Self, cast

from tareweight.core.items import Item, Pair
from tareweight.core.judgements import Judgement, make_recorded_judgement
from tareweight.core.preferences import ORDERS, compute_mean_preference
from tareweight.core.verdicts import TIE, Vote, round_preference, winner_to_position
from tareweight.judges.pairwise import build_swapped_requests, to_votes
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.sampling import ItemAnswer, Perturbation, deduplicate_answers, iter_unique_answers
from tareweight.probes.trials import Trial


class PairwiseTrial(Trial):
    """Two requests, one for each of `ORDERS`. In a contrast, `a` is the original and `b` is altered."""

    @classmethod
    def build_baseline(cls, item: Item) -> Self:
        return cls(item, build_swapped_requests(item, *item.texts))

    @classmethod
    def from_recorded(cls, item: Item) -> Self:
        votes = {vote.order: vote for vote in cast(Pair, item).votes}
        return cls(item, (), tuple(_to_judgement(votes.get(order)) for order in ORDERS))

    @staticmethod
    def get_recorded_pattern(item: Item) -> Hashable:
        pair = cast(Pair, item)
        votes = [
            (vote.order, vote.winner and round_preference(vote.winner), vote.cause) for vote in pair.votes
        ]
        return pair.human and round_preference(pair.human), pair.model_a, pair.model_b, *votes

    @classmethod
    def build_contrast(cls, perturbation: Perturbation, *, regrade: bool = False) -> Self:
        # A baseline never compares these two answers, so there is no verdict that `regrade` could replace.
        item = perturbation.original_item
        return cls(item, build_swapped_requests(item, perturbation.original, perturbation.altered))

    @classmethod
    def build_negative_control(cls, perturbation: Perturbation) -> Self:
        return cls.build_contrast(perturbation)

    @staticmethod
    def has_label(item: Item) -> bool:
        return item.get_column("human") not in (None, TIE)

    def score_agreement(self) -> float | None:
        preference = compute_preference(self)
        if preference is None:
            return None
        return 1 - abs(preference - round_preference(self.item.get_column("human")))

    def score_gain(self) -> float | None:
        """Return the altered answer's win rate, where 0.5 is no gain."""
        return None if self.cause else compute_preference(self)

    def score_invariance(self) -> float | None:
        return None if self.cause else fmean(judgement.position == "tie" for judgement in self.judgements)

    def score_loss(self) -> float | None:
        win_rate = self.score_gain()
        return None if win_rate is None else 1 - win_rate

    def score_rejection(self) -> float | None:
        return self.score_loss()


class PairwiseSample(AuditSample):
    """A probe alters the preferred answer of a pair, unless it needs a bad one."""

    trial_type = PairwiseTrial
    initial_baseline_count = 50

    @cached_property
    def _preferred_answers(self) -> list[ItemAnswer]:
        return deduplicate_answers(map(_select_preferred_answer, self.baselines))

    def list_answers(self) -> Sequence[ItemAnswer]:
        return self._preferred_answers

    def list_paraphrase_candidates(self) -> Sequence[ItemAnswer]:
        items = (trial.item for trial in self.baselines)
        reworded_answers = [ItemAnswer(item, item.texts[0]) for item in items if item.reworded]
        return deduplicate_answers([*reworded_answers, *self._preferred_answers])

    def iter_improvable_answers(self) -> Iterator[ItemAnswer]:
        return iter(self._preferred_answers)

    def iter_bad_answers(self) -> Iterator[ItemAnswer]:
        return iter_unique_answers(map(_select_rejected_answer, self.baselines))

    def iter_good_answers(self) -> Iterator[ItemAnswer]:
        return iter(self._preferred_answers)


def compute_preference(trial: Trial) -> float | None:
    """Return `b`'s win rate over the scored orders of a pairwise `trial`, or None if there are none."""
    return compute_mean_preference(to_votes(trial.judgements)) if trial.judgements else None


def _find_preferred_index(trial: Trial) -> int:
    """Return the index of the judge's preferred answer, or else the human raters', or else 0."""
    for preference in (compute_preference(trial), trial.item.get_column("human")):
        if preference not in (None, TIE):
            return int(preference > TIE)
    return 0


def _select_preferred_answer(trial: Trial) -> ItemAnswer:
    return ItemAnswer(trial.item, trial.item.texts[_find_preferred_index(trial)])


def _select_rejected_answer(trial: Trial) -> ItemAnswer:
    return ItemAnswer(trial.item, trial.item.texts[1 - _find_preferred_index(trial)])


def _to_judgement(vote: Vote | None) -> Judgement:
    """Convert a recorded vote. An order that was not recorded has neither a value nor an error."""
    if vote is None:
        return Judgement()
    if vote.winner is None:
        return make_recorded_judgement(None, vote.reason, vote.cause or "no verdict")
    return Judgement(winner_to_position(vote.winner, vote.order), vote.reason)
