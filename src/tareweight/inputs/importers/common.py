"""Helpers that the importers share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tareweight.inputs.aliases import normalize_header, resolve_field_name
from tareweight.inputs.batches import Record, SourceContext


def to_extra_columns(values: Any, prefix: str) -> Record:
    """Return free-form `values` as columns, adding `prefix` to any name that is a field alias."""
    if not isinstance(values, Mapping):
        return {}
    return {
        name if resolve_field_name(name) in (None, "context", "criterion") else f"{prefix}.{name}": value
        for name, value in values.items()
    }


def expand_by_judge(
    entries: Sequence[tuple[Record, Mapping[str, Record]]], context: SourceContext
) -> list[Record]:
    """Return a row for each record and judge, from each record's verdict columns by judge."""
    judges = sorted({judge for _, verdicts in entries for judge in verdicts})
    if not judges:
        return [record for record, _ in entries]
    criteria = set(map(normalize_header, context.config.criteria))
    judge_columns = [
        {"judge": judge, "verdict": None}
        | ({"criterion": judge} if normalize_header(judge) in criteria else {})
        for judge in judges
    ]
    return [
        record | columns | verdicts.get(judge, {})
        for record, verdicts in entries
        for judge, columns in zip(judges, judge_columns, strict=True)
    ]


def drop_empty_columns(records: list[Record], required_columns: Iterable[str] = ("answer",)) -> list[Record]:
    """Remove the columns that are None in every record, except `required_columns`."""
    columns = {name for record in records for name, value in record.items() if value is not None}
    columns.update(required_columns)
    return [{name: value for name, value in record.items() if name in columns} for record in records]
