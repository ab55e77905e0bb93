"""A SQLite database that runs untrusted queries read-only, with time and memory limits."""

import sqlite3
import threading
import time
import weakref
from pathlib import Path
from typing import Any, Final, NamedTuple

from tareweight.checks.base import Unscored, truncate_text

MAX_VALUE_BYTES: Final = 100_000  # of one string or row; with the page cache, this bounds a query's memory
NOT_READ_ONLY: Final = "is not a read-only query"
_MAX_TIMEOUTS: Final = 3  # after this many, the timeout drops to a twentieth
_READ_ACTIONS: Final = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# json_each and full-text tables request these during initialization, and write nothing.
_VIRTUAL_TABLE_ACTIONS: Final = {
    (sqlite3.SQLITE_UPDATE, "sqlite_master"),
    (sqlite3.SQLITE_PRAGMA, "data_version"),
}
_UNSAFE_FUNCTIONS: Final = {"load_extension", "fts3_tokenizer"}
_SCHEMA_PRAGMAS: Final = {"foreign_keys", "writable_schema", "data_version", "page_size"}


class SqliteFailure(NamedTuple):
    message: str  # SQLite's error message

    @property
    def is_unauthorized(self) -> bool:
        # SQLite reports a denied function as a generic SQLITE_ERROR, so the error code does not suffice.
        return "not authorized" in self.message


class SqlSandbox:
    """Call `load_schema`, then `make_read_only`, and only then pass untrusted SQL to `run_query`."""

    def __init__(self, timeout: float, path: Path | None = None) -> None:
        """Open the file at `path` read-only, or else an empty database in memory."""
        self._timeout = timeout
        self._timeout_count = 0
        self._lock = threading.Lock()  # a worker's threads share the connection
        self._connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=ro" if path else ":memory:",
            uri=True,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=0,
        )
        weakref.finalize(self, self._connection.close)
        self._connection.text_factory = bytes
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._connection.set_authorizer(_authorize_schema_action)

    def load_schema(self, script: str) -> None:
        self._connection.executescript(script)

    def is_empty(self) -> bool:
        return self._connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    def make_read_only(self) -> None:
        connection = self._connection
        connection.set_authorizer(lambda *action: sqlite3.SQLITE_OK)
        connection.commit()
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 1000)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
        # These ignore the time and length limits until they return. Stubs do not change whether a query runs.
        for name in ("printf", "format"):
            connection.create_function(name, -1, lambda *_: None)
        null_aggregate: Any = _NullAggregate  # typeshed does not allow a NULL result
        for prefix in ("json", "jsonb"):
            connection.create_window_function(f"{prefix}_group_array", 1, null_aggregate)
            connection.create_window_function(f"{prefix}_group_object", 2, null_aggregate)
        connection.set_authorizer(_authorize_query_action)

    def run_query(self, query: str) -> SqliteFailure | Unscored | None:
        """Fetch every row of `query`. Return None on success, or `Unscored` if it exceeds a limit."""
        with self._lock:
            # The full timeout for each of a thousand non-terminating queries would hang the run.
            timeout = self._timeout if self._timeout_count < _MAX_TIMEOUTS else self._timeout / 20
            deadline = time.thread_time() + timeout
            self._connection.set_progress_handler(lambda: time.thread_time() > deadline, 200)
            try:
                for _ in self._connection.execute(query):
                    pass
            except (sqlite3.Error, ValueError, MemoryError) as error:
                code = getattr(error, "sqlite_errorcode", None)
                if code == sqlite3.SQLITE_INTERRUPT:
                    if time.thread_time() <= deadline:
                        raise KeyboardInterrupt from None  # sqlite3 swallows the handler's exceptions
                    self._timeout_count += 1
                    return Unscored(f"the query did not finish in {timeout:g} s")
                if code in (sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_FULL) or isinstance(error, MemoryError):
                    return Unscored(f"the query produces a value or row of over {MAX_VALUE_BYTES:,} bytes")
                return SqliteFailure(truncate_text(str(error), 200))
        return None


class _NullAggregate:
    def step(self, *_: object) -> None:
        return None

    inverse = value = finalize = step


def _authorize_schema_action(action: int, target: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA and target not in _SCHEMA_PRAGMAS:
        return sqlite3.SQLITE_IGNORE
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def _authorize_query_action(
    action: int, target: str | None, function_name: str | None, *_: str | None
) -> int:
    if action == sqlite3.SQLITE_FUNCTION and function_name in _UNSAFE_FUNCTIONS:
        return sqlite3.SQLITE_DENY
    is_allowed = action in _READ_ACTIONS or (action, target) in _VIRTUAL_TABLE_ACTIONS
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
