"""The columns of `Item.extra`: those that are not fields, and those that rubrics use."""

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.inputs.aliases import (
    FIELDS,
    get_criterion_headers,
    normalize_header,
    resolve_field_name,
)
from tareweight.inputs.columns.mapping import FIELDS_BY_KIND, VERDICT_METADATA_FIELDS, ColumnMapping
from tareweight.inputs.columns.matching import ColumnMatcher, ColumnPath, ItemKind


def map_extras(
    matcher: ColumnMatcher, kind: ItemKind, fields: dict[str, ColumnPath]
) -> dict[str, ColumnPath]:
    used_columns = [
        column for field, column in fields.items() if not _is_read_raw(field, column, matcher.config)
    ]
    used_columns += [column for columns in matcher.criterion_columns.values() for column in columns.values()]
    used_headers = {column.header for column in used_columns if not column.path}
    # An extra column with one of these names would shadow the field in rubrics and user functions.
    reserved_names = (FIELDS_BY_KIND[kind] - VERDICT_METADATA_FIELDS).intersection(kind.__struct_fields__)
    reserved_names -= {"context", "messages"}
    extras = {}
    for header in matcher.headers:
        if normalize_header(header) == "questionid":
            extras["question_id"] = ColumnPath(header)
        elif header not in used_headers:
            extras[f"{header}_column" if header in reserved_names else header] = ColumnPath(header)
    return extras | {
        name: column
        for name, column in matcher.configured_columns.items()
        if name not in FIELDS
        and normalize_header(name) not in get_criterion_headers(tuple(matcher.config.criteria))
    }


def _is_read_raw(field: str, column: ColumnPath, config: Config) -> bool:
    """Return whether the user's code or settings may also refer to a field's column by its header."""
    if field not in ("context", "probabilities") and normalize_header(column.header) != "references":
        return False
    has_function = any(callable(check) or "python" in str(check) for check in config.checks) or any(
        map(_has_function, config.judges.values())
    )
    return has_function or column.header in str([config.checks, config.by])


def _has_function(judge: Judge) -> bool:
    return bool(judge.python) or any(map(_has_function, judge.members))


def add_rubric_columns(matcher: ColumnMatcher, mapping: ColumnMapping) -> None:
    for name in matcher.config.input_fields:
        is_field = name in mapping.column_names and name in mapping.kind.__struct_fields__
        if name in mapping.extras or (is_field and name not in ("context", "messages")):
            continue
        column = (
            matcher.find_column(name)
            or matcher.configured_columns.get(name)
            or mapping.fields.get(resolve_field_name(name) or "")
        )
        if column is None:
            hint = matcher.suggest_header(name)
            raise matcher.context.make_error(
                f"the rubric uses {{{name}}}, but there is no such column. {hint}"
            )
        mapping.extras[name] = column
