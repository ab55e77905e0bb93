"""A run's inputs: its answers and its baseline."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Raw, Struct, json

from tareweight.config.models import Config
from tareweight.core.errors import InputError, suggest_closest_match
from tareweight.core.items import Answer
from tareweight.core.slices import NO_VALUE
from tareweight.inputs.dataset import Dataset
from tareweight.inputs.reader import read_dataset
from tareweight.metrics.score_table import ScoreTable
from tareweight.render.messages.run import (
    RECORDED_VERDICTS_IGNORED,
    describe_missing_labels,
    describe_partial_verdicts,
    describe_restricted_gate,
)
from tareweight.render.messages.run_examples import prefix_criterion
from tareweight.store.baselines import Baseline, decode_baseline
from tareweight.workflows.run.scored_dataset import ScoredDataset

if TYPE_CHECKING:
    from tareweight.store.project import Store

LATEST_RUN = "last"


class _StoredRunResult(Struct):
    baseline: dict[str, Raw] | None = None
    criterion: str | None = None


def restrict_gate(config: Config) -> Config:
    """Under --criterion, drop the other criteria's entries from `gate.min_criteria`."""
    if config.criterion is None or config.gate is None:
        return config
    other_names = config.criteria.keys() - {config.criterion}
    limits = {name: limit for name, limit in config.gate.min_criteria.items() if name not in other_names}
    return config.model_copy(update={"gate": config.gate.model_copy(update={"min_criteria": limits})})


def open_answers(source: Any, config: Config, *, labels: Any, verdicts: Any) -> Dataset[Answer]:
    """Open `source` for streaming, and raise `InputError` unless it holds answers that can be graded."""
    if source is None:
        raise InputError("Name the outputs to run on, as in `tare run outputs.jsonl`.")
    dataset: Dataset[Any] = read_dataset(source, config, labels=labels, verdicts=verdicts)
    if dataset.kind is not Answer:
        raise InputError(
            f"{dataset.name} holds pairs. `run` grades single answers; for pairs, use `tare compare`."
        )
    return dataset


def require_columns(dataset: Dataset[Answer], table: ScoreTable, config: Config) -> None:
    """Raise `InputError` if `dataset`, once read, lacks the answers for a live judge or a column of `by`."""
    if table.has_judge and "answer" not in dataset.columns:
        raise InputError(
            f"{dataset.name} lacks the answers' text, which a live judge must see (see --no-judge)."
        )
    for column in config.by:
        if table.slices[column].names == [NO_VALUE]:
            hint = suggest_closest_match(column, sorted(dataset.columns - {column}))
            raise InputError(f"by: {dataset.name} has no values in a column named '{column}'. {hint}")


def list_data_warnings(dataset: Dataset[Answer], scored: ScoredDataset, config: Config) -> list[str]:
    warnings = list(dataset.warnings)
    table = scored.table
    for name, criterion in scored.criteria.items():
        verdict_count = len(criterion.recorded)
        if verdict_count and config.judges[name].is_live:
            warnings.insert(0, RECORDED_VERDICTS_IGNORED)
        elif 0 < verdict_count < len(table):
            warnings.append(prefix_criterion(name, describe_partial_verdicts(verdict_count, len(table))))
    if config.gate and config.criterion and len(config.criteria) > 1:
        warnings.append(describe_restricted_gate(config.criterion))
    if config.labels == "random" and not scored.labels:
        warnings.append(describe_missing_labels(dataset.name))
    return warnings


def can_be_baseline(verdict: str | None, *, has_baseline: bool) -> bool:
    """Return whether a run may become `last` or be saved. Otherwise a retry would pass against itself."""
    return verdict in ("pass", "ungated") or (verdict == "inconclusive" and not has_baseline)


def load_baseline(
    reference: str | Path, open_store: "Callable[[], Store | None]", config: Config
) -> Baseline:
    """Load a file that --save-baseline wrote, a stored run by its id, or `last`: the latest accepted run.

    `open_store` is called only if `reference` is not a file.
    """
    is_latest = reference == LATEST_RUN
    if not is_latest and Path(reference).is_file():
        return decode_baseline(Path(reference).read_bytes(), str(reference))
    store = open_store()
    if store and (
        run_id := _find_latest_accepted_run(store, config.criterion) if is_latest else str(reference)
    ):
        for snapshot in store.results.iter_snapshots("run", run_id):
            return decode_baseline(snapshot, f"The run {reference}")
    if is_latest:
        raise InputError(
            f"--baseline last: no run of '{config.name}' is stored yet, other than failed or invalid ones."
        )
    raise InputError(f"--baseline: '{reference}' is neither a file nor the id of a valid stored run.")


def _find_latest_accepted_run(store: "Store", criterion: str | None) -> str | None:
    for limit in (1, None):  # the newest run usually qualifies
        for result in store.results.load("run", limit):
            body = json.decode(result.body, type=_StoredRunResult)
            is_accepted = can_be_baseline(result.verdict, has_baseline=body.baseline is not None)
            if is_accepted and body.criterion == criterion:
                return result.id
    return None
