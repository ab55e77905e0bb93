"""The stratified sample of rows that the judges grade."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from tareweight.core.errors import BatchPending
from tareweight.core.hashing import compute_digest
from tareweight.core.items import Answer, select_criterion
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.metrics.score_table import (
    STRATUM_CODE_COUNT,
    STRATUM_LEVEL_STEP,
    Grouping,
    ScoreTable,
    Stratum,
    compute_inclusion_probabilities,
)
from tareweight.stats.intervals import Z_GROUP_SEQUENTIAL
from tareweight.stats.sampling import BoolArray, draw_stratified_sample, hash_keys
from tareweight.workflows.run.scored_dataset import ScoredDataset

if TYPE_CHECKING:
    from tareweight.store.project import Store
    from tareweight.workflows.run.live_judge import LiveJudge

MIN_SAMPLE_SIZE = 200
MIN_GROUP_SAMPLE_SIZE = 50
DEFAULT_MAX_DROP = 0.03  # sizes the sample of a baseline that is saved without a `max_drop`
LOW_CONFIDENCE_THRESHOLD = 0.5
MAX_REQUESTS_PER_CALL = 100_000  # the largest batch that a provider accepts
UNNAMED_RECORDED_JUDGE = "recorded"
_MAX_LEVEL = STRATUM_CODE_COUNT // STRATUM_LEVEL_STEP - 1


def compute_initial_sample_size(sampling_fraction: float, row_count: int) -> int:
    return min(max(ceil(round(sampling_fraction * row_count, 9)), MIN_SAMPLE_SIZE), row_count)


def compute_baseline_sample_size(max_drop: float | None, table: ScoreTable) -> int:
    """Return the size at which each system's sampling margin is at most a third of `max_drop`."""
    margin = (DEFAULT_MAX_DROP if max_drop is None else max_drop) / 3
    precision = (2 * margin / Z_GROUP_SEQUENTIAL) ** 2 / len(table.systems.names)
    sample_size = ceil(1 / (1 / len(table) + precision))
    return len(table) if sample_size > 0.8 * len(table) else sample_size  # the rest buys an exact result


def compute_data_digest(table: ScoreTable) -> str:
    """Return a digest of the rows that does not depend on their order."""
    return compute_digest(len(table), int(hash_keys(table.content_key, table.occurrence_key).sum()))


def find_known_systems(store: "Store | None", table: ScoreTable) -> set[str]:
    """Return the systems that `store` has seen in other data. A rerun of this data thus keeps its sample."""
    return store.runs.find_known_systems(compute_data_digest(table)) if store else set()


def assign_strata(table: ScoreTable, known_systems: Collection[str] = ()) -> None:
    """Set `table.stratum`. Later rules override earlier ones. With no `known_systems`, no system is new."""
    table.stratum[:] = Stratum.DEFAULT
    if known_systems:
        is_new_system = np.array([name not in known_systems for name in table.systems.names])
        table.stratum[is_new_system[table.systems.codes]] = Stratum.NEW_SYSTEM
    table.stratum[table.confidence < LOW_CONFIDENCE_THRESHOLD] = Stratum.LOW_CONFIDENCE
    table.stratum[table.triggers["hedge"] == 1] = Stratum.HEDGED
    table.stratum[table.clean != 1] = Stratum.NOT_CLEAN


def separate_small_groups(table: ScoreTable, groupings: Iterable[Grouping], sample_size: int) -> None:
    """Give strata of their own to the groups that `sample_size` would leave too few judged rows.

    A stratum of level L is sampled at a rate of at least 2 ** (1 - L).
    """
    group_sizes = np.full(len(table), len(table))
    for grouping in groupings:
        group_sizes = np.minimum(group_sizes, np.bincount(grouping.codes)[grouping.codes])
    is_small = group_sizes * sample_size < MIN_GROUP_SAMPLE_SIZE * len(table)
    if sample_size < len(table) and is_small.any():
        levels = np.floor(np.log2(group_sizes[is_small] / MIN_GROUP_SAMPLE_SIZE)) + 1
        table.stratum[is_small] += STRATUM_LEVEL_STEP * levels.clip(1, _MAX_LEVEL).astype(np.int64)


def adopt_recorded_verdicts(scored: ScoredDataset, judge_name: str | None) -> None:
    """Treat the data's verdicts as a random sample of each stratum, for each criterion with no live judge."""
    for name, criterion in scored.criteria.items():
        scores = scored.table.criteria[name]
        if scores.has_judge or not criterion.recorded:
            continue
        is_recorded = np.zeros(len(scored.table), dtype=bool)
        is_recorded[list(criterion.recorded)] = True
        for row_index, judgement in criterion.recorded.items():
            scored.record_judgement(name, row_index, judgement)
        scores.inclusion_probability = compute_inclusion_probabilities(scored.table.stratum, is_recorded)
        scores.has_judge = True
        criterion.recorded = {}
        criterion.recorded_judge = criterion.ensemble_name or judge_name or UNNAMED_RECORDED_JUDGE


def draw_sample(table: ScoreTable, sample_size: int, seed: int) -> BoolArray:
    """Return the mask of about `sample_size` rows, chosen by a hash of their question and `seed`."""
    if sample_size >= len(table):
        return np.ones(len(table), dtype=bool)
    is_labeled = table.outcomes.is_labeled
    # A random label corrects the estimate most when its row also has a verdict.
    is_preselected = is_labeled & (is_labeled.sum() <= sample_size)
    priorities = hash_keys(hash_keys(table.question_key, table.repeat_index), seed)
    levels, base_strata = np.divmod(table.stratum, STRATUM_LEVEL_STEP)
    minimum_rates = np.where(levels > 0, 2.0 ** (1 - levels), 0.0)
    return draw_stratified_sample(
        table.stratum, base_strata != Stratum.DEFAULT, priorities, sample_size, is_preselected, minimum_rates
    )


def iter_items(scored: ScoredDataset, mask: BoolArray) -> Iterator[Answer]:
    """Yield the rows in `mask`, in file order."""
    return (row.item for row in scored.spool.iter_rows(np.flatnonzero(mask).tolist()))


def build_requests(items: Iterable[Answer], criterion_name: str) -> list[JudgeRequest]:
    """A panel's recorded members read that criterion's verdicts from each item."""
    return [JudgeRequest(item, item.texts) for item in select_criterion(items, criterion_name)]


def judge_sample(
    scored: ScoredDataset,
    is_drawn: BoolArray,
    judges: Mapping[str, "LiveJudge"],
    *,
    unchecked_versions: Collection[str] = (),
) -> bool:
    """Judge the drawn rows that are not yet in the sample, and return whether the sample now has them.

    If the budget does not cover them all, an existing sample is left unchanged: the rows that it covered are
    not a random sample. A criterion in `unchecked_versions` sends its first request past the cache, to learn
    the model's current version.
    """
    table = scored.table
    is_sampled = ~np.isnan(table.criteria[next(iter(judges))].inclusion_probability)
    is_pending = is_drawn & ~is_sampled
    judgements: dict[str, list[Judgement]] = {name: [] for name in judges}
    pending_items = iter_items(scored, is_pending)
    while items := list(islice(pending_items, MAX_REQUESTS_PER_CALL)):
        pending_batch = None
        for name, judge in judges.items():
            requests = build_requests(items, name)
            checks_version = name in unchecked_versions and not judgements[name]
            try:
                with judge.track_usage():
                    judgements[name] += judge.evaluator.judge_requests(
                        judge.criterion, bypass_cache_for_first(requests) if checks_version else requests
                    )
            except BatchPending as error:  # the other criteria's batches should be submitted now too
                pending_batch = error
        if pending_batch:
            raise pending_batch
    is_over_budget = any(judgement.is_over_budget for results in judgements.values() for judgement in results)
    if is_over_budget and is_sampled.any():
        return False
    probabilities = compute_inclusion_probabilities(table.stratum, is_sampled | is_drawn)
    for name, results in judgements.items():
        table.criteria[name].inclusion_probability = probabilities
        for row_index, judgement in zip(np.flatnonzero(is_pending).tolist(), results, strict=True):
            scored.record_judgement(name, row_index, judgement)
    return True
