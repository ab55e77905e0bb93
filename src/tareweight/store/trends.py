"""The current outputs as numeric columns, for the weekly metrics.

A Python object for each cell would take many seconds for a million rows. Instead, the database joins each
column of a partition into one string, which is parsed in one call.
"""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import ValidationError, defstruct, json
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Integer, Text, cast, func, select

from tareweight.store.database import Repository
from tareweight.store.records import Columns, LaterRows, TrendColumns
from tareweight.store.schema import judgements, outputs, runs
from tareweight.store.statements import fetch_array, match_keys
from tareweight.store.tags import Tag, load_judge_set, load_tags

ROWS_PER_PARTITION = 50_000
_RUNS_PER_PARTITION = 500
_READER_COUNT = 2  # the database scans one partition while Python parses another
# Integers are formatted several times faster than floats, so these columns are read as fixed point.
_FIXED_POINT_SCALES = {"timestamp": 1e3, "cost": 1e10, "latency": 1e6, "clean": 1}
_MISSING = -1
_MAX_INTEGER = 9e18
_JUDGEMENT_VALUES = ("inclusion_probability", "passed", "score")


class TrendReader(Repository):
    def load_criteria(
        self, criteria: Sequence[str], *, keys: Collection[int] | None = None, until: float = inf
    ) -> dict[str, TrendColumns]:
        """Return, by criterion, the current outputs of the runs that are `in_trends`, if there are any.

        Args:
            keys: The items, or None for all.
            until: The latest timestamp to include.
        """
        conditions = [
            condition & (outputs.c.timestamp + 0 <= until)
            for condition in self._build_partition_conditions(keys)
        ]
        with ThreadPoolExecutor(_READER_COUNT) as readers:
            pending = {name: readers.submit(self._read_judgements, name, keys) for name in criteria}
            partitions = list(filter(None, readers.map(self._read_partition, conditions)))
        if not partitions:
            return {}
        columns = _concatenate_partitions(partitions)
        row_ids = columns["key"] ^ columns.pop("occurrence")
        tag_sets, columns["tag_index"] = _factorize_values(columns.pop("tag_set"))
        judge_sets, judge_set_indices = _factorize_values(columns.pop("judge_set"))
        with self.database.transaction() as connection:
            tags_by_set = load_tags(connection, tag_sets)
            judges_by_set = [load_judge_set(connection, judge_set) for judge_set in judge_sets]
        tag_columns, slice_values = _build_tag_columns([tags_by_set[set_id] for set_id in tag_sets])
        trends = {}
        for name in criteria:
            judges, judge_codes = _encode_values([set_judges.get(name) for set_judges in judges_by_set])
            judged = _align_judgements(row_ids, pending.pop(name).result())
            judged["judge"] = judge_codes[judge_set_indices]
            trends[name] = TrendColumns(columns | judged, tag_columns, judges, slice_values)
        return trends

    def find_later_rows(self, cutoff: float) -> list[LaterRows]:
        """Count, by run, the rows that `load_criteria` omits with `until=cutoff`."""
        query = (
            select(runs.c.id, func.count(), func.max(outputs.c.timestamp))
            .join_from(outputs, runs, runs.c.number == outputs.c.run + 0)
            .where(outputs.c.project == self.project, outputs.c.timestamp > cutoff)
            .where(outputs.c.is_current, runs.c.in_trends)
        )
        with self.database.transaction() as connection:
            return list(
                map(LaterRows._make, connection.execute(query.group_by(runs.c.id).order_by(runs.c.id)))
            )

    def _build_partition_conditions(self, keys: Collection[int] | None) -> list[Any]:
        """Return conditions on `outputs` that together match the rows to load."""
        query = select(runs.c.number).where(runs.c.project == self.project, runs.c.in_trends)
        with self.database.transaction() as connection:
            if keys is not None:
                # `+ 0` keeps SQLite from scanning each run instead of the index on `key`.
                return [match_keys(connection, outputs.c.key, sorted(keys)) & (outputs.c.run + 0).in_(query)]
            sizes = connection.execute(query.add_columns(runs.c.row_count).order_by(runs.c.number))
            return list(_partition_runs(sizes.all()))

    def _read_partition(self, condition: Any) -> Columns | None:
        with self.database.scan() as connection:
            query = _select_joined_columns(is_sqlite=connection.dialect.name == "sqlite")
            texts = connection.execute(query.where(condition, outputs.c.is_current)).one()._asdict()
        if texts["key"] is None:
            return None
        columns = _parse_similarity(texts.pop("similarity"))
        columns |= {name: np.fromstring(text, np.int64, sep=",") for name, text in texts.items()}
        for name, scale in _FIXED_POINT_SCALES.items():
            columns[name] = np.where(columns[name] == _MISSING, np.nan, columns[name] / scale)
        return columns

    def _read_judgements(self, criterion: str, keys: Collection[int] | None) -> NDArray[Any]:
        query = select(*judgements.c["key", "occurrence", *_JUDGEMENT_VALUES]).where(
            judgements.c.is_current, judgements.c.project == self.project, judgements.c.criterion == criterion
        )
        with self.database.scan() as connection:
            if keys is not None:
                query = query.where(match_keys(connection, judgements.c.key, sorted(keys)))
            return fetch_array(connection, query)


def _partition_runs(run_sizes: Sequence[Any]) -> Iterator[Any]:
    """Yield primary key ranges of about ROWS_PER_PARTITION outputs: part of a run, or several small runs."""
    small_runs: list[int] = []
    small_row_count = 0
    for number, row_count in run_sizes:
        if row_count > ROWS_PER_PARTITION:
            for start in range(0, row_count, ROWS_PER_PARTITION):
                yield (outputs.c.run == number) & outputs.c.position.between(
                    start, start + ROWS_PER_PARTITION - 1
                )
            continue
        small_runs.append(number)
        small_row_count += row_count
        if small_row_count >= ROWS_PER_PARTITION or len(small_runs) >= _RUNS_PER_PARTITION:
            yield outputs.c.run.in_(small_runs)
            small_runs, small_row_count = [], 0
    if small_runs:
        yield outputs.c.run.in_(small_runs)


def _select_joined_columns(*, is_sqlite: bool) -> Any:
    integers: dict[str, Any] = {
        name: outputs.c[name] for name in ("key", "occurrence", "question", "tag_set")
    }
    integers["judge_set"] = func.coalesce(outputs.c.judge_set, _MISSING)
    integers["clean"] = func.coalesce(cast(outputs.c.clean, Integer), _MISSING)
    for name in ("timestamp", "cost", "latency"):
        scaled = func.coalesce(func.round(outputs.c[name] * _FIXED_POINT_SCALES[name]), _MISSING)
        integers[name] = cast(scaled if is_sqlite else func.least(scaled, _MAX_INTEGER), BigInteger)
    return select(
        func.aggregate_strings(func.coalesce(outputs.c.similarity, "{}"), ",").label("similarity"),
        *(
            func.aggregate_strings(column if is_sqlite else cast(column, Text), ",").label(name)
            for name, column in integers.items()
        ),
    )


def _concatenate_partitions(partitions: list[Columns]) -> Columns:
    """Empty `partitions` column by column, to bound memory. A column that one lacks is NaN there."""
    fillers = [np.broadcast_to(np.nan, len(partition["key"])) for partition in partitions]
    names = dict.fromkeys(name for partition in partitions for name in partition)
    return {
        name: np.concatenate(
            [partition.pop(name, filler) for partition, filler in zip(partitions, fillers, strict=True)]
        )
        for name in names
    }


def _factorize_values(values: NDArray[np.int64]) -> tuple[list[int], NDArray[np.int32]]:
    """Return the distinct values in order of first appearance, and each value's index among them."""
    distinct = np.unique(values)
    sorted_indices = np.searchsorted(distinct, values)
    first_positions = np.full(len(distinct), len(values))
    np.minimum.at(first_positions, sorted_indices, np.arange(len(values)))
    order = np.argsort(first_positions)
    return distinct[order].tolist(), np.argsort(order).astype(np.int32)[sorted_indices]


def _align_judgements(row_ids: NDArray[Any], judged: NDArray[Any]) -> Columns:
    """Return the judgements' values in the order of `row_ids`, each of which is key XOR occurrence."""
    judged_ids = judged["key"] ^ judged["occurrence"]
    _, row_indices, judged_indices = np.intersect1d(
        row_ids, judged_ids, assume_unique=True, return_indices=True
    )
    columns = {name: np.full(len(row_ids), np.nan) for name in _JUDGEMENT_VALUES}
    for name, column in columns.items():
        column[row_indices] = judged[name][judged_indices]
    return columns


def _encode_values(values: Sequence[str | None]) -> tuple[list[str], NDArray[np.int32]]:
    """Return the distinct values, and each value's index among them, which is -1 for None."""
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    codes: dict[str | None, int] = {value: code for code, value in enumerate(distinct)}
    return distinct, np.array([codes.get(value, -1) for value in values], np.int32)


def _build_tag_columns(tag_sets: Sequence[Sequence[Tag]]) -> tuple[Columns, dict[str, list[str]]]:
    """Return `TrendColumns.tag_columns` and `TrendColumns.slice_values`."""
    tags_by_name = [{(tag.kind, tag.name): tag for tag in tag_set} for tag_set in tag_sets]
    columns: Columns = {}
    slice_values = {}
    for kind, name in dict.fromkeys(chain.from_iterable(tags_by_name)):
        column = [set_tags.get((kind, name)) for set_tags in tags_by_name]
        if kind == "slice":
            slice_values[name], columns[f"slices.{name}"] = _encode_values(
                [tag and tag.value for tag in column]
            )
        else:
            columns[f"{kind}s.{name}"] = np.array([tag and tag.outcome for tag in column], float)
    return columns, slice_values


def _parse_similarity(joined_json: str) -> Columns:
    start = joined_json.find('{"')
    if start < 0:
        return {}
    first_scores = json.decode(joined_json[start : joined_json.index("}", start) + 1])
    try:
        return _decode_scores(joined_json, list(first_scores))
    except ValidationError:  # the partition holds runs that measured different similarities
        names = dict.fromkeys(name for scores in json.decode(f"[{joined_json}]") for name in scores)
        return _decode_scores(joined_json, list(names))


def _decode_scores(joined_json: str, names: list[str]) -> Columns:
    fields: Any = [(name, float | None, None) for name in names]
    row_type: Any = defstruct("Scores", fields, forbid_unknown_fields=True, gc=False)
    rows = json.decode(f"[{joined_json}]", type=list[row_type])
    return {
        f"similarity.{name}": np.fromiter(map(attrgetter(name), rows), float, len(rows)) for name in names
    }
