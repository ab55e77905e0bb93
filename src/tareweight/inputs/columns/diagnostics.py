"""Errors and warnings about a column mapping that is probably not what the user meant."""

import re
from collections.abc import Collection, Sequence

from tareweight.core.errors import find_closest_match, suggest_closest_match
from tareweight.core.formatting import format_list
from tareweight.core.items import Pair
from tareweight.inputs.aliases import (
    FIELDS,
    TEXT_FIELDS,
    get_criterion_headers,
    normalize_header,
)
from tareweight.inputs.columns.mapping import (
    FIELDS_BY_KIND,
    ColumnMapping,
)
from tareweight.inputs.columns.matching import ColumnMatcher, ItemKind
from tareweight.inputs.conversations import extract_answer_text
from tareweight.inputs.values import format_for_error, to_text

WIDE_HEADER_PATTERN = re.compile(r"(?P<field>human|verdict|winner)[ _.-]+(?P<name>.+)", re.IGNORECASE)
_SENTENCE_PATTERN = re.compile(r"(?:\S+ ){4}")


def validate_columns_setting(
    matcher: ColumnMatcher, kind: ItemKind | None, joined_fields: Collection[str]
) -> None:
    """Reject misspelled entries. One config serves many files, so a missing optional column only warns."""
    context = matcher.context
    wide_headers = get_criterion_headers(tuple(matcher.config.criteria))
    for field, name in matcher.configured_names.items():
        if field not in FIELDS and field not in matcher.config.input_fields:
            if normalize_header(field) not in wide_headers and find_closest_match(field, FIELDS):
                hint = suggest_closest_match(field, FIELDS)
                raise context.make_error(f"`columns` has the unknown key {format_for_error(field)}. {hint}")
        elif kind and field not in FIELDS_BY_KIND[kind]:
            continue
        if not name or field in matcher.available_fields or field in joined_fields:
            continue
        message = f"`columns` maps {field} to {format_for_error(name)}, but there is no such column"
        is_required = field in TEXT_FIELDS or field in ("id", "question")
        if is_required or find_closest_match(name, matcher.printable_headers):
            raise context.make_error(f"{message}. {matcher.suggest_header(name)}")
        context.add_warning(message)


def warn_about_unmapped_text(matcher: ColumnMatcher, mapping: ColumnMapping) -> None:
    judge = matcher.config.judge
    if not mapping.has_text:
        missing_field = "answer_a" if mapping.kind is Pair else "answer"
    elif judge.is_configured and "question" not in {*mapping.column_names, *matcher.configured_names}:
        missing_field = "question"
    else:
        return
    unused_headers = {
        column.header for name, column in mapping.extras.items() if name not in matcher.config.input_fields
    }
    unused_headers -= {column.header for column in mapping.fields.values()}
    used_headers = set(matcher.headers) - unused_headers
    if matcher.find_text_columns(used_headers):
        hint = matcher.suggest_mapping(missing_field, used_headers)
        matcher.context.add_warning(f"no {missing_field} column was recognized. {hint}")


def warn_about_suspect_values(matcher: ColumnMatcher, mapping: ColumnMapping) -> None:
    """Warn if the first value of a column that was matched by alias suggests a different meaning."""
    batch = next(matcher.table.peek_batches())
    inferred = {
        field: column for field, column in mapping.fields.items() if field not in matcher.configured_columns
    }
    if (column := inferred.get("system")) and _SENTENCE_PATTERN.match(to_text(column.get_cells(batch)[0])):
        header = format_for_error(column.header)
        matcher.context.add_warning(
            f"{header} is read as the name of each row's system. "
            f"If it contains a system prompt, set `columns: {{history: {header}}}`"
        )
    if (column := inferred.get("answer")) and "json" not in str(matcher.config.checks):
        cell = column.get_cells(batch)[0]
        if type(cell) is dict and cell and extract_answer_text(cell) == to_text(cell):
            longest_key = max(cell, key=lambda key: len(to_text(cell[key])))
            path = format_for_error(f"{column.header}.{longest_key}")
            matcher.context.add_warning(
                f"{format_for_error(column.header)} contains objects, which are graded as JSON text. "
                f"To grade one field, set its path, as in `columns: {{answer: {path}}}`"
            )


def warn_about_unconfigured_criteria(matcher: ColumnMatcher) -> None:
    names = [] if matcher.config.criteria else find_wide_criteria(matcher.headers)
    if names and matcher.available_fields.isdisjoint(("human", "verdict", "winner")):
        matcher.context.add_warning(
            f"the labels of {format_list([format_for_error(name) for name in names[:10]])} are not used. "
            "List them under `criteria` in tare.yaml, or run `tare init FILE`"
        )


def find_wide_criteria(headers: Sequence[str]) -> list[str]:
    """Return each NAME that has both a `human_NAME` column and a `verdict_NAME` or `winner_NAME` column."""
    names = set(map(normalize_header, headers))
    matches = (WIDE_HEADER_PATTERN.fullmatch(header) for header in headers)
    return [
        match["name"]
        for match in matches
        if match
        and match["field"].casefold() == "human"
        and any(normalize_header(prefix + match["name"]) in names for prefix in ("verdict", "winner"))
    ]
