"""Loading of the items that a command works on, from the user's files or else from the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.errors import InputError
from tareweight.core.items import Answer, ItemT, Pair, find_evidence_fields, select_criterion
from tareweight.core.labels import Label
from tareweight.core.sequences import MappedSequence, iter_batches
from tareweight.core.verdicts import Mode
from tareweight.inputs.reader import read_dataset
from tareweight.workflows.context import CommandContext
from tareweight.workflows.key_migration import migrate_keys
from tareweight.workflows.spooled_items import SpooledItems

if TYPE_CHECKING:
    from tareweight.store.project import Store

STORE_BATCH_SIZE = 4000
STORED_SAMPLE_SIZE = 5000  # more than any audit can use


@dataclass(frozen=True)
class LoadedDataset(Generic[ItemT]):
    """A whole source. `items` may be in a temporary file, so callers keep only the items that they judge."""

    name: str
    kind: type[ItemT]
    items: Sequence[ItemT]
    has_ids: bool = True
    recorded_judge: str | None = None
    is_stored: bool = False
    warnings: tuple[str, ...] = ()
    evidence_fields: tuple[str, ...] = ()
    recorded_judges: tuple[str, ...] = ()  # the keys of `Item.recorded`
    criterion_judges: dict[str, str] = field(default_factory=dict)  # `recorded_judge`, by criterion

    @property
    def mode(self) -> Mode:
        return "pairwise" if self.kind is Pair else "rubric"

    def build_criterion(self, config: Config) -> Criterion:
        return config.build_criterion(self.mode, self.evidence_fields)


def load_dataset(
    context: CommandContext,
    source: Any,
    *,
    labels: Any = None,
    verdicts: Any = None,
    all_judges: bool = False,
) -> LoadedDataset[Any]:
    """Load a command's DATA argument: `source`, or else `verdicts` alone, or else the stored items.

    The items have the labels and recorded verdicts of the context's criterion. `all_judges` keeps the
    verdicts of several recorded judges side by side.
    """
    if isinstance(source, LoadedDataset):
        return source
    if source is None and verdicts is None:
        if labels is not None:
            raise InputError("Labels join a data file by id. Name that file too.")
        return select_dataset_criterion(_load_stored_items(context.store), context.config)
    if source is None:
        source, verdicts = verdicts, None
    source_key = tuple(
        part if isinstance(part, str | None) else id(part) for part in (source, labels, verdicts)
    )
    dataset = context.datasets.get(source_key)
    if dataset is None:
        dataset = load_source(
            source, context.base_config, labels=labels, verdicts=verdicts, all_judges=all_judges
        )
        dataset = migrate_dataset_keys(context, dataset)
    if context.config.criteria:
        context.datasets[source_key] = dataset
    dataset = select_dataset_criterion(dataset, context.config)
    return dataset if all_judges else _combine_recorded_judges(dataset, context.config)


def _combine_recorded_judges(dataset: LoadedDataset[Any], config: Config) -> LoadedDataset[Any]:
    """A panel or a cascade that has only recorded members acts as one recorded judge."""
    judge = config.judge
    if not judge.members or judge.is_live:
        return dataset
    from tareweight.judges.replay import apply_recorded_judge

    items = apply_recorded_judge(list(dataset.items), judge, dataset.build_criterion(config))
    return replace(dataset, items=items, recorded_judge=judge.name)


def migrate_dataset_keys(context: CommandContext, dataset: LoadedDataset[ItemT]) -> LoadedDataset[ItemT]:
    """Make the stored labels follow the items of `dataset` to their present keys, and return it."""
    migrate_keys(context.writable_store, dataset.items, context.config.input_fields, dataset.evidence_fields)
    return dataset


def select_dataset_criterion(dataset: LoadedDataset[Any], config: Config) -> LoadedDataset[Any]:
    if (name := config.criterion) is None:
        return dataset
    items = MappedSequence(lambda item: select_criterion([item], name)[0], dataset.items)
    recorded_judge = dataset.criterion_judges.get(name, dataset.recorded_judge)
    return replace(dataset, items=items, recorded_judge=recorded_judge)


def load_source(
    source: Any, config: Config, *, labels: Any = None, verdicts: Any = None, all_judges: bool = False
) -> LoadedDataset[Any]:
    """Read `source` to its end, so that invalid input is detected before any judge call."""
    dataset = read_dataset(source, config, labels=labels, verdicts=verdicts, all_judges=all_judges)
    items = SpooledItems[Any](dataset.kind, chain.from_iterable(dataset.iter_batches()))
    return LoadedDataset[Any](
        dataset.name,
        dataset.kind,
        items,
        dataset.has_ids,
        dataset.recorded_judge,
        warnings=tuple(dataset.warnings),
        evidence_fields=dataset.evidence_fields,
        recorded_judges=dataset.recorded_judges,
        criterion_judges=dataset.criterion_judges,
    )


def _load_stored_items(store: "Store | None") -> LoadedDataset[Any]:
    """Return every labelled item and a sample of the rest, of the item type that has more labels."""
    best_dataset, best_label_count = None, -1
    item_types: tuple[Any, ...] = (Answer, Pair)
    for item_type in item_types if store else ():
        assert store is not None
        labeled_items = store.items.load(item_type, labelled=True)
        sample = store.items.load(item_type, limit=STORED_SAMPLE_SIZE)
        items = list({item.key: item for item in (*labeled_items, *sample)}.values())
        if items and len(labeled_items) > best_label_count:
            best_dataset = LoadedDataset[Any]("the store", item_type, items, is_stored=True)
            best_label_count = len(labeled_items)
    if best_dataset is None:
        raise InputError("No data was given, and none is stored yet. Name a file, or try `tare demo`.")
    return replace(best_dataset, evidence_fields=find_evidence_fields(best_dataset.items))


def save_items_and_labels(store: "Store | None", items: Iterable[Answer | Pair], config: Config) -> None:
    """Store items with the labels from their file. With no store this does nothing."""
    if store is None:
        return
    criterion, rubric = config.criterion_name, config.judge.rubric
    for batch in iter_batches(items, STORE_BATCH_SIZE):
        store.items.save(batch, criterion=criterion)
        labels = [
            Label(key=item.key, value=item.human, criterion=criterion, rater=item.rater, rubric=rubric)
            for item in batch
            if item.human is not None
        ]
        store.labels.save(labels)


def require_text(dataset: LoadedDataset[Any]) -> None:
    if not all(item.texts for item in dataset.items):
        raise InputError(
            f"{dataset.name} lacks the answers' text, which a live judge must see. "
            "To use its recorded verdicts, leave the judge out (--no-judge)."
        )


def has_verdict(item: Answer | Pair) -> bool:
    """Return whether a judge's verdict, or its failure to give one, is recorded."""
    return bool(item.votes if isinstance(item, Pair) else item.verdict or item.cause)


def require_verdicts(dataset: LoadedDataset[Any]) -> None:
    if not any(map(has_verdict, dataset.items)):
        column = "winner" if dataset.kind is Pair else "verdict"
        raise InputError(
            f"No judge is set, and {dataset.name} has no recorded `{column}`s. "
            "Name a judge with --judge provider/model or in tare.yaml (see `tare init`), or give --verdicts."
        )
