"""What a run knows about its rows. Integer keys are row indices."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from tareweight.core.judgements import Judgement
from tareweight.core.labels import Label
from tareweight.metrics.score_table import Grouping, ScoreTable
from tareweight.workflows.run.spool import Spool


@dataclass(kw_only=True)
class CriterionJudgements:
    judgements: dict[int, Judgement] = field(default_factory=dict)  # those that the run uses
    recorded: dict[int, Judgement] = field(default_factory=dict)  # those in the data, until they are adopted
    ensemble_name: str | None = None  # of the panel or cascade that combined `recorded`
    recorded_judge: str | None = None  # set when they are adopted
    causes: dict[int, str] = field(default_factory=dict)  # of the judgements that have no grade


@dataclass(kw_only=True)
class ScoredDataset:
    """A run's rows: their numbers in `table` and their text in `spool`."""

    table: ScoreTable
    spool: Spool
    labels: list[Label]
    criteria: dict[str, CriterionJudgements]
    similarity_methods: dict[str, str]
    check_causes: dict[int, str]  # why a check could not score the row
    models: set[str]  # those that wrote the answers
    candidate_slices: dict[str, Grouping]  # the columns outside `by` that have few values

    def select_criterion(self, name: str) -> Self:
        return replace(self, table=self.table.select_criterion(name), criteria={name: self.criteria[name]})

    @property
    def has_recorded_verdicts(self) -> bool:
        return any(criterion.recorded for criterion in self.criteria.values())

    @property
    def recorded_judges(self) -> dict[str, str | None]:
        return {name: criterion.recorded_judge for name, criterion in self.criteria.items()}

    @property
    def unscored_causes(self) -> dict[int, str]:
        """One cause for each unscored row. A judge's takes precedence over a check's."""
        causes = dict(self.check_causes)
        for criterion in self.criteria.values():
            causes |= criterion.causes
        return causes

    def count_unscored_causes(self) -> Counter[str]:
        return Counter(self.unscored_causes.values())

    def record_judgement(self, criterion_name: str, row_index: int, judgement: Judgement) -> None:
        criterion, scores = self.criteria[criterion_name], self.table.criteria[criterion_name]
        criterion.judgements[row_index] = judgement
        grade = judgement.grade
        if grade is None:
            criterion.causes[row_index] = judgement.cause or "no verdict"
            return
        scores.passed[row_index] = grade.passed
        if grade.score is not None:
            scores.score[row_index] = grade.score
