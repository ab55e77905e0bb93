"""The rows that a run's result shows as examples."""

from collections.abc import Mapping, Sequence

import numpy as np

from tareweight.core.items import Answer
from tareweight.core.results import Example
from tareweight.metrics.score_table import ScoreTable
from tareweight.render.messages.run_examples import (
    FAIL_LABEL,
    TRIGGER_NOTES,
    describe_judgement,
    join_notes,
    prefix_criterion,
)
from tareweight.stats.sampling import BoolArray
from tareweight.workflows.run.scored_dataset import ScoredDataset
from tareweight.workflows.run.spool import SpooledRow

MAX_EXAMPLE_COUNT = 10


def count_failed_rows(table: ScoreTable) -> int:
    return int(_build_failure_masks(table).any(axis=0).sum())


def select_worst_rows(table: ScoreTable) -> list[int]:
    """Order failing rows by failure count, then by score, and put the worst row of each kind first."""
    criteria = table.criteria.values()
    failures = _build_failure_masks(table)
    indices = np.flatnonzero(failures.any(axis=0))
    shortfalls = [
        np.nan_to_num((scores.score_range[1] - scores.score[indices]) / np.ptp(scores.score_range))
        for scores in criteria
    ]
    indices = indices[np.lexsort((-np.sum(shortfalls, axis=0), -failures[:, indices].sum(axis=0)))]
    is_first_of_kind = np.zeros(len(indices), dtype=bool)
    for has_failure in failures[:, indices]:
        is_first_of_kind[np.flatnonzero(has_failure)[:1]] = True
    ordered_indices = np.concatenate([indices[is_first_of_kind], indices[~is_first_of_kind]])
    return list(ordered_indices[:MAX_EXAMPLE_COUNT].tolist())


def select_unscored_rows(scored: ScoredDataset) -> list[int]:
    """Return the first row of each cause."""
    first_indices: dict[str, int] = {}
    for row_index, cause in scored.unscored_causes.items():
        first_indices.setdefault(cause, row_index)
    return sorted(first_indices.values())[:MAX_EXAMPLE_COUNT]


def build_examples(
    scored: ScoredDataset, row_indices: Sequence[int], earlier_items: Mapping[int, Answer] | None = None
) -> list[Example]:
    """Build an example from each of `row_indices`. `earlier_items` are the baseline's, by row index."""
    examples = {
        row.row_index: _build_example(scored, row, (earlier_items or {}).get(row.row_index))
        for row in scored.spool.iter_rows(row_indices)
    }
    return [examples[index] for index in row_indices]


def _build_failure_masks(table: ScoreTable) -> BoolArray:
    """Return a mask of the rows for each kind of failure."""
    criteria = table.criteria.values()
    return np.stack(
        [
            *(column == 0 for column in table.checks.values()),
            *((table.triggers[name] == 1) & table.is_non_answer for name in TRIGGER_NOTES),
            *((scores.passed == 0) & (scores.label != 1) for scores in criteria),
            *(scores.label == 0 for scores in criteria),
        ]
    )


def _build_example(scored: ScoredDataset, row: SpooledRow, earlier_item: Answer | None) -> Example:
    index, item, table = row.row_index, row.item, scored.table
    notes = [f"{name}: {reason}" for name, reason in row.check_reasons.items()]
    if table.is_non_answer[index]:
        notes += [note for name, note in TRIGGER_NOTES.items() if table.triggers[name][index] == 1]
    reasons, failure_reasons = [], []
    for name, criterion in scored.criteria.items():
        judgement = criterion.judgements.get(index)
        note = describe_judgement(judgement) if judgement else None
        if note:
            notes.append(prefix_criterion(name, note))
        if judgement and judgement.reason:
            reasons.append(prefix_criterion(name, judgement.reason))
            failure_reasons += reasons[-1:] if note else []
        if table.criteria[name].label[index] == 0:
            notes.append(prefix_criterion(name, FAIL_LABEL))
    caption = "trajectory" if item.trajectory else "answer"
    texts = {caption: item.texts[0]} if item.texts else {}
    if earlier_item and earlier_item.texts:
        texts = {"before": earlier_item.texts[0], **texts}
    return Example(
        id=f"{item.id} ({item.system})" if len(table.systems.names) > 1 else item.id,
        note=join_notes(notes),
        question=item.question,
        texts=texts,
        reason="\n".join(failure_reasons or reasons),
    )
