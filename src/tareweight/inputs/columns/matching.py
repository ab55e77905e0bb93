"""Column lookup by name. The `columns` setting takes precedence over the built-in aliases."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tareweight.core.errors import suggest_closest_match
from tareweight.core.formatting import format_list
from tareweight.core.items import Answer, Pair
from tareweight.inputs.aliases import (
    FIELDS,
    get_criterion_headers,
    normalize_header,
    resolve_field_name,
)
from tareweight.inputs.batches import MAX_BUFFERED_BATCHES, RecordBatch, RecordBatchReader
from tareweight.inputs.parsers.label_words import GRADE_LABELS, WINNER_LABELS, LabelMap, normalize_label
from tareweight.inputs.values import format_for_error, get_nested, to_text_column

ItemKind = type[Answer] | type[Pair]

_LABEL_STUDIO_HEADERS = {"annotation_id", "annotator", "lead_time"}


def is_free_text(cells: Sequence[str]) -> bool:
    """Return whether at least half of `cells` contain a space."""
    return 2 * sum(" " in cell for cell in cells) >= len(cells)


class ColumnPath(NamedTuple):
    """A column, with an optional path into its JSON values."""

    header: str
    path: tuple[str, ...] = ()

    def get_cells(self, batch: RecordBatch) -> Sequence[Any]:
        cells = batch.columns.get(self.header) or [None] * len(batch.row_numbers)
        return [get_nested(cell, *self.path) for cell in cells] if self.path else cells

    def __str__(self) -> str:
        return ".".join((self.header, *self.path))


class ColumnMatcher:
    """Finds the candidate columns of one table for each field."""

    def __init__(self, table: RecordBatchReader, headers: Sequence[str]) -> None:
        self.table, self.headers = table, headers
        self.context, self.config = table.context, table.context.config
        self.has_inspected_values = False  # if false, the same headers always give the same mapping
        # The `columns` setting by field, and those of its columns that exist.
        self.configured_names = {self._resolve_key(key): name for key, name in self.config.columns.items()}
        self.configured_columns = {
            field: column
            for field, name in self.configured_names.items()
            if name and (column := self.find_column(name))
        }
        self.criterion_columns = self._match_criterion_headers()
        self.candidates = self._match_aliases()
        if label_headers := self._find_label_studio_controls():
            self.candidates["human"] = label_headers
        self.available_fields = self.candidates.keys() | self.configured_columns.keys()
        self.printable_headers = [header for header in headers if header.isprintable()][:50]

    def _resolve_key(self, key: str) -> str:
        return key if key in self.config.input_fields else resolve_field_name(key) or key

    def _match_criterion_headers(self) -> dict[str, dict[str, ColumnPath]]:
        """Return the columns of a wide table, by criterion and field."""
        keys = get_criterion_headers(tuple(self.config.criteria))
        columns: dict[str, dict[str, ColumnPath]] = {}
        named_columns = {header: ColumnPath(header) for header in self.headers} | self.configured_columns
        for name, column in named_columns.items():
            if (key := keys.get(normalize_header(name))) and self.configured_names.get(name) != "":
                columns.setdefault(key.criterion, {})[key.field] = column
        return columns

    def _match_aliases(self) -> dict[str, list[str]]:
        used_headers = {
            column.header
            for field, column in self.configured_columns.items()
            if field in FIELDS and not column.path
        }
        used_headers |= {
            column.header for columns in self.criterion_columns.values() for column in columns.values()
        }
        candidates: dict[str, list[str]] = {}
        for header in self.headers:
            field = resolve_field_name(header)
            if not field or header in used_headers:
                continue
            if field not in self.configured_columns and self.configured_names.get(field) != "":
                candidates.setdefault(field, []).append(header)
        return candidates

    def find_column(self, name: str) -> ColumnPath | None:
        """Find a column by normalized name, or by a dotted path that has a value in some row."""
        segments = name.split(".")
        for length in range(len(segments), 0, -1):
            prefix, path = ".".join(segments[:length]), tuple(segments[length:])
            matches = [
                header for header in self.headers if normalize_header(header) == normalize_header(prefix)
            ]
            if matches:
                column = ColumnPath(prefix if prefix in matches else matches[0], path)
                if not path or self._has_values(column):
                    return column
        return None

    def _has_values(self, column: ColumnPath) -> bool:
        self.has_inspected_values = True
        return any(
            cell is not None for batch in self.table.peek_batches() for cell in column.get_cells(batch)
        )

    def get_best_candidates(self, field: str) -> list[str]:
        """Return the headers equal to the field's name or, if there are none, its aliases."""
        headers = self.candidates.get(field, [])
        return [
            header for header in headers if normalize_header(header) == normalize_header(field)
        ] or headers

    def resolve_column(self, field: str) -> ColumnPath | None:
        """Return the column of `field`. Raise `InputError` if several match equally well."""
        if field in self.configured_columns:
            return self.configured_columns[field]
        headers = self.get_best_candidates(field)
        if not headers:
            return None
        if field == "reference" and len(headers) > 1:  # `references` often accompanies a single reference
            headers = [header for header in headers if normalize_header(header) != "references"] or headers
        quoted_headers = [format_for_error(header) for header in headers]
        if len(headers) > 1 and field not in ("reason", "context"):
            raise self.context.make_error(
                f"{format_list(quoted_headers)} could each be the {field}. "
                f"Choose in tare.yaml, as in `columns: {{{field}: {quoted_headers[0]}}}`"
            )
        ignored_headers = [header for header in self.candidates[field] if header != headers[0]]
        if field in ("answer", "context") and ignored_headers:
            self.context.add_warning(
                f"{quoted_headers[0]} is {'graded' if field == 'answer' else 'the context'}, "
                f"not {format_for_error(ignored_headers[0])}. To change that, set `columns`"
            )
        return ColumnPath(headers[0])

    def resolve_columns(self, fields: Sequence[str]) -> dict[str, ColumnPath]:
        return {field: column for field in fields if (column := self.resolve_column(field))}

    def suggest_header(self, name: str) -> str:
        return suggest_closest_match(name, self.printable_headers)

    def sample_labels(self, column: ColumnPath | None) -> set[str]:
        """Return the distinct normalized values in the first batches of `column`."""
        if column is None:
            return set()
        self.has_inspected_values = True
        batches = islice(self.table.peek_batches(), MAX_BUFFERED_BATCHES)
        cells = {cell for batch in batches for cell in to_text_column(column.get_cells(batch))}
        return {normalize_label(cell[:100]) for cell in cells} - {""}

    def _find_label_studio_controls(self) -> list[str]:
        """Find the label columns of a flat Label Studio export, which are named after their controls."""
        if "human" in {*self.candidates, *self.configured_names} or not _LABEL_STUDIO_HEADERS.issubset(
            self.headers
        ):
            return []
        return [
            header
            for header in self.headers
            if not resolve_field_name(header) and self._is_label_column(header)
        ]

    def _is_label_column(self, header: str) -> bool:
        labels = self.sample_labels(ColumnPath(header))
        return bool(labels) and all(label in GRADE_LABELS or label in WINNER_LABELS for label in labels)

    def infer_kind(self) -> ItemKind | None:
        wide_fields = {field for columns in self.criterion_columns.values() for field in columns}
        fields = self.available_fields | wide_fields
        if {"answer_a", "answer_b"} <= fields and "answer" not in self.configured_columns:
            return Pair
        if "answer" in fields:
            return Answer
        if {"model_a", "model_b"} <= fields or "winner" in fields:
            return Pair
        if "messages" in fields:
            return Answer
        if fields.isdisjoint(("human", "verdict")):
            return None
        columns = [self.resolve_column(field) for field in ("human", "verdict")]
        columns += [
            wide.get(field) for wide in self.criterion_columns.values() for field in ("human", "verdict")
        ]
        labels = set().union(*map(self.sample_labels, columns))
        label_map = LabelMap(self.config.label_map)
        labels = {normalize_label(label_map.get_target(label) or label) for label in labels}
        for judge in self.config.judges.values():  # a scale may use the words of a winner, as in [c, b, a]
            labels -= {
                str(grade.label).casefold()
                for grade in (*judge.grade_scale.values, *judge.human_grade_scale.values)
            }
        return (
            Pair if any(label in WINNER_LABELS and label not in GRADE_LABELS for label in labels) else Answer
        )

    def find_text_columns(self, excluded_headers: Collection[str]) -> list[str]:
        """Return the headers of free-text columns, sorted by ascending text length."""
        batch = next(self.table.peek_batches())
        samples = {
            header: to_text_column(cells[:200])
            for header, cells in batch.columns.items()
            if header not in excluded_headers
        }
        headers = [header for header, cells in samples.items() if is_free_text(cells)]
        return sorted(headers, key=lambda header: sum(map(len, samples[header])))

    def suggest_mapping(self, field: str, excluded_headers: Collection[str] = ()) -> str:
        """Return a hint that lists the headers and shows the `columns` setting for `field`."""
        example, init_hint = "its name", ""
        if field.startswith(("answer", "question")):
            init_hint = ", or let `tare init FILE` infer it"
            known_headers = filter(resolve_field_name, self.headers)
            if text_headers := self.find_text_columns({*known_headers, *excluded_headers}):
                example = text_headers[-1]
        headers = ", ".join(map(format_for_error, self.headers[:30])) or "none"
        setting = f"`columns: {{{field}: {format_for_error(example)}}}`"
        return f"Available columns: {headers}. Name it in tare.yaml, as in {setting}{init_hint}"
