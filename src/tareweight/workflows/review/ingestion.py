"""Storage of a source for review. It calls no judge, applies no gate, and creates no baseline."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, CriterionLabels, ItemT, Pair, select_criterion
from tareweight.core.results import generate_result_id
from tareweight.inputs.dataset import Dataset
from tareweight.inputs.reader import read_dataset
from tareweight.render.messages.review import describe_ignored_verdicts
from tareweight.store.project import Store
from tareweight.store.review_candidates import has_other_judge, has_recorded_verdicts, load_judged_pair_keys
from tareweight.workflows.loading import has_verdict, save_items_and_labels
from tareweight.workflows.run.persistence import save_run
from tareweight.workflows.run.sampling import UNNAMED_RECORDED_JUDGE, adopt_recorded_verdicts, assign_strata
from tareweight.workflows.run.scoring import score_batches
from tareweight.workflows.run.spool import Spool


@dataclass(frozen=True)
class IngestionSummary:
    has_pairs: bool
    warnings: tuple[str, ...]


def ingest_source(
    store: Store, config: Config, source: Any, executor: Executor | None = None
) -> IngestionSummary:
    """Store the items of `source`, with their labels, check results and recorded verdicts."""
    dataset: Dataset[Any] = read_dataset(source, config)
    if dataset.columns.isdisjoint(("answer", "answer_a")):
        raise InputError(f"{dataset.name} lacks the answers' text, which a human rater must see.")
    warnings = []
    if dataset.kind is Pair:
        _save_pairs(store, config, dataset)
    else:
        warnings = _save_answers(store, config, dataset, executor)
    return IngestionSummary(dataset.kind is Pair, (*warnings, *dataset.warnings))


def _save_pairs(store: Store, config: Config, dataset: Dataset[Pair]) -> None:
    pairs = [
        pair for batch in _restore_recorded_verdicts(store, config, dataset.iter_batches()) for pair in batch
    ]
    save_items_and_labels(store, pairs, config)
    judged_keys = load_judged_pair_keys(store)
    unjudged_pairs = [pair for pair in pairs if pair.key not in judged_keys]
    for name in config.judges:
        judge = dataset.criterion_judges.get(name) or dataset.recorded_judge or UNNAMED_RECORDED_JUDGE
        store.comparisons.save(judge, select_criterion(unjudged_pairs, name), criterion=name)


def _save_answers(
    store: Store, config: Config, dataset: Dataset[Answer], executor: Executor | None
) -> list[str]:
    """Run the checks, save the rows as a run, and return any warnings."""
    warnings = []
    batches = _restore_recorded_verdicts(store, config, dataset.iter_batches())
    with closing(Spool()) as spool:
        scored = score_batches(batches, config, CheckSuite(config), spool, executor, has_ids=dataset.has_ids)
        assign_strata(scored.table)
        has_verdict_column = any(column.startswith("verdict") for column in dataset.columns)
        if has_verdict_column and scored.has_recorded_verdicts and not scored.table.has_judge:
            if has_other_judge(store, dataset.recorded_judge or UNNAMED_RECORDED_JUDGE):
                warnings.append(describe_ignored_verdicts(dataset.name))
            else:
                adopt_recorded_verdicts(scored, dataset.recorded_judge)
        save_run(
            store,
            scored,
            config,
            scored.recorded_judges,
            run_id=generate_result_id(),
            source_name=dataset.name,
            evidence_fields=dataset.evidence_fields,
            command="review",
        )
    return warnings


def _restore_recorded_verdicts(
    store: Store, config: Config, batches: Iterable[list[ItemT]]
) -> Iterator[list[ItemT]]:
    """Copy its stored verdict to each item that has none, since saving an item replaces all its fields."""
    if not (config.criteria or has_recorded_verdicts(store)):
        yield from batches
        return
    for batch in batches:
        unjudged_items = [item for item in batch if not has_verdict(item)]
        stored_items = store.items.find([item.key for item in unjudged_items])
        for item in unjudged_items:
            stored = stored_items.get(item.key)
            if isinstance(item, Pair) and isinstance(stored, Pair):
                item.votes = stored.votes
            elif isinstance(item, Answer) and isinstance(stored, Answer):
                item.verdict, item.reason, item.cause = stored.verdict, stored.reason, stored.cause
                item.probabilities = stored.probabilities
            if stored and stored.criteria:
                item.criteria = _merge_criteria(item.criteria or {}, stored.criteria)
        yield batch


def _merge_criteria(
    new: dict[str, CriterionLabels], stored: dict[str, CriterionLabels]
) -> dict[str, CriterionLabels]:
    """Keep the new human labels, and the stored verdict of each criterion that has no new one."""
    merged = dict(new)
    for name, stored_labels in stored.items():
        labels = new.get(name, CriterionLabels())
        if not (labels.verdict or labels.cause or labels.votes):
            merged[name] = replace(stored_labels, human=labels.human)
    return merged
