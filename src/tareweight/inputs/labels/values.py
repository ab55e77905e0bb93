"""Parsing of one set of label columns: a human label, and a recorded verdict with its metadata."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.items import Pair
from tareweight.core.scales import NumericScale
from tareweight.core.verdicts import Order, Vote
from tareweight.inputs.batches import RecordBatch, SourceContext
from tareweight.inputs.cells import FieldColumns, FieldLocation
from tareweight.inputs.columns.mapping import ColumnMapping
from tareweight.inputs.columns.matching import ColumnPath
from tareweight.inputs.parsers.grades import GradeParser, OffScaleError
from tareweight.inputs.parsers.label_words import GRADER_ERROR, NO_VERDICT, UNSCORED_MARKERS
from tareweight.inputs.parsers.winners import WinnerParser, parse_order
from tareweight.inputs.values import ParseError, format_for_error, to_identifiers, to_text_column

_MIN_ROWS_FOR_RANGE_WARNING = 10


class _Unscored(str):
    """The cause of a verdict that could not be used."""


class LabelColumns:
    """Parses `columns`, by field, on the scales of `judge`. `lookahead` yields the rows that remain."""

    def __init__(
        self,
        columns: Mapping[str, ColumnPath],
        mapping: ColumnMapping,
        judge: Judge,
        context: SourceContext,
        lookahead: Callable[[], Iterable[RecordBatch]],
    ) -> None:
        self._columns, self._mapping, self._judge = columns, mapping, judge
        self._context, self._lookahead = context, lookahead
        self._parsers: dict[str, Any] = {}
        self._row_count = 0
        self._warned_fields: set[str] = set()

    def parse_humans(self, batch: RecordBatch) -> FieldColumns:
        self._row_count += len(batch.row_numbers)
        if "human" not in self._columns:
            return {}
        cells = self._to_parser_cells(self._get_texts("human", batch), repeat(None), batch)
        return {
            "human": self._get_location("human", batch).parse_distinct_cells(self._get_parser("human"), cells)
        }

    def parse_verdicts(self, batch: RecordBatch) -> FieldColumns:
        """Return the columns of `RecordedVerdict` that the file has."""
        if "winner_ab" in self._columns:  # `tare export` writes one row for both orders
            ab_votes, ba_votes = (self._parse_exported_votes(order, batch) for order in ("ab", "ba"))
            return {"votes": list(map(tuple.__add__, ab_votes, ba_votes))}
        if self._mapping.verdict_field not in self._columns:
            return {}
        orders: Sequence[Order | None] = [None] * len(batch.row_numbers)
        if "order" in self._columns:
            order_cells = self._get_texts("order", batch)
            orders = self._get_location("order", batch).parse_distinct_cells(parse_order, order_cells)
        values = self._parse_verdict_columns("", orders, batch)
        if self._mapping.kind is Pair:
            return {"votes": _build_votes(values, orders)}
        if "probabilities" in self._columns:
            cells = self._columns["probabilities"].get_cells(batch)
            location = self._get_location("probabilities", batch)
            values["probabilities"] = [self._parse_probabilities(location, cell) for cell in cells]
        return values

    def warn_about_unused_range(self) -> None:
        """Warn if the scores suggest a narrower scale, on which some of them would pass."""
        for field, parser in self._parsers.items():
            if not isinstance(parser, GradeParser) or not isinstance(scale := parser.scale, NumericScale):
                continue
            if parser.max_score is None or self._row_count < _MIN_ROWS_FOR_RANGE_WARNING:
                continue
            if parser.max_score < scale.pass_at and parser.max_score <= (scale.minimum + scale.maximum) / 2:
                key = "human_scale" if field == "human" and parser.has_own_scale else "scale"
                self._context.add_warning(
                    f"the highest score in column {format_for_error(str(self._columns[field]))} is "
                    f"{parser.max_score:g}, in the bottom half of the scale {scale.name}, so none passes. If "
                    f"the scores are on another scale, set `{key}` under `judge`"
                )

    def _parse_exported_votes(self, order: Order, batch: RecordBatch) -> list[tuple[Vote, ...]]:
        values = self._parse_verdict_columns(f"_{order}", [None] * len(batch.row_numbers), batch)
        return _build_votes(values, [order] * len(batch.row_numbers))

    def _parse_verdict_columns(
        self, suffix: str, orders: Sequence[Order | None], batch: RecordBatch
    ) -> FieldColumns:
        field = self._mapping.verdict_field + suffix
        labels, errors = self._get_texts(field, batch), self._get_texts(f"cause{suffix}", batch)
        if any(errors):
            labels = ["" if error else label for error, label in zip(errors, labels, strict=True)]
        verdicts: list[Any] = [None] * len(labels)
        if field in self._columns:
            location = self._get_location(field, batch)
            cells = self._to_parser_cells(labels, orders, batch)
            verdicts = location.parse_distinct_cells(partial(self._parse_verdict, location), cells)
        causes: list[str | None] = [None] * len(labels)
        if not set(map(type, verdicts)).isdisjoint((_Unscored, type(None))):
            for index, verdict in enumerate(verdicts):
                if type(verdict) is _Unscored:
                    verdicts[index], causes[index] = None, str(verdict)
                elif verdict is None:
                    is_expected = orders[index] or (self._mapping.expects_verdicts and not suffix)
                    causes[index] = errors[index] or (NO_VERDICT if is_expected else None)
        return {"verdict": verdicts, "reason": self._get_texts(f"reason{suffix}", batch), "cause": causes}

    def _parse_verdict(self, location: FieldLocation, cell: Any) -> Any:
        parser = self._get_parser(location.field)
        try:
            return parser(cell)
        except ParseError as error:
            if (cell[0] if type(cell) is tuple else cell).strip().casefold() in UNSCORED_MARKERS:
                return _Unscored(GRADER_ERROR)
            # Another tool's log cannot be edited, and its answers are useful without its scores.
            if not (isinstance(error, OffScaleError) or self._context.is_tool_export):
                raise
            self._warn_once(location, cell, error, "Such verdicts are unscored")
            return _Unscored(ErrorCode.VERDICT_OFF_SCALE.format_cause("on the scale"))

    def _parse_probabilities(self, location: FieldLocation, cell: Any) -> dict[str, float] | None:
        try:
            probabilities: dict[str, float] | None = self._get_parser("verdict").parse_probabilities(cell)
        except ParseError as error:
            self._warn_once(location, cell, error, "Such probabilities are not used")
            return None
        return probabilities

    def _warn_once(self, location: FieldLocation, cell: Any, error: ParseError, consequence: str) -> None:
        if location.field not in self._warned_fields:
            self._warned_fields.add(location.field)
            self._context.add_warning(f"{location.describe_error(cell, error)}. {consequence}")

    def _get_parser(self, field: str) -> Any:
        if field not in self._parsers:
            self._parsers[field] = self._create_parser(field)
        return self._parsers[field]

    def _create_parser(self, field: str) -> GradeParser | WinnerParser:
        def iter_remaining_labels() -> Iterable[Sequence[str]]:
            return (self._get_texts(field, batch) for batch in self._lookahead())

        if self._mapping.kind is Pair:
            is_alpaca_eval = self._columns[field] == self._mapping.alpaca_eval_column
            return WinnerParser(iter_remaining_labels, self._context, is_alpaca_eval=is_alpaca_eval)
        return GradeParser(iter_remaining_labels, self._context, self._judge, is_human=field == "human")

    def _to_parser_cells(
        self, labels: Sequence[str], orders: Iterable[Order | None], batch: RecordBatch
    ) -> Sequence[Any]:
        if self._mapping.kind is not Pair:
            return labels
        columns = (self._mapping.fields.get(field) for field in ("model_a", "model_b"))
        models = (to_identifiers(column.get_cells(batch)) if column else repeat("") for column in columns)
        return list(zip(labels, *models, orders, strict=False))

    def _get_texts(self, field: str, batch: RecordBatch) -> Sequence[str]:
        if field not in self._columns:
            return [""] * len(batch.row_numbers)
        return to_text_column(self._columns[field].get_cells(batch))

    def _get_location(self, field: str, batch: RecordBatch) -> FieldLocation:
        return FieldLocation(field, self._columns[field], batch, self._context)


def _build_votes(values: FieldColumns, orders: Sequence[Order | None]) -> list[tuple[Vote, ...]]:
    rows = zip(orders, values["verdict"], values["reason"], values["cause"], strict=True)
    return [
        () if winner is None and not cause else (Vote(order or "ab", winner, reason, cause),)
        for order, winner, reason, cause in rows
    ]
