"""In-memory sources: dicts, pandas and polars data frames, Arrow tables and Hugging Face datasets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from tareweight.core.errors import suggest_closest_match
from tareweight.inputs.aliases import resolve_field_name
from tareweight.inputs.batches import BATCH_ROWS, RecordBatch, SourceContext, build_batches
from tareweight.inputs.formats.json import extract_records
from tareweight.inputs.importers.registry import convert_export
from tareweight.inputs.parsers.label_words import get_class_name
from tareweight.inputs.values import ParseError, format_for_error, to_json_value


def read_python_object(source: Any, context: SourceContext) -> Iterator[RecordBatch]:
    if (
        isinstance(source, Mapping)
        and source
        and all(hasattr(split, "features") for split in source.values())
    ):
        source = _select_split(source, context)
    if isinstance(source, Mapping):
        records = extract_records(next(_to_json_rows([source], context)), context)
    else:
        records = convert_export(_to_json_rows(_iter_rows(source, context), context), context)
    return build_batches(records, context)


def _select_split(splits: Mapping[str, Any], context: SourceContext) -> Any:
    name = context.config.sheet or (next(iter(splits)) if len(splits) == 1 else "")
    if name not in splits:
        hint = suggest_closest_match(name, splits)
        raise context.make_error(f"pass one split of the dataset, or select it with `sheet`. {hint}")
    return splits[name]


def _iter_rows(source: Any, context: SourceContext) -> Iterable[Any]:
    # Methods are looked up on the type, since pandas also exposes columns as instance attributes.
    source_type = type(source)
    if hasattr(source_type, "itertuples"):
        return _iter_pandas_rows(source, context)
    if hasattr(source_type, "iter_rows"):
        return source.iter_rows(named=True)  # type: ignore[no-any-return]
    if hasattr(source_type, "collect_schema"):
        return _iter_rows(source.collect(), context)
    if hasattr(source_type, "to_batches"):
        return (row for batch in source.to_batches(BATCH_ROWS) for row in batch.to_pylist())
    if isinstance(source, Iterable):
        return _iter_hugging_face_rows(source) if hasattr(source_type, "with_format") else source
    raise context.make_error(
        f"cannot read a {source_type.__name__}. Pass a path, a list of dicts or a data frame"
    )


def _iter_pandas_rows(frame: Any, context: SourceContext) -> Iterator[dict[Any, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headers = list(frame.columns)
    for header in map(str, frame.columns[frame.columns.duplicated()]):
        if resolve_field_name(header):
            raise context.make_error(
                f"several columns are named {format_for_error(header)}. Rename all but one"
            )
    return (dict(zip(headers, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _iter_hugging_face_rows(dataset: Any) -> Iterator[dict[str, Any]]:
    features = dataset.features or {}
    class_labels = {
        header: feature.names for header, feature in features.items() if hasattr(feature, "names")
    }
    for row in dataset.with_format(None):
        yield {
            **row,
            **{header: get_class_name(row[header], names) for header, names in class_labels.items()},
        }


def _to_json_rows(rows: Iterable[Any], context: SourceContext) -> Iterator[Any]:
    for row_number, row in enumerate(rows, 1):
        try:
            yield to_json_value(asdict(row) if is_dataclass(row) and not isinstance(row, type) else row)
        except ParseError as error:
            raise context.make_error(str(error), row_number) from None
