"""Human labels as the cells of an export."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.labels import Label
from tareweight.metrics.labels import aggregate_labels
from tareweight.store.project import Store
from tareweight.workflows.export.columns import (
    Cells,
    Columns,
    add_criterion_suffix,
    serialize_verdict,
    to_columns,
    to_datetime,
)


class LabelColumns:
    def __init__(self, store: Store, config: Config) -> None:
        self._labels: dict[int, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
        self._exported_rows: set[tuple[int, str, str]] = set()
        self._judges = {name: config.judges.get(name, config.judge) for name in store.labels.list_criteria()}
        for criterion, judge in self._judges.items():
            for label in store.labels.load(judge, criterion=criterion):
                self._labels[label.key][criterion].append(label)

    def build_columns(self, keys: Sequence[int], ids: Sequence[str], systems: Sequence[str]) -> Columns:
        rows = zip(keys, ids, systems, strict=True)
        return to_columns([self._build_cells(row) if row[0] in self._labels else {} for row in rows])

    def _build_cells(self, row_identity: tuple[int, str, str]) -> Cells:
        labels_by_criterion = self._labels[row_identity[0]]
        cells: Cells = {}
        # Rows that share an id and name a rater would be read back as several raters' labels of one row.
        if row_identity not in self._exported_rows:
            self._exported_rows.add(row_identity)
            raters = (label.rater for labels in labels_by_criterion.values() for label in labels)
            cells["rater"] = _join_distinct(raters, ", ")
        for criterion, labels in labels_by_criterion.items():
            cells |= add_criterion_suffix(_build_criterion_cells(labels, self._judges[criterion]), criterion)
        return cells


def _build_criterion_cells(labels: Sequence[Label], judge: Judge) -> Cells:
    """`human` is what a calibration would use, so the labels that it excludes have their own columns."""
    values_by_column: dict[str, Cells] = {"human": {}, "human_weekly": {}, "human_unblinded": {}}
    for label in labels:
        values_by_column[_get_label_column(label)][label.rater] = label.value
    pass_at = judge.human_grade_scale.pass_at or judge.human_numeric_scale.pass_at
    cells: Cells = {
        name: serialize_verdict(aggregate_labels(list(values.values()), pass_at))
        for name, values in values_by_column.items()
        if values
    }
    cells_by_rater = {rater: serialize_verdict(value) for rater, value in values_by_column["human"].items()}
    return cells | {
        "human_labels": cells_by_rater if len(cells_by_rater) > 1 else None,
        "human_source": _join_distinct((label.source for label in labels), ", "),
        "human_note": _join_distinct((label.note for label in labels), "\n"),
        "human_chance": next(filter(None, (label.inclusion_probability for label in labels)), None),
        "human_at": to_datetime(int(labels[-1].created_at)),
    }


def _get_label_column(label: Label) -> str:
    if label.was_verdict_visible:
        return "human_unblinded"
    return "human_weekly" if label.source == "weekly" else "human"


def _join_distinct(texts: Iterable[str], separator: str) -> str:
    return separator.join(dict.fromkeys(filter(None, texts)))
