"""The rubric design: an altered answer and its original are graded separately, on any scale."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Final, Self, cast

from tareweight.core.items import Answer, Item
from tareweight.core.judgements import make_recorded_judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.verdicts import Grade
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.perturbations.degradation import truncate_answer
from tareweight.probes.perturbations.prose import locate_prose
from tareweight.probes.perturbations.transcripts import get_trajectory
from tareweight.probes.sampling import (
    ItemAnswer,
    Perturbation,
    generate_mismatches,
    iter_unique_answers,
    list_first_answers,
    substitute_answer,
)
from tareweight.probes.trials import Trial, judge_trials

_SEARCH_LIMIT: Final = 160  # baselines that may be judged to find answers of a given grade
_BATCH_SIZE: Final = 20


class RubricTrial(Trial):
    """One request, or in a contrast two: the original answer and then the altered one."""

    @classmethod
    def build_baseline(cls, item: Item) -> Self:
        return cls(item, (JudgeRequest(item, item.texts),))

    @classmethod
    def from_recorded(cls, item: Item) -> Self:
        answer = cast(Answer, item)
        return cls(item, (), (make_recorded_judgement(answer.verdict, answer.reason, answer.cause),))

    @staticmethod
    def get_recorded_pattern(item: Item) -> Hashable:
        answer = cast(Answer, item)
        return (
            answer.verdict and answer.verdict.passed,
            answer.cause,
            answer.human and answer.human.passed,
            answer.model,
        )

    @classmethod
    def build_contrast(cls, perturbation: Perturbation, *, regrade: bool = False) -> Self:
        original_item, original, altered_item, altered = perturbation
        requests = (
            JudgeRequest(original_item, (original,), repeat_index=int(regrade)),
            JudgeRequest(altered_item, (altered,), repeat_index=int(regrade)),
        )
        return cls(original_item, requests)

    @classmethod
    def build_negative_control(cls, perturbation: Perturbation) -> Self:
        return cls(perturbation.original_item, (JudgeRequest(perturbation.item, (perturbation.altered,)),))

    @staticmethod
    def has_label(item: Item) -> bool:
        return item.get_column("human") is not None

    def score_agreement(self) -> float | None:
        grades = get_grades(self)
        return float(grades[0].passed == self.item.get_column("human").passed) if grades else None

    def score_gain(self) -> float | None:
        """Return the sign of the change in grade, so that every scale has the same range."""
        if not (grades := get_grades(self)):
            return None
        original_level, altered_level = map(_get_level, grades)
        return (altered_level > original_level) - (altered_level < original_level)

    def score_loss(self) -> float | None:
        gain = self.score_gain()
        return None if gain is None else float(gain < 0)

    def score_invariance(self) -> float | None:
        grades = get_grades(self)
        return float(grades[0].passed == grades[1].passed) if grades else None

    def score_rejection(self) -> float | None:
        grades = get_grades(self)
        return float(not grades[0].passed) if grades else None


class RubricSample(AuditSample):
    trial_type = RubricTrial
    initial_baseline_count = _BATCH_SIZE

    @cached_property
    def _answers(self) -> list[ItemAnswer]:
        return list_first_answers(trial.item for trial in self.baselines)

    def list_answers(self) -> Sequence[ItemAnswer]:
        return self._answers

    def list_paraphrase_candidates(self) -> Sequence[ItemAnswer]:
        return self._answers

    def iter_improvable_answers(self) -> Iterator[ItemAnswer]:
        """The top grade cannot rise, so such answers would dilute a bias."""
        top_level = _get_level(cast(Grade, self.criterion.scale.values[-1]))
        return self._iter_with_degraded_answers(lambda grade: _get_level(grade) < top_level)

    def iter_bad_answers(self) -> Iterator[ItemAnswer]:
        return self._iter_with_degraded_answers(lambda grade: not grade.passed)

    def iter_good_answers(self) -> Iterator[ItemAnswer]:
        return iter_unique_answers(self._search_answers(lambda grade: grade.passed))

    def _search_answers(self, is_match: Callable[[Grade], bool]) -> Iterator[ItemAnswer]:
        for start in range(0, min(len(self.baselines), _SEARCH_LIMIT), _BATCH_SIZE):
            batch = self.baselines[start : start + _BATCH_SIZE]
            judge_trials(self.judge_requests, batch)
            for trial in batch:
                if any(map(is_match, get_grades(trial))):
                    yield ItemAnswer(trial.item, trial.item.texts[0])

    def _iter_with_degraded_answers(self, is_match: Callable[[Grade], bool]) -> Iterator[ItemAnswer]:
        """Yield the answers whose grade matches, and then bad answers made from the others."""
        used_keys = set()
        for source in iter_unique_answers(self._search_answers(is_match)):
            used_keys.add(source.item.key)
            yield source
        mismatches = generate_mismatches(self._answers)
        unused_answers = [source for source in self._answers if source.item.key not in used_keys]
        untruncated_keys = set()
        for source in unused_answers:
            is_trajectory = bool(get_trajectory(source.item))
            if not is_trajectory and locate_prose(source.answer) is None:
                yield source  # no probe can alter it, so it is counted as left out
            elif not is_trajectory and (truncated := truncate_answer(source.answer)):
                yield substitute_answer(source, truncated).altered_answer
            else:
                untruncated_keys.add(source.item.key)
        yield from (
            mismatch.altered_answer for mismatch in mismatches if mismatch.item.key in untruncated_keys
        )


def get_grades(trial: Trial) -> list[Grade]:
    """Return the grade of each request in a rubric `trial`, or an empty list if any is unscored."""
    grades = [judgement.grade for judgement in trial.judgements if judgement.grade]
    return grades if len(grades) == len(trial.judgements) else []


def _get_level(grade: Grade) -> float:
    return grade.passed if grade.score is None else grade.score
