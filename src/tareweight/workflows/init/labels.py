"""Inference of criteria, scales and judges from a table's label columns."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tareweight.config.judge import Judge
from tareweight.inputs.aliases import resolve_field_name
from tareweight.inputs.batches import RecordBatchReader
from tareweight.inputs.columns.diagnostics import WIDE_HEADER_PATTERN
from tareweight.inputs.columns.matching import ColumnPath
from tareweight.inputs.labels.criterion import get_names
from tareweight.inputs.parsers.label_words import is_label, parse_numeric_label, suggest_range

_MAX_CRITERIA = 30  # a `criterion` column with more values holds each row's own rubric


class Scales(NamedTuple):
    """The `scale` and `human_scale` settings. None is the default."""

    scale: str | None = None
    human_scale: str | None = None


@dataclass
class LabelSummary:
    scales: dict[str, Scales] = field(default_factory=dict)  # by criterion; "" for labels that name none
    judges: list[str] = field(default_factory=list)  # more than one, if a criterion has several


def summarize_labels(table: RecordBatchReader, plain_columns: Mapping[str, ColumnPath]) -> LabelSummary:
    """Scan the whole table, since a long one may be sorted by criterion."""
    values: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    wide_matches = [
        match
        for header in table.get_headers()
        if not resolve_field_name(header) and ColumnPath(header) not in plain_columns.values()
        if (match := WIDE_HEADER_PATTERN.fullmatch(header)) and match["name"] not in ("ab", "ba")
    ]
    for batch in table.peek_batches():
        criteria = get_names(plain_columns.get("criterion"), batch)
        for name in plain_columns.keys() & {"human", "verdict", "winner", "judge"}:
            for criterion, cell in set(zip(criteria, get_names(plain_columns[name], batch), strict=True)):
                values[criterion][name] |= {cell} - {""}
        for match in wide_matches:
            if labels := set(filter(is_label, get_names(ColumnPath(match[0]), batch))):
                values[match["name"]][match["field"].casefold()] |= labels
    if len(values) > _MAX_CRITERIA and "criterion" in plain_columns:
        return summarize_labels(
            table, {name: each for name, each in plain_columns.items() if name != "criterion"}
        )
    return LabelSummary(
        {name: _infer_scales(values[name]["human"], values[name]["verdict"]) for name in sorted(values)},
        sorted(max((cells["judge"] for cells in values.values()), key=len, default=())),
    )


def _infer_scales(human_labels: Collection[str], verdicts: Collection[str]) -> Scales:
    human_scale, scale = _infer_range(human_labels), _infer_range(verdicts)
    if not verdicts:
        return Scales(human_scale)
    if human_labels and human_scale != scale:
        return Scales(scale, human_scale or str(Judge().scale))
    return Scales(scale)


def _infer_range(labels: Collection[str]) -> str | None:
    """0 and 1 also spell fail and pass, so only other numbers indicate scores."""
    scores = {number.value for number in map(parse_numeric_label, labels) if number}
    return None if scores <= {0, 1} else suggest_range(scores)
