"""Resolution of a table's headers to a `ColumnMapping`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tareweight.core.errors import InputError
from tareweight.core.items import KEY_COLUMN, Answer, Pair
from tareweight.inputs.aliases import (
    FIELDS,
    PRIMARY_FIELDS,
    resolve_field_name,
)
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.columns.diagnostics import (
    validate_columns_setting,
    warn_about_suspect_values,
    warn_about_unconfigured_criteria,
    warn_about_unmapped_text,
)
from tareweight.inputs.columns.extras import add_rubric_columns, map_extras
from tareweight.inputs.columns.mapping import FIELDS_BY_KIND, VERDICT_METADATA_FIELDS, ColumnMapping
from tareweight.inputs.columns.matching import ColumnMatcher, ColumnPath, ItemKind
from tareweight.inputs.parsers.label_words import GRADE_LABELS, WINNER_LABELS, parse_numeric_label
from tareweight.inputs.recorded_judges import get_configured_judges

_ALPACA_EVAL_FIELDS = {"model_a": "generator_1", "model_b": "generator_2", "judge": "annotator"}


def map_data_columns(
    table: RecordBatchReader,
    headers: Sequence[str],
    *,
    default_kind: ItemKind | None = None,
    joined_fields: Collection[str] = (),
    cache: dict[tuple[str, ...], ColumnMapping],
) -> ColumnMapping:
    """Map the columns of a data file. `joined_fields` are supplied by a label or verdict file.

    `cache` holds the mappings of a dataset's earlier files, whose warnings are not repeated.
    """
    if cached_mapping := cache.get(tuple(headers)):
        return cached_mapping
    matcher = ColumnMatcher(table, headers)
    kind = matcher.infer_kind() or default_kind
    if kind is None and _find_alpaca_eval_column(matcher):
        kind = Pair
    validate_columns_setting(matcher, kind, joined_fields)
    if kind is None:
        raise _make_missing_column_error(
            matcher, "answer_b" if "answer_a" in matcher.available_fields else "answer"
        )
    fields = _map_fields(matcher, kind)
    missing_answers = {"answer_a", "answer_b"} - fields.keys()
    if kind is Pair and len(missing_answers) == 1:
        raise _make_missing_column_error(matcher, missing_answers.pop())
    if PRIMARY_FIELDS.isdisjoint(fields) and not joined_fields and not matcher.criterion_columns:
        raise _make_missing_column_error(matcher, "winner" if kind is Pair else "answer")
    mapping = _build_mapping(matcher, kind, fields)
    if "verdict" in joined_fields:
        _remove_verdict_columns(mapping)
    if mapping.has_text:
        add_rubric_columns(matcher, mapping)
    warn_about_unconfigured_criteria(matcher)
    warn_about_unmapped_text(matcher, mapping)
    warn_about_suspect_values(matcher, mapping)
    if not matcher.has_inspected_values:
        cache[tuple(headers)] = mapping
    return mapping


def map_join_columns(
    table: RecordBatchReader, headers: Sequence[str], kind: ItemKind, value_field: str
) -> ColumnMapping:
    """Map the columns of a label file (`value_field` is "human") or a verdict file."""
    matcher = ColumnMatcher(table, headers)
    is_label_file = value_field == "human"
    key_fields = ("id", "system", "model") if kind is Answer else ("id", "model_a", "model_b")
    metadata_fields = ("rater",) if is_label_file else ("reason", "cause", "judge", "probabilities", "order")
    fields = matcher.resolve_columns(
        [field for field in (*key_fields, *metadata_fields) if field in FIELDS_BY_KIND[kind]]
    )
    fields |= _resolve_criterion_column(matcher)
    if is_label_file:
        candidates = ("human", "winner", "verdict") if kind is Pair else ("human", "verdict")
        value_column = next(filter(None, map(matcher.resolve_column, candidates)), None)
    else:
        value_column = _find_verdict_column(matcher, kind, fields) or matcher.find_column("label")
    if value_column:
        fields[value_field] = value_column
    mapping = _build_mapping(matcher, kind, fields)
    if is_label_file:
        _remove_verdict_columns(mapping)
    for columns in () if is_label_file else mapping.criterion_columns.values():
        columns.pop("human", None)
    if "id" not in fields:
        raise _make_missing_column_error(matcher, "id")
    has_values = any(value_field in columns for columns in (fields, *mapping.criterion_columns.values()))
    if not has_values and not mapping.judge_columns:
        raise _make_missing_column_error(matcher, value_field)
    # Extra columns only serve to explain duplicate verdicts.
    extras = {
        name: column for name, column in mapping.extras.items() if not resolve_field_name(column.header)
    }
    return replace(mapping, extras={} if is_label_file else extras, expects_verdicts=True)


def _build_mapping(matcher: ColumnMatcher, kind: ItemKind, fields: dict[str, ColumnPath]) -> ColumnMapping:
    criterion_columns = {name: dict(columns) for name, columns in matcher.criterion_columns.items()}
    for columns in criterion_columns.values():
        if kind is Pair and "verdict" in columns:
            columns.setdefault("winner", columns.pop("verdict"))
        if not columns.keys().isdisjoint(("verdict", "winner")):
            columns |= matcher.resolve_columns(
                [field for field in ("judge", "order") if field in FIELDS_BY_KIND[kind] - columns.keys()]
            )
            fields |= {field: columns[field] for field in ("order",) if field in columns}
    judge_columns = {
        name: column
        for name in get_configured_judges(matcher.config) - {matcher.config.recorded_by}
        if "judge" not in fields and (column := matcher.find_column(name))
    }
    extras = map_extras(matcher, kind, fields)
    if KEY_COLUMN in matcher.headers and "winner" in fields:
        names = (f"{field}_{order}" for field in ("winner", "reason", "cause") for order in ("ab", "ba"))
        fields |= {name: ColumnPath(name) for name in names}
    alpaca_eval_column = _find_alpaca_eval_column(matcher) if kind is Pair else None
    return ColumnMapping(
        kind, frozenset(matcher.headers), fields, extras, criterion_columns, judge_columns, alpaca_eval_column
    )


def _remove_verdict_columns(mapping: ColumnMapping) -> None:
    """Unmap the recorded verdicts. With an `order` column they are needed to merge the rows of a pair."""
    if "order" in mapping.fields:
        return
    for columns in (mapping.fields, *mapping.criterion_columns.values()):
        for field in list(columns):
            if field.partition("_")[0] in ("verdict", "winner", *VERDICT_METADATA_FIELDS):
                del columns[field]
    mapping.judge_columns.clear()


def _resolve_criterion_column(matcher: ColumnMatcher) -> dict[str, ColumnPath]:
    """Without `criteria`, or where a rubric shows it to the judge, the column is ordinary content."""
    is_key = matcher.config.criteria and "criterion" not in matcher.config.input_fields
    return matcher.resolve_columns(["criterion"]) if is_key else {}


def _find_alpaca_eval_column(matcher: ColumnMatcher) -> ColumnPath | None:
    """Return a `preference` column that runs from 1 (the first answer wins) to 2, as AlpacaEval's does."""
    if "preference" not in matcher.headers:
        return None
    column = ColumnPath("preference")
    numbers = [parse_numeric_label(label) for label in matcher.sample_labels(column)]
    values = [number.value for number in numbers if number]
    if not values or any(value and not 1 <= value <= 2 for value in values):
        return None
    has_alpaca_headers = not {"generator_1", "output_1"}.isdisjoint(matcher.headers)
    return column if has_alpaca_headers or max(values) > 1 else None


def _make_missing_column_error(matcher: ColumnMatcher, field: str) -> InputError:
    return matcher.context.make_error(f"there is no {field} column. {matcher.suggest_mapping(field)}")


def _map_fields(matcher: ColumnMatcher, kind: ItemKind) -> dict[str, ColumnPath]:
    data_fields = FIELDS_BY_KIND[kind] - VERDICT_METADATA_FIELDS - {"verdict", "winner", "criterion"}
    fields = matcher.resolve_columns([field for field in FIELDS if field in data_fields])
    fields |= _resolve_criterion_column(matcher)
    judge_fields = matcher.resolve_columns(["judge"])
    if verdict_column := _find_verdict_column(matcher, kind, judge_fields):
        fields["winner" if kind is Pair else "verdict"] = verdict_column
        fields |= judge_fields | matcher.resolve_columns(["reason", "cause", "probabilities"])
        if kind is Pair and verdict_column == _find_alpaca_eval_column(matcher):
            headers = {
                field: header for field, header in _ALPACA_EVAL_FIELDS.items() if header in matcher.headers
            }
            fields = {field: ColumnPath(header) for field, header in headers.items()} | fields
            if fields.get("rater") == fields.get("judge"):
                fields.pop("rater", None)
    else:
        fields.pop("order", None)
    return fields


def _find_verdict_column(
    matcher: ColumnMatcher, kind: ItemKind, fields: dict[str, ColumnPath]
) -> ColumnPath | None:
    """Return the column of recorded verdicts. If that is the `judge` column, remove it from `fields`."""
    requested_judge = matcher.config.recorded_by
    if "judge" not in fields and requested_judge and (column := matcher.find_column(requested_judge)):
        return column
    if kind is Pair and (column := matcher.resolve_column("winner")):
        return column
    if column := matcher.resolve_column("verdict"):
        return column
    if (
        kind is Pair
        and matcher.configured_names.get("human") != "preference"
        and (column := _find_alpaca_eval_column(matcher))
    ):
        return column
    known_labels = WINNER_LABELS if kind is Pair else GRADE_LABELS
    labels = matcher.sample_labels(fields.get("judge"))
    if labels and all(label in known_labels or label.isdecimal() for label in labels):
        return fields.pop("judge")
    return None
