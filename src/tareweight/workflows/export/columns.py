"""The names, order and cell values of an export's columns."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import Any

from tareweight.core.items import KEY_COLUMN
from tareweight.core.verdicts import Grade, get_preferred_side, round_preference

Cells = dict[str, Any]
Columns = dict[str, Sequence[Any]]  # some rows' cells, by column name

# A name that ends in _ is a prefix, and * stands for the columns of the user's file.
_COLUMN_ORDER = (
    "id system model model_a model_b timestamp history question answer answer_a answer_b messages context "
    "reference reworded * human verdict winner winner_ab winner_ba "
    "clean check_ trigger_ similarity_ check_reasons "
    "reason reason_ab reason_ba cause cause_ab cause_ba probabilities judge judge_chance "
    "rater human_note human_source human_chance human_at human_labels human_weekly human_unblinded "
    f"confidence cost latency input_tokens output_tokens run {KEY_COLUMN}"
).split()
COLUMN_INDICES = {name: index for index, name in enumerate(_COLUMN_ORDER)}


def sort_columns(names: Iterable[str], criteria: Collection[str]) -> list[str]:
    indices = {
        f"{name}_{criterion}": index
        for criterion in filter(None, criteria)
        for name, index in COLUMN_INDICES.items()
    } | COLUMN_INDICES

    def get_column_index(name: str) -> int:
        prefix = name.partition("_")[0] + "_"
        return indices.get(name, indices.get(prefix, indices["*"]))

    return sorted(names, key=get_column_index)


def to_columns(rows: Sequence[Cells]) -> Columns:
    """Transpose `rows`. A cell that a row lacks is None."""
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: list(map(dict.get, rows, repeat(name))) for name in names}


def has_values(cells: Sequence[Any]) -> bool:
    return any(cells) or cells.count(None) < len(cells)


def add_criterion_suffix(cells: Cells, criterion: str) -> Cells:
    """Name the cells of a named criterion as wide data does: `verdict_NAME`."""
    return {f"{name}_{criterion}": cell for name, cell in cells.items()} if criterion else cells


def serialize_verdict(value: Grade | float | None) -> str | float | None:
    """Return a grade or a winner as a data file spells it. A probability stays a number."""
    if isinstance(value, Grade):
        return value.to_cell()
    if value is None or value != round_preference(value):
        return value
    return get_preferred_side(value)


def to_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
