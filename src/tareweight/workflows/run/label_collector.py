"""The human labels and recorded verdicts in a run's data, which may have a row for each rater."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from tareweight.config.judge import Judge
from tareweight.core.items import Answer, select_criterion
from tareweight.core.judgements import Judgement, make_recorded_judgement
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade
from tareweight.metrics.labels import aggregate_labels
from tareweight.metrics.score_table import EVEN_SPLIT
from tareweight.stats.intervals import FloatArray


class LabelCollector:
    def __init__(self, judges: Mapping[str, Judge]) -> None:
        self.labels: list[Label] = []
        self.recorded_judgements: dict[str, dict[int, Judgement]] = {name: {} for name in judges}
        self._judges = judges
        self._label_row_indices: list[int] = []
        self._first_indices: dict[tuple[str, str, int], int] = {}
        self._row_count = 0

    def merge_rater_rows(self, batches: Iterable[list[Answer]]) -> Iterator[list[Answer]]:
        """Collect every row's label and verdict, and yield only the first rater's row for each item."""
        for batch in batches:
            unique_items, row_indices = self._assign_row_indices(batch)
            for name in self._judges:
                self._collect_values(name, select_criterion(batch, name) if name else batch, row_indices)
            if unique_items:
                yield unique_items

    def build_label_column(self, criterion_name: str) -> FloatArray:
        """Return each row's majority label: 1, 0, `EVEN_SPLIT`, or NaN if it has no label."""
        values_by_row: dict[int, list[Grade | float]] = defaultdict(list)
        for row_index, label in zip(self._label_row_indices, self.labels, strict=True):
            if label.criterion == criterion_name:
                values_by_row[row_index].append(label.value)
        column = np.full(self._row_count, np.nan)
        pass_at = self._judges[criterion_name].human_grade_scale.pass_at
        for row_index, values in values_by_row.items():
            majority = aggregate_labels(values, pass_at)
            # Dropping an even split would bias a random sample of labels.
            column[row_index] = majority.passed if isinstance(majority, Grade) else EVEN_SPLIT
        return column

    def _assign_row_indices(self, batch: list[Answer]) -> tuple[list[Answer], range | list[int]]:
        """Return the items of `batch` that are new, and the row index of each of its items."""
        if not [item for item in batch if item.rater]:
            self._row_count += len(batch)
            return batch, range(self._row_count - len(batch), self._row_count)
        unique_items, row_indices = [], []
        for item in batch:
            row_index = self._row_count
            if item.rater:
                row_index = self._first_indices.setdefault((item.id, item.system, item.key), row_index)
            if row_index == self._row_count:
                unique_items.append(item)
                self._row_count += 1
            row_indices.append(row_index)
        return unique_items, row_indices

    def _collect_values(
        self, criterion_name: str, items: list[Answer], row_indices: range | list[int]
    ) -> None:
        judgements, judge = self.recorded_judgements[criterion_name], self._judges[criterion_name]
        if judge.members and not judge.is_live:
            from tareweight.judges.replay import apply_recorded_judge

            items = apply_recorded_judge(items, judge, judge.build_criterion("rubric", criterion_name))
        for row_index, item in zip(row_indices, items, strict=True):
            if item.human is not None:
                self.labels.append(
                    Label(key=item.key, value=item.human, rater=item.rater, criterion=criterion_name)
                )
                self._label_row_indices.append(row_index)
            if (item.verdict or item.cause) and row_index not in judgements:
                judgements[row_index] = make_recorded_judgement(item.verdict, item.reason, item.cause)
