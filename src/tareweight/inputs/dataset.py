"""The result of reading a source: a single-pass stream of items of one kind."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic

from tareweight.core.items import ItemT


@dataclass(kw_only=True, eq=False)
class Dataset(Generic[ItemT]):
    """A lazily read dataset. An invalid row raises `InputError` when `iter_batches` reaches it."""

    name: str  # identifies the source in messages
    kind: type[ItemT]
    has_ids: bool  # if false, an item's id is its 1-based index in its file
    # Field names and extra columns. Keys that first appear late in a JSON file, or in a later file,
    # are added during iteration.
    columns: frozenset[str]
    warnings: list[str] = field(default_factory=list)  # complete only after iteration
    recorded_judge: str | None = None
    criterion_judges: dict[str, str] = field(default_factory=dict)  # `recorded_judge`, by criterion name
    evidence_fields: tuple[str, ...] = ()  # see `find_evidence_fields`; complete only after iteration
    recorded_judges: tuple[str, ...] = ()  # the keys of `Item.recorded`; complete only after iteration
    stream: Iterable[list[ItemT]] | None = field(default=None, repr=False)

    def iter_batches(self) -> Iterator[list[ItemT]]:
        if self.stream is None:
            raise RuntimeError(f"{self.name} can be read only once")
        stream, self.stream = self.stream, None
        return iter(stream)
