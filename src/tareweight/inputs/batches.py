"""The common representation of every input format: a stream of columnar record batches."""

import marshal
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from os import SEEK_END
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, TypeVar

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.inputs import limits
from tareweight.inputs.values import find_limit_violation

BATCH_ROWS = 4096
BATCH_BYTES = limits.MB
MAX_BUFFERED_BATCHES = 16
_LENGTH_PREFIX_BYTES = 8

T = TypeVar("T")
Record = dict[str, Any]


class AmbiguousInputError(InputError):
    """A source has several tables or judges, and the config key `setting` selects one of `choices`."""

    setting: str
    choices: Sequence[str]


@dataclass
class SourceContext:
    """One file or data frame: its name in messages, its config and its warnings."""

    name: str
    config: Config
    warnings: list[str]
    row_unit: str = "row"  # "line" in JSONL
    delimiter: str = ""  # empty unless the source is delimited text
    is_tool_export: bool = False
    reads_all_judges: bool = False  # whether `Item.recorded` gets every judge in a `judge` column

    def make_error(self, message: str, row_number: int | None = None, *, unit: str = "") -> InputError:
        """Return an error prefixed with the source's name and, if given, `row_number` in `unit`."""
        location = self.name if row_number is None else f"{self.name}, {unit or self.row_unit} {row_number}"
        period = "" if message.endswith((".", "?")) else "."
        return InputError(f"{location}: {message}{period}")

    def make_ambiguity_error(self, message: str, setting: str, choices: Sequence[str]) -> AmbiguousInputError:
        error = AmbiguousInputError(str(self.make_error(message)))
        error.setting, error.choices = setting, choices
        return error

    def add_warning(self, message: str) -> None:
        warning = f"{self.name}: {message}."
        if warning not in self.warnings:
            self.warnings.append(warning)


class RecordBatch(NamedTuple):
    """Rows stored by column. Cells are JSON values, and `row_numbers` are positions in the source."""

    row_numbers: Sequence[int]
    columns: dict[str, Sequence[Any]]

    def select_rows(self, indices: Sequence[int]) -> "RecordBatch":
        """Return the rows at `indices`, which are distinct and ascending."""
        if len(indices) == len(self.row_numbers):
            return self
        return RecordBatch(
            [self.row_numbers[index] for index in indices],
            {name: [cells[index] for index in indices] for name, cells in self.columns.items()},
        )


def iter_chunks(values: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def build_batch(records: Sequence[Any], row_numbers: Sequence[int], context: SourceContext) -> RecordBatch:
    if set(map(type, records)) != {dict}:
        index = next(index for index, record in enumerate(records) if type(record) is not dict)
        raise context.make_error(
            'a row must be an object, such as {"question": "...", "answer": "..."}', row_numbers[index]
        )
    if len(set(map(len, records))) == 1 and len(records[0]) <= limits.MAX_COLUMNS:
        with suppress(KeyError):  # unless the rows differ in their keys
            return RecordBatch(
                row_numbers, {name: list(map(itemgetter(name), records)) for name in records[0]}
            )
    headers = dict.fromkeys(chain.from_iterable(records))
    if len(headers) > limits.MAX_COLUMNS:
        raise context.make_error(limits.COLUMN_COUNT_MESSAGE)
    return RecordBatch(row_numbers, {name: list(map(dict.get, records, repeat(name))) for name in headers})


def build_batches(records: Iterable[Any], context: SourceContext) -> Iterator[RecordBatch]:
    """Batch records that have no line numbers, numbering them from 1."""
    start = 1
    for chunk in iter_chunks(records):
        yield build_batch(chunk, range(start, start + len(chunk)), context)
        start += len(chunk)


def _check_cell_limits(batch: RecordBatch, context: SourceContext) -> RecordBatch:
    for cells in batch.columns.values():
        if violation := find_limit_violation(cells):
            index = next(index for index, cell in enumerate(cells) if find_limit_violation([cell]))
            raise context.make_error(violation, batch.row_numbers[index])
    return batch


class RecordBatchReader:
    """A single-pass stream of batches with lookahead, since a late row may disambiguate an early one.

    Lookahead beyond `MAX_BUFFERED_BATCHES` is spilled to a temporary file, so memory use is constant.
    """

    def __init__(self, context: SourceContext, batches: Iterable[RecordBatch]) -> None:
        self.context = context
        self._unread = (_check_cell_limits(batch, context) for batch in batches if batch.row_numbers)
        self._buffer: deque[RecordBatch | int] = deque()  # a batch, or its offset in the spill file
        self._error: InputError | None = None

    def __iter__(self) -> Iterator[RecordBatch]:
        while batch := next(self.peek_batches(), None):
            yield batch
            self._buffer.popleft()

    @property
    def is_empty(self) -> bool:
        return next(self.peek_batches(), None) is None

    def peek_batches(self) -> Iterator[RecordBatch]:
        """Yield the current batch and all later ones without consuming them."""
        for entry in self._buffer:
            yield self._load_batch(entry) if isinstance(entry, int) else entry
        if self._error:
            raise self._error  # the failed generator is exhausted, which would look like end of file
        try:
            for batch in self._unread:
                is_full = len(self._buffer) >= MAX_BUFFERED_BATCHES
                self._buffer.append(self._save_batch(batch) if is_full else batch)
                yield batch
        except InputError as error:
            self._error = error
            raise

    def get_headers(self, batch_count: int | None = MAX_BUFFERED_BATCHES) -> list[str]:
        """Return the column names in the next `batch_count` batches. JSON rows may differ in their keys."""
        batches = islice(self.peek_batches(), batch_count)
        return list(dict.fromkeys(name for batch in batches for name in batch.columns))

    @cached_property
    def _spill_file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115 - closed when the reader is collected
        weakref.finalize(self, file.close)
        return file

    def _save_batch(self, batch: RecordBatch) -> int:
        # marshal version 2 skips reference tracking, which dominates the run time of later versions.
        payload = marshal.dumps((list(batch.row_numbers), batch.columns), 2)
        try:
            offset = self._spill_file.seek(0, SEEK_END)
            self._spill_file.writelines((len(payload).to_bytes(_LENGTH_PREFIX_BYTES), payload))
        except OSError as error:
            message = f"cannot write a temporary file ({error.strerror}). Set TMPDIR"
            raise self.context.make_error(message) from error
        return offset

    def _load_batch(self, offset: int) -> RecordBatch:
        self._spill_file.seek(offset)
        size = int.from_bytes(self._spill_file.read(_LENGTH_PREFIX_BYTES))
        return RecordBatch(*marshal.loads(self._spill_file.read(size)))
