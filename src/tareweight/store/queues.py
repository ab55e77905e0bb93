"""The stored review queues: the entries that were drawn, and the state of each."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, delete, literal, select

from tareweight.store.project import Store
from tareweight.store.schema import current_labels, queue_entries, queues
from tareweight.store.statements import insert_rows

# An "adopted" entry reuses the label that its item was given in another queue.
EntryState = Literal["open", "graded", "skipped", "adopted"]


class QueueEntry(Struct):
    """A row of `queue_entries`. The field names are its column names."""

    key: int
    period: str
    priority: float  # in the latest draw, lowest first; 0 if an earlier draw took the entry
    weight: float  # the sampling weight in the latest draw
    prior_probability: float = 0.0  # the inclusion probability before the latest draw
    state: EntryState = "open"
    is_exported: bool = False  # to a spreadsheet
    rater: str = ""  # who has leased, graded or skipped it
    client_id: str = ""  # that rater's browser
    updated_at: float = 0.0
    draft_note: str = ""  # the note of an item that has no label yet

    @property
    def is_taken(self) -> bool:
        """Whether the item has permanently left the sampling frame."""
        return self.is_exported or self.state != "open"


_ENTRY_COLUMNS = QueueEntry.__struct_fields__


@dataclass
class QueueRepository:
    """One queue, locked until the transaction of `connection` ends."""

    connection: Connection
    project: str
    name: str
    period: str  # of the latest draw: its day, its week's Monday, or empty
    threshold: float  # the lowest priority that the latest draw excluded; 0 before the first draw

    @property
    def _in_queue(self) -> ColumnElement[bool]:
        return (queue_entries.c.project == self.project) & (queue_entries.c.queue == self.name)

    def load_current_entries(self) -> list[QueueEntry]:
        """Return the entries of the latest period, in priority order."""
        return self._load_entries(queue_entries.c.period == self.period)

    def load_affected_entries(self, extra_periods: Collection[str]) -> list[QueueEntry]:
        """Return all entries of `extra_periods`, and of each period with an item in the latest frame."""
        query = select(queue_entries.c.period).where(self._in_queue, queue_entries.c.weight > 0).distinct()
        periods = [*self.connection.scalars(query), *extra_periods]
        return self._load_entries(queue_entries.c.period.in_(periods))

    def find_entries(self, keys: Collection[int] | None = None) -> dict[int, QueueEntry]:
        """Return the entries with these `keys`, or all entries, by key."""
        conditions = [] if keys is None else [queue_entries.c.key.in_(keys)]
        return {entry.key: entry for entry in self._load_entries(*conditions)}

    def save_entries(self, entries: Sequence[QueueEntry]) -> None:
        rows = [(self.project, self.name, *astuple(entry)) for entry in entries]
        columns = ("project", "queue", *_ENTRY_COLUMNS)
        insert_rows(self.connection, queue_entries, rows, columns=columns, update=_ENTRY_COLUMNS[1:])

    def delete_entries(self, keys: Collection[int]) -> None:
        self.connection.execute(delete(queue_entries).where(self._in_queue, queue_entries.c.key.in_(keys)))

    def save_draw(self, period: str, threshold: float) -> None:
        self.period, self.threshold = period, threshold
        row = (self.project, self.name, period, threshold)
        insert_rows(self.connection, queues, [row], update=("period", "threshold"))

    def _load_entries(self, *conditions: ColumnElement[bool]) -> list[QueueEntry]:
        query = (
            select(*queue_entries.c[_ENTRY_COLUMNS])
            .where(self._in_queue, *conditions)
            .order_by(queue_entries.c.priority, queue_entries.c.key)
        )
        return [QueueEntry(*row) for row in self.connection.execute(query)]


class RaterAction(NamedTuple):
    """A grade or a skip. `note` is that of a skip."""

    queue: str
    created_at: float
    note: str


def list_rater_actions(store: Store, rater: str, sources: Collection[str]) -> dict[int, RaterAction]:
    """Return what `rater` last did with each item, by key, newest first. A label overrides a skip."""
    entry, label = queue_entries.c, current_labels.c
    skips = select(entry.key, entry.queue, entry.updated_at, entry.draft_note).where(
        entry.project == store.project, entry.rater == rater, entry.state == "skipped"
    )
    grades = select(label.key, label.source, label.created_at, literal("")).where(
        label.project == store.project, label.rater == rater, label.source.in_(sources)
    )
    with store.database.transaction() as connection:
        actions = {
            key: RaterAction._make(values)
            for query in (skips, grades)
            for key, *values in connection.execute(query)
        }
    return dict(sorted(actions.items(), key=lambda pair: -pair[1].created_at))


@contextmanager
def lock_queue(store: Store, name: str) -> Iterator[QueueRepository]:
    """Open a transaction that holds the lock of the queue `name`."""
    with store.database.transaction() as connection:
        # An upsert that changes nothing takes the write lock in SQLite, and the row lock in PostgreSQL.
        insert_rows(connection, queues, [(store.project, name, "", 0.0)], update=("name",))
        query = select(queues.c.period, queues.c.threshold).where(
            queues.c.project == store.project, queues.c.name == name
        )
        period, threshold = connection.execute(query).one()
        yield QueueRepository(connection, store.project, name, period, threshold)
