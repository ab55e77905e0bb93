"""Reading of one criterion's labels, and selection among its recorded judges."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from tareweight.core.items import RecordedVerdict
from tareweight.inputs.batches import RecordBatch, RecordBatchReader
from tareweight.inputs.cells import FieldColumns
from tareweight.inputs.columns.mapping import ColumnMapping
from tareweight.inputs.columns.matching import ColumnPath
from tareweight.inputs.labels.values import LabelColumns
from tareweight.inputs.recorded_judges import (
    find_judge,
    iter_recorded_names,
    require_judge,
    require_only_judge,
)
from tareweight.inputs.values import to_identifiers

RecordT = TypeVar("RecordT", bound=RecordedVerdict)


def build_records(record_type: type[RecordT], values: FieldColumns) -> list[RecordT]:
    return [record_type(**dict(zip(values, row, strict=True))) for row in zip(*values.values(), strict=True)]


def get_names(column: ColumnPath | None, batch: RecordBatch) -> Sequence[str]:
    return to_identifiers(column.get_cells(batch)) if column else [""] * len(batch.row_numbers)


def _expand_columns(values: FieldColumns, indices: Sequence[int], row_count: int) -> FieldColumns:
    """Place the values of the rows at `indices` in full columns, with defaults in the other rows."""
    default, columns = RecordedVerdict(), {}
    for field, column in values.items():
        columns[field] = [getattr(default, field)] * row_count
        for index, value in zip(indices, column, strict=True):
            columns[field][index] = value
    return dict(columns)


class CriterionReader:
    """Reads one criterion's `columns`, in the rows whose `criterion` cell is among `row_criteria`."""

    def __init__(
        self,
        table: RecordBatchReader,
        mapping: ColumnMapping,
        name: str,
        columns: Mapping[str, ColumnPath],
        *,
        row_criteria: set[str] | None = None,
        judges: set[str],
    ) -> None:
        self.name, self._table, self._mapping, self._row_criteria = name, table, mapping, row_criteria
        context, judge = table.context, table.context.config.judges[name]
        self._judge_column = columns.get("judge")
        self._keeps_all_judges = context.reads_all_judges or any(iter_recorded_names(judge))
        self._columns = LabelColumns(columns, mapping, judge, context, self._iter_remaining_rows)
        self._wide_judges = {
            judge_name: LabelColumns(
                {mapping.verdict_field: column}, mapping, judge, context, self._iter_remaining_rows
            )
            for judge_name, column in mapping.judge_columns.items()
            if judge_name in iter_recorded_names(judge)
        }
        self.judge_name = None
        if mapping.verdict_field in columns:
            self.judge_name = self._select_judge(judge.recorded_by or context.config.recorded_by, judges)
        # A judge is keyed as the config spells it.
        self._spellings = {find_judge(name, judges): name for name in iter_recorded_names(judge)}
        self.kept_judges = {self._spellings.get(name, name) for name in judges if self._keeps_all_judges}
        self.kept_judges |= self._wide_judges.keys()

    def _select_judge(self, requested_judge: str | None, judges: set[str]) -> str | None:
        """Return the judge whose verdicts become the item's own."""
        context = self._table.context
        if not judges:
            return requested_judge
        if self._keeps_all_judges:
            return find_judge(requested_judge, judges) if requested_judge else None
        if requested_judge:
            return require_judge(requested_judge, judges, context)
        return find_judge(self.name, judges) or require_only_judge(judges, context)

    def find_rows(self, batch: RecordBatch) -> Sequence[int]:
        if self._row_criteria is None:
            return range(len(batch.row_numbers))
        names = get_names(self._mapping.fields.get("criterion"), batch)
        return [index for index, name in enumerate(names) if name in self._row_criteria]

    def _iter_remaining_rows(self) -> Iterator[RecordBatch]:
        for batch in self._table.peek_batches():
            batch = batch.select_rows(self.find_rows(batch))
            yield batch.select_rows(self.find_kept_rows(batch))

    def find_kept_rows(self, batch: RecordBatch) -> Sequence[int]:
        """Return the indices of the rows whose verdict is read."""
        if self._judge_column is None or self._keeps_all_judges:
            return range(len(batch.row_numbers))
        names = get_names(self._judge_column, batch)
        return [index for index, name in enumerate(names) if name in (self.judge_name, "")]

    def parse_labels(self, batch: RecordBatch) -> FieldColumns:
        """Return the columns of `CriterionLabels` that the file has."""
        row_count = len(batch.row_numbers)
        values = self._columns.parse_humans(batch)
        indices = self.find_kept_rows(batch)
        verdicts = self._columns.parse_verdicts(batch.select_rows(indices))
        if len(indices) < row_count:
            verdicts = _expand_columns(verdicts, indices, row_count)
        if not self.kept_judges:
            return values | verdicts
        recorded: list[dict[str, RecordedVerdict]] = [{} for _ in range(row_count)]
        if verdicts:
            names = get_names(self._judge_column, batch)
            for index, record in enumerate(build_records(RecordedVerdict, verdicts)):
                if name := names[index]:
                    recorded[index][self._spellings.get(name, name)] = record
            indices = [index for index, name in enumerate(names) if name in (self.judge_name, "")]
            own_verdicts = {field: [column[index] for index in indices] for field, column in verdicts.items()}
            values |= _expand_columns(dict(own_verdicts), indices, row_count)
        for name, columns in self._wide_judges.items():
            for index, record in enumerate(build_records(RecordedVerdict, columns.parse_verdicts(batch))):
                recorded[index][name] = record
        return values | {"recorded": recorded}

    def warn_about_unused_range(self) -> None:
        self._columns.warn_about_unused_range()
