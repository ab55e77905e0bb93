"""Assignment of a table's labels and recorded verdicts to criteria and judges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from tareweight.config.models import Config
from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.formatting import format_list
from tareweight.core.items import CriterionLabels
from tareweight.inputs.aliases import normalize_header
from tareweight.inputs.batches import RecordBatch, RecordBatchReader
from tareweight.inputs.cells import FieldColumns
from tareweight.inputs.columns.mapping import ColumnMapping
from tareweight.inputs.columns.matching import ColumnPath
from tareweight.inputs.labels.criterion import CriterionReader, build_records, get_names
from tareweight.inputs.labels.merging import merge_labels
from tareweight.inputs.recorded_judges import find_judge, iter_recorded_names
from tareweight.inputs.values import format_for_error


def _get_default_criterion(config: Config) -> str | None:
    """Return the criterion of labels that name none: the only one, or the one that the user asked for."""
    is_selected_by_workflow = config.judge is config.criteria.get(config.criterion or "")
    names = list(config.criteria if is_selected_by_workflow else config.judges)
    return names[0] if len(names) == 1 else None


class LabelReader:
    """Reads the label fields of items: their own without `criteria` in the config, else `Item.criteria`."""

    def __init__(self, table: RecordBatchReader, mapping: ColumnMapping) -> None:
        self._table, self._mapping, self._config = table, mapping, table.context.config
        self._judges_by_criterion = self._scan_judges(mapping.fields)
        self._readers = list(self._create_readers())
        self.selected_judges = {
            reader.name: reader.judge_name for reader in self._readers if reader.judge_name
        }
        self.kept_judges = {name for reader in self._readers for name in reader.kept_judges}

    @property
    def row_fields(self) -> list[str]:
        """The fields in which the rows of one item differ, besides `order`."""
        fields = ["criterion"] if "criterion" in self._mapping.fields else []
        has_several_judges = len(set().union(*self._judges_by_criterion.values())) > 1
        if has_several_judges and (self._config.criteria or self.kept_judges):
            fields.append("judge")
        return fields

    def filter_rows(self, batch: RecordBatch) -> RecordBatch:
        """Drop the rows of the judges that are not read."""
        return batch if self._config.criteria else batch.select_rows(self._readers[0].find_kept_rows(batch))

    def parse_labels(self, batch: RecordBatch) -> FieldColumns:
        if not self._config.criteria:
            return self._readers[0].parse_labels(batch)
        if not self._readers:
            return {}
        criteria: list[dict[str, Any]] = [{} for _ in batch.row_numbers]
        for reader in self._readers:
            indices = reader.find_rows(batch)
            records = build_records(CriterionLabels, reader.parse_labels(batch.select_rows(indices)))
            for index, record in zip(indices, records, strict=False):
                if (existing := criteria[index].setdefault(reader.name, record)) is not record:
                    merge_labels(existing, record)
        return {"criteria": criteria}

    def warn_about_unused_range(self) -> None:
        for reader in self._readers:
            reader.warn_about_unused_range()

    def _scan_judges(self, columns: Mapping[str, ColumnPath]) -> dict[str, set[str]]:
        """Return the names in the `judge` column, by the value of the `criterion` column."""
        if "judge" not in columns and "criterion" not in columns:
            return {"": set()}
        judges: defaultdict[str, set[str]] = defaultdict(set)
        for batch in self._table.peek_batches():
            names = (get_names(columns.get(field), batch) for field in ("criterion", "judge"))
            for criterion, judge in set(zip(*names, strict=True)):
                judges[criterion] |= {judge} - {""}
        return dict(judges)

    def _create_readers(self) -> Iterator[CriterionReader]:
        table, mapping = self._table, self._mapping
        unqualified_judges = self._judges_by_criterion.get("", set())
        if not self._config.criteria:
            yield CriterionReader(
                table, mapping, DEFAULT_CRITERION, mapping.fields, judges=unqualified_judges
            )
            return
        has_plain_columns = not {"human", mapping.verdict_field}.isdisjoint(mapping.fields)
        for name in self._config.judges:
            if columns := mapping.criterion_columns.get(name):
                judges = set().union(*self._scan_judges(columns).values())
                yield CriterionReader(table, mapping, name, columns, judges=judges)
            if has_plain_columns or mapping.judge_columns:
                yield from self._create_plain_readers(name)
        if has_plain_columns:
            self._warn_about_unused_rows()

    def _create_plain_readers(self, name: str) -> Iterator[CriterionReader]:
        """Yield readers for the columns, such as `human`, whose header names no criterion."""
        table, mapping, judges_by_criterion = self._table, self._mapping, self._judges_by_criterion
        cells = {cell for cell in judges_by_criterion if normalize_header(cell) == normalize_header(name)}
        if "" in judges_by_criterion and name == _get_default_criterion(self._config):
            cells.add("")
        if cells:
            judges = set().union(*map(judges_by_criterion.__getitem__, cells))
            row_criteria = cells if "criterion" in mapping.fields else None
            yield CriterionReader(
                table, mapping, name, mapping.fields, row_criteria=row_criteria, judges=judges
            )
        if "" in judges_by_criterion and "" not in cells and self._has_own_judge(name):
            columns = {field: column for field, column in mapping.fields.items() if field != "human"}
            if "judge" not in columns:
                columns = {}
            judges = judges_by_criterion[""]
            yield CriterionReader(table, mapping, name, columns, row_criteria={""}, judges=judges)

    def _has_own_judge(self, name: str) -> bool:
        """Return whether the file has a judge with the criterion's name, or one that the criterion names."""
        judges = {*self._judges_by_criterion.get("", ()), *self._mapping.judge_columns}
        return any(
            find_judge(each, judges) for each in (name, *iter_recorded_names(self._config.criteria[name]))
        )

    def _warn_about_unused_rows(self) -> None:
        context, criteria = self._table.context, self._config.criteria
        known_names = {"", *map(normalize_header, criteria)}
        unknown_names = [
            name for name in self._judges_by_criterion if normalize_header(name) not in known_names
        ]
        if unknown_names:
            names = format_list([format_for_error(name) for name in sorted(unknown_names)[:10]])
            context.add_warning(f"`criteria` lacks {names}, whose labels and verdicts are not used")
        if "" not in self._judges_by_criterion or _get_default_criterion(self._config):
            return
        fields = (
            ["human"] if any(map(self._has_own_judge, criteria)) else ["human", self._mapping.verdict_field]
        )
        for field in fields:
            if (column := self._mapping.fields.get(field)) and self._has_unqualified_values(column):
                context.add_warning(
                    f"values in column {format_for_error(str(column))} name no criterion, and are not used. "
                    f"Rename it, as in {field}_{next(iter(criteria))}, fill a `criterion` column, "
                    "or pass --criterion"
                )

    def _has_unqualified_values(self, column: ColumnPath) -> bool:
        criterion_column = self._mapping.fields.get("criterion")
        return any(
            value and not criterion
            for batch in self._table.peek_batches()
            for value, criterion in zip(
                get_names(column, batch), get_names(criterion_column, batch), strict=True
            )
        )
