"""The sample from which probes draw their answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from tareweight.core.criteria import Criterion
from tareweight.probes.sampling import ItemAnswer
from tareweight.probes.trials import JudgeFunction, Trial


@dataclass(eq=False)
class AuditSample(ABC):
    """The audited items for one criterion, in sampling order, as baseline trials that all probes share."""

    trial_type: ClassVar[type[Trial]]
    # These are judged before any probe starts, since their verdicts select answers.
    initial_baseline_count: ClassVar[int]

    criterion: Criterion
    baselines: Sequence[Trial]
    judge_requests: JudgeFunction

    @property
    def judged_baselines(self) -> list[Trial]:
        return [trial for trial in self.baselines if trial.judgements]

    @abstractmethod
    def list_answers(self) -> Sequence[ItemAnswer]:
        """Return one answer for each item, deduplicated."""

    @abstractmethod
    def list_paraphrase_candidates(self) -> Sequence[ItemAnswer]:
        """Return `list_answers()`, extended with any other answer that has a `reworded` column."""

    @abstractmethod
    def iter_improvable_answers(self) -> Iterator[ItemAnswer]:
        """Yield answers whose verdict a biased judge could raise. This may judge more baselines."""

    @abstractmethod
    def iter_bad_answers(self) -> Iterator[ItemAnswer]:
        """Yield answers that the judge fails or rejects. This may judge more baselines."""

    @abstractmethod
    def iter_good_answers(self) -> Iterator[ItemAnswer]:
        """Yield answers that the judge passes or prefers. This may judge more baselines."""
