"""The entry point of the input layer: any supported source as a `Dataset`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.formatting import format_list
from tareweight.core.items import EVIDENCE_FIELDS, Answer, Pair, assign_content_keys, find_evidence_fields
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.columns.mapping import MappingFactory
from tareweight.inputs.columns.matching import ColumnMatcher, ItemKind
from tareweight.inputs.columns.resolution import map_data_columns
from tareweight.inputs.dataset import Dataset
from tareweight.inputs.formats.sources import STDIN_NAME, open_tables
from tareweight.inputs.id_validation import has_ids_shared_by_models, iter_unique_items
from tareweight.inputs.item_builder import ItemBuilder
from tareweight.inputs.joins import Join, LabelJoin, VerdictJoin
from tareweight.inputs.labels.reader import LabelReader
from tareweight.inputs.values import format_for_error

_MIN_BATCH_ROWS = 256
_LABEL_FIELDS = ("human", "rater")
_VERDICT_FIELDS = ("verdict", "winner", "order", "reason", "cause", "judge", "probabilities")
_KIND_NAMES: dict[ItemKind, str] = {Answer: "single answers", Pair: "pairs"}


def read_dataset(
    source: Any, config: Config, *, labels: Any = None, verdicts: Any = None, all_judges: bool = False
) -> Dataset[Answer] | Dataset[Pair]:
    """Open a path, a glob, "-", a list of paths, an iterable of dicts, a data frame or a dataset.

    `labels` and `verdicts` are optional sources of the same types, joined to `source` by id.
    If `all_judges` is true, `Item.recorded` gets the verdicts of every judge in a `judge` column.
    """
    warnings: list[str] = []
    tables = open_tables(source, config, warnings)
    label_tables = [] if labels is None else open_tables(labels, config, warnings, default_name="the labels")
    verdict_tables = (
        [] if verdicts is None else open_tables(verdicts, config, warnings, default_name="the verdicts")
    )
    if sum(table.context.name == STDIN_NAME for table in (*tables, *label_tables, *verdict_tables)) > 1:
        raise InputError("Only one of the data, the labels and the verdicts can come from standard input.")
    for table in (*tables, *verdict_tables):
        table.context.reads_all_judges = all_judges
    name = tables[0].context.name
    if len(tables) > 1:
        name += f" and {len(tables) - 1:,} more"

    joined_fields: list[str] = []
    verdict_kind = None
    if label_tables:
        joined_fields += _LABEL_FIELDS
    if verdict_tables:
        joined_fields += _VERDICT_FIELDS
        verdict_kind = ColumnMatcher(verdict_tables[0], verdict_tables[0].get_headers()).infer_kind()
    map_columns = partial(map_data_columns, default_kind=verdict_kind, joined_fields=joined_fields, cache={})
    builders = _iter_builders(tables, map_columns, name)
    first_builder = next(builders)
    kind = first_builder.mapping.kind
    if kind is Answer and verdict_kind is Pair:
        raise verdict_tables[0].context.make_error(
            f"the file has verdicts on pairs, but {name} has single answers. "
            "Pass the pairs that were judged, or this file alone"
        )

    joins: list[Join] = []
    if verdict_tables:
        joins.append(VerdictJoin(verdict_tables, kind))
    if label_tables:
        joins.append(LabelJoin(label_tables, kind))

    dataset: Dataset[Any] = Dataset(
        name=name,
        kind=kind,
        has_ids="id" in first_builder.mapping.fields,
        columns=first_builder.mapping.column_names.union(*(join.columns for join in joins)),
        warnings=warnings,
    )
    for label_reader in joins[0].label_readers if verdict_tables else ():
        _add_judges(dataset, label_reader, joins[0].name)
    # The first file is validated now, and each later file when iteration reaches it.
    first_stream = _open_item_stream(dataset, first_builder, joins)
    later_streams = (_open_item_stream(dataset, builder, joins) for builder in builders)
    dataset.stream = _apply_joins(_coalesce_batches(chain([first_stream], later_streams)), joins, name)
    return dataset


def _iter_builders(
    tables: list[RecordBatchReader], map_columns: MappingFactory, dataset_name: str
) -> Iterator[ItemBuilder]:
    """Yield a builder for each file, skipping an empty file among several.

    `tables` is consumed, so that a finished file's buffers can be freed.
    """
    has_multiple_files = len(tables) > 1
    has_rows = False
    tables.reverse()
    while tables:
        table = tables.pop()
        if has_multiple_files and table.is_empty:
            table.context.add_warning("there are no rows")
        else:
            has_rows = True
            yield ItemBuilder(table, map_columns)
    if not has_rows:
        raise InputError(f"{dataset_name}: there are no rows.")


def _add_judges(dataset: Dataset[Any], label_reader: LabelReader, source_name: str) -> None:
    """Record a file's judges in `dataset`. Each criterion's own verdicts must come from one judge."""
    for criterion, judge in label_reader.selected_judges.items():
        if (earlier_judge := dataset.criterion_judges.setdefault(criterion, judge)) != judge:
            names = format_list([format_for_error(name) for name in sorted((earlier_judge, judge))])
            raise InputError(
                f"{source_name}: the files contain verdicts of {names}. Read one judge's files at a time."
            )
    dataset.recorded_judge = ", ".join(dict.fromkeys(dataset.criterion_judges.values())) or None
    dataset.recorded_judges = tuple(sorted({*dataset.recorded_judges, *label_reader.kept_judges}))


def _open_item_stream(
    dataset: Dataset[Any], builder: ItemBuilder, joins: Sequence[Join]
) -> Iterator[list[Any]]:
    """Check that a file is compatible with `dataset`, and return its item batches."""
    mapping = builder.mapping
    if mapping.kind is not dataset.kind:
        raise builder.context.make_error(
            f"the file contains {_KIND_NAMES[mapping.kind]}, but the preceding files contain "
            f"{_KIND_NAMES[dataset.kind]}. Read them separately"
        )
    if builder.context.is_tool_export and not mapping.has_text and "answer" in dataset.columns:
        raise builder.context.make_error("the file has verdicts but no answers. Pass it with --verdicts")
    if joins and "id" not in mapping.fields:
        raise builder.context.make_error(
            f"there is no id column, which is required to join {joins[0].name}. Set `columns: {{id: ...}}`"
        )
    if not any(isinstance(join, VerdictJoin) for join in joins):
        _add_judges(dataset, builder.labels, dataset.name)
    model_as_system = has_ids_shared_by_models(builder)
    if model_as_system:
        dataset.columns |= {"system"}
    return _iter_keyed_items(dataset, builder, model_as_system=model_as_system)


def _iter_keyed_items(
    dataset: Dataset[Any], builder: ItemBuilder, *, model_as_system: bool
) -> Iterator[list[Any]]:
    input_fields = builder.context.config.input_fields
    for items in iter_unique_items(builder, model_as_system=model_as_system):
        assign_content_keys(items, input_fields)
        dataset.columns |= builder.mapping.column_names
        if evidence_fields := find_evidence_fields(items):
            evidence_fields += dataset.evidence_fields
            dataset.evidence_fields = tuple(field for field in EVIDENCE_FIELDS if field in evidence_fields)
        yield items


def _coalesce_batches(streams: Iterable[Iterator[list[Any]]]) -> Iterator[list[Any]]:
    """Concatenate the batches of small files, since consumers have a fixed cost for each batch."""
    pending_items: list[Any] = []
    for items in chain.from_iterable(streams):
        pending_items += items
        if len(pending_items) >= _MIN_BATCH_ROWS:
            yield pending_items
            pending_items = []
    if pending_items:
        yield pending_items


def _apply_joins(
    batches: Iterator[list[Any]], joins: Sequence[Join], dataset_name: str
) -> Iterator[list[Any]]:
    for items in batches:
        for join in joins:
            items = join.join_items(items)
        if items:
            yield items
    for join in joins:
        join.report_unmatched_ids(dataset_name)
