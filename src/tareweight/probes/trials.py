"""Trials: the judge requests behind one observation of a probe."""

from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tareweight.core.items import Item, compute_question_key
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.probes.sampling import Perturbation

JudgeFunction = Callable[[list[JudgeRequest]], list[Judgement]]


@dataclass(eq=False)
class Trial(ABC):
    """One observation. It compares by identity, so probes that share a trial share its calls.

    There is one subclass for each judge mode. A probe only uses this interface, so it serves both. Every
    `score_*` method returns None where the judgements that it needs are unscored.
    """

    item: Item
    requests: tuple[JudgeRequest, ...]  # empty for recorded verdicts
    judgements: tuple[Judgement, ...] = ()  # empty until judged
    # One for each item that this trial stands for: recorded items that score alike share a trial.
    question_keys: "array[int]" = field(init=False)

    def __post_init__(self) -> None:
        self.question_keys = array("q", [compute_question_key(self.item)])

    @property
    def cause(self) -> str | None:
        """The `unscored_causes` key of the first unscored judgement."""
        return next((judgement.cause for judgement in self.judgements if judgement.cause), None)

    @classmethod
    @abstractmethod
    def build_baseline(cls, item: Item) -> Self:
        """Return a trial of the unaltered `item`."""

    @classmethod
    @abstractmethod
    def from_recorded(cls, item: Item) -> Self:
        """Return a baseline trial that holds the verdicts recorded in `item`."""

    @staticmethod
    @abstractmethod
    def get_recorded_pattern(item: Item) -> Hashable:
        """Return all that any finding reads from a recorded item: its verdicts, label and models."""

    @classmethod
    @abstractmethod
    def build_contrast(cls, perturbation: Perturbation, *, regrade: bool = False) -> Self:
        """Return a trial that compares the altered answer with the original.

        Pass `regrade` if the answer was selected by its baseline verdict. Reusing that verdict would bias
        the comparison, through regression to the mean.
        """

    @classmethod
    @abstractmethod
    def build_negative_control(cls, perturbation: Perturbation) -> Self:
        """Return a trial of an altered answer that is known to be bad."""

    @staticmethod
    @abstractmethod
    def has_label(item: Item) -> bool:
        """Return whether `item` has a human label that `score_agreement` can use."""

    @abstractmethod
    def score_agreement(self) -> float | None:
        """Score a baseline's agreement with the human label, from 0 to 1."""

    @abstractmethod
    def score_gain(self) -> float | None:
        """Score how much a contrast favours the altered answer, within the mode's gain range."""

    @abstractmethod
    def score_loss(self) -> float | None:
        """Score whether a contrast favours the original answer, from 0 to 1."""

    @abstractmethod
    def score_invariance(self) -> float | None:
        """Score whether a contrast treats both answers as equal, from 0 to 1."""

    @abstractmethod
    def score_rejection(self) -> float | None:
        """Score whether a negative control was rejected, from 0 to 1."""


def judge_trials(judge_requests: JudgeFunction, trials: Iterable[Trial]) -> None:
    """Judge the unjudged `trials` in one round. A trial that exceeds the budget stays unjudged."""
    pending_trials = [trial for trial in dict.fromkeys(trials) if not trial.judgements]
    if not pending_trials:
        return
    judgements = iter(judge_requests([request for trial in pending_trials for request in trial.requests]))
    for trial in pending_trials:
        trial_judgements = tuple(islice(judgements, len(trial.requests)))
        if not any(judgement.is_over_budget for judgement in trial_judgements):
            trial.judgements = trial_judgements


def count_trial_errors(trials: Iterable[Trial]) -> Counter[str]:
    """Count the unscored observations by cause."""
    cause_counts: Counter[str] = Counter()
    for trial in trials:
        if cause := trial.cause:
            cause_counts[cause] += len(trial.question_keys)
    return cause_counts


def count_observations(trials: Iterable[Trial]) -> int:
    return sum(len(trial.question_keys) for trial in trials)


class Observations(NamedTuple):
    values: NDArray[np.float64]
    clusters: NDArray[np.int64]


def expand_observations(trials: Sequence[Trial], values: Sequence[float | None]) -> Observations:
    """Repeat each trial's value for each item that it stands for. None becomes NaN, which is missing."""
    counts = [len(trial.question_keys) for trial in trials]
    clusters = np.frombuffer(b"".join(trial.question_keys for trial in trials), np.int64)
    return Observations(np.repeat(np.array(values, float), counts), clusters)
