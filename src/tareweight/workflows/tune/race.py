"""Judging the candidates in rounds, and dropping those that fall behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tareweight.core.errors import BatchPending, InputError, JudgeError, TareError
from tareweight.metrics.tuning.racing import get_capacity, list_round_sizes, select_survivors
from tareweight.stats.intervals import compute_wilson_bounds
from tareweight.workflows.tune.candidate_pool import CandidatePool


@dataclass
class RaceOutcome:
    finalists: list[int]  # the columns that have a verdict on every item
    selection_row_count: int = (
        0  # the leading rows on which the finalists were chosen over candidates that were not clearly behind
    )
    errors: dict[int, TareError] = field(default_factory=dict)
    unscored_columns: set[int] = field(default_factory=set)


def run_race(
    pool: CandidatePool, columns: Sequence[int], max_unscored: float, *, has_rounds: bool
) -> RaceOutcome:
    """Recorded verdicts cost nothing, so only live candidates are dropped for being behind."""
    outcome = RaceOutcome(list(columns))
    label_count = len(pool.items)
    can_drop_candidates = len(columns) > 1 and any(pool.columns[column].evaluator for column in columns)
    for row_count in list_round_sizes(label_count) if has_rounds and can_drop_candidates else [label_count]:
        _judge_round(pool, outcome, row_count)
        if pool.is_budget_exhausted:
            break
        for column in outcome.finalists:
            fraction = pool.columns[column].unscored_fraction
            low = fraction if row_count == label_count else compute_wilson_bounds(fraction, row_count).low
            if low > max_unscored + 1e-9:
                outcome.unscored_columns.add(column)
        outcome.finalists = [column for column in outcome.finalists if column not in outcome.unscored_columns]
        if outcome.finalists and row_count < label_count:
            _drop_laggards(pool, outcome, row_count)
    return outcome


def _judge_round(pool: CandidatePool, outcome: RaceOutcome, row_count: int) -> None:
    """A candidate that cannot be called leaves the race, so that it does not waste the others' calls."""
    pending_batch = None
    for column in outcome.finalists:
        try:
            pool.judge_rows(column, row_count)
        except BatchPending as error:  # the other candidates' batches should be submitted now too
            pending_batch = error
        except (InputError, JudgeError) as error:
            outcome.errors[column] = error
    if pending_batch:
        raise pending_batch
    outcome.finalists = [column for column in outcome.finalists if column not in outcome.errors]


def _drop_laggards(pool: CandidatePool, outcome: RaceOutcome, row_count: int) -> None:
    table = pool.build_table(outcome.finalists, row_count)
    round_outcome = select_survivors(
        table,
        get_capacity(pool.labels, row_count, is_pairwise=table.is_pairwise),
        [pool.columns[column].evaluator is None for column in outcome.finalists],
    )
    outcome.finalists = [outcome.finalists[index] for index in sorted(round_outcome.survivors)]
    if round_outcome.is_selective:
        outcome.selection_row_count = row_count
