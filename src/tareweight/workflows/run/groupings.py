"""The columns that divide a run's rows into systems and slices, encoded one batch at a time."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tareweight.core.slices import format_slice_name
from tareweight.metrics.score_table import Grouping
from tareweight.stats.sampling import IntArray

MAX_SLICE_COUNT: Final = 1000  # in one column of `by`
MAX_CANDIDATE_SLICE_COUNT: Final = 50
MAX_CANDIDATE_NAME_LENGTH: Final = 100


class GroupingBuilder:
    def __init__(self) -> None:
        self.codes_by_name: dict[str, int] = {}
        self._chunks: list[IntArray] = []

    def append_names(self, names: Sequence[str]) -> None:
        codes = self.codes_by_name
        distinct_names = set(names)
        for name in distinct_names:
            codes.setdefault(name, len(codes))
        if len(distinct_names) == 1:
            self._chunks.append(np.full(len(names), codes[names[0]], dtype=np.int64))
        else:
            self._chunks.append(np.fromiter(map(codes.__getitem__, names), np.int64, len(names)))

    def build_grouping(self) -> Grouping:
        names = sorted(self.codes_by_name)
        sorted_codes = np.argsort([self.codes_by_name[name] for name in names])
        return Grouping(sorted_codes[np.concatenate(self._chunks)], names)


class SliceCollector:
    """Encodes the columns of `by`, and any other column of the first batch while it has few values."""

    def __init__(self, by: Sequence[str]) -> None:
        self._slices = {column: GroupingBuilder() for column in by}
        self._candidates: dict[str, GroupingBuilder] | None = None

    def append_batch(self, items: Sequence[Answer]) -> None:
        for column, builder in self._slices.items():
            builder.append_names(_read_names(items, column))
            if len(builder.codes_by_name) > MAX_SLICE_COUNT:
                raise InputError(f"by: the column '{column}' has more than {MAX_SLICE_COUNT:,} values.")
        if self._candidates is None:
            columns = {column for item in items if item.extra for column in item.extra}
            columns |= {"model"} if items[0].model else set()
            self._candidates = {column: GroupingBuilder() for column in sorted(columns - self._slices.keys())}
        for column, builder in list(self._candidates.items()):
            builder.append_names(_read_names(items, column))
            names = builder.codes_by_name
            if len(names) > MAX_CANDIDATE_SLICE_COUNT or max(map(len, names)) > MAX_CANDIDATE_NAME_LENGTH:
                del self._candidates[column]

    def build_slices(self) -> dict[str, Grouping]:
        return {column: builder.build_grouping() for column, builder in self._slices.items()}

    def build_candidates(self) -> dict[str, Grouping]:
        return {column: builder.build_grouping() for column, builder in (self._candidates or {}).items()}


def _read_names(items: Sequence[Answer], column: str) -> list[str]:
    if column in Answer.__struct_fields__:
        values = [item.get_column(column) for item in items]
    else:
        values = [item.extra.get(column) if item.extra else None for item in items]
    try:
        # `True` and 1 are one key, which is harmless in a column that holds both.
        names = {value: format_slice_name(value) for value in set(values)}
    except TypeError:  # lists or objects
        return list(map(format_slice_name, values))
    return list(map(names.__getitem__, values))
