"""Uniqueness of ids within a file: one row for each system and rater."""

import marshal
from array import array
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tareweight.core.errors import InputError
from tareweight.core.items import KEY_COLUMN, Pair
from tareweight.inputs.aliases import normalize_header
from tareweight.inputs.batches import iter_chunks
from tareweight.inputs.item_builder import ItemBuilder
from tareweight.inputs.long_rows import get_long_fields, merge_long_rows
from tareweight.inputs.values import format_for_error, to_identifiers


class _Duplicate(NamedTuple):
    key: Any
    first_value: Any
    second_value: Any


class _DuplicateDetector:
    """Finds a key that occurs with two different values, in a fifth of the memory of a dict."""

    def __init__(self) -> None:
        self._key_hashes = array("q")
        self._serialized_batches: list[bytes] = []
        self._searched_count = 0

    def add_batch(self, keys: Sequence[Hashable], values: Sequence[Hashable]) -> _Duplicate | None:
        """Search only when the batch count is a power of two. Call `find_duplicate` after the last batch."""
        self._key_hashes.fromlist(list(map(hash, keys)))
        self._serialized_batches.append(marshal.dumps((list[Any](keys), list[Any](values)), 2))
        return self.find_duplicate() if len(self._serialized_batches).bit_count() == 1 else None

    def find_duplicate(self) -> _Duplicate | None:
        if self._searched_count == len(self._key_hashes):
            return None
        self._searched_count = len(self._key_hashes)
        hashes = np.sort(self._key_hashes)
        if repeated_hashes := set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()):
            first_values: dict[Hashable, Hashable] = {}
            for batch in map(marshal.loads, self._serialized_batches):
                for key, value in zip(*batch, strict=True):
                    if hash(key) in repeated_hashes and first_values.setdefault(key, value) != value:
                        return _Duplicate(key, first_values[key], value)
        return None


def has_ids_shared_by_models(builder: ItemBuilder) -> bool:
    """Return whether ids repeat across models in a file that has no `system` column."""
    fields = builder.mapping.fields
    if "system" in fields or not {"id", "model"} <= fields.keys() or KEY_COLUMN in builder.mapping.headers:
        return False
    detector = _DuplicateDetector()
    for batch in builder.table.peek_batches():
        if detector.add_batch(builder.get_ids(batch), to_identifiers(fields["model"].get_cells(batch))):
            return True
    return detector.find_duplicate() is not None


def iter_unique_items(builder: ItemBuilder, *, model_as_system: bool) -> Iterator[list[Any]]:
    """Yield a file's item batches, rejecting duplicate ids and merging the rows of a long table."""
    fields = builder.mapping.fields
    if get_long_fields(builder):
        yield from iter_chunks(merge_long_rows(builder, model_as_system=model_as_system))
        return
    key_fields = ["id", *(field for field in ("system", "rater") if field in fields)]
    if model_as_system:
        key_fields.append("system")
    get_key = attrgetter(*key_fields)
    # The output of `tare export` combines many files, each of which may reuse an id.
    requires_unique_ids = "id" in fields and KEY_COLUMN not in builder.mapping.headers
    detector = _DuplicateDetector()
    for (row_numbers, _), items in builder:
        if model_as_system:
            for item in items:
                item.system = item.model
        if requires_unique_ids and (duplicate := detector.add_batch(list(map(get_key, items)), row_numbers)):
            raise _make_duplicate_error(builder, duplicate)
        yield items
    if duplicate := detector.find_duplicate():
        raise _make_duplicate_error(builder, duplicate)


def _make_duplicate_error(builder: ItemBuilder, duplicate: _Duplicate) -> InputError:
    item_id = duplicate.key[0] if type(duplicate.key) is tuple else duplicate.key
    mapping, unit = builder.mapping, builder.context.row_unit
    columns: list[str] = [name for name in ("system", "rater") if name in mapping.kind.__struct_fields__]
    if mapping.verdict_field in mapping.fields:
        columns += ["judge", "order"] if mapping.kind is Pair else ["judge"]
    hint = f"Remove one, give it a unique id, or distinguish them in a column named {' or '.join(columns)}"
    if "criterion" in map(normalize_header, mapping.headers) and not builder.context.config.criteria:
        hint = "If they are for different criteria, list those under `criteria`, or pass --criterion"
    return builder.context.make_error(
        f"{unit} {duplicate.first_value} and {unit} {duplicate.second_value} both have the id "
        f"{format_for_error(item_id)}. {hint}"
    )
