"""A temporary file for a run's text, so that memory holds only its numeric columns."""

import pickle
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, json

from tareweight.core.items import Answer
from tareweight.workflows.spool_file import open_spool_file, translate_write_errors


class SpooledBatch(Struct, frozen=True):
    start_index: int
    ids: list[str]
    json_lines: bytes  # one line for each item, in the encoding that the store keeps
    check_reasons: dict[str, dict[int, str]]  # by check name, then by index within the batch


class SpooledRow(NamedTuple):
    row_index: int
    item: Answer
    check_reasons: dict[str, str]  # by check name


class Spool:
    """Append all batches first, then read them in any order."""

    def __init__(self) -> None:
        self._file = open_spool_file()
        self._start_indices: list[int] = []
        self._byte_offsets: list[int] = []
        self.row_count = 0

    def close(self) -> None:
        self._file.close()

    def append_batch(self, items: list[Answer], check_reasons: dict[str, dict[int, str]]) -> None:
        ids = [item.id for item in items]
        batch = SpooledBatch(self.row_count, ids, json.Encoder().encode_lines(items), check_reasons)
        self._start_indices.append(self.row_count)
        self._byte_offsets.append(self._file.tell())
        self.row_count += len(items)
        with translate_write_errors():
            pickle.dump(batch, self._file)

    def iter_batches(self) -> Iterator[SpooledBatch]:
        return map(self._read_batch, range(len(self._byte_offsets)))

    def iter_rows(self, row_indices: Iterable[int]) -> Iterator[SpooledRow]:
        """Yield the rows at `row_indices`, in file order."""
        decoder = json.Decoder(Answer)
        for batch_index, batch_row_indices in groupby(sorted(row_indices), self._find_batch_index):
            batch = self._read_batch(batch_index)
            lines = batch.json_lines.split(b"\n")
            for row_index in batch_row_indices:
                offset = row_index - batch.start_index
                check_reasons = {
                    name: reasons[offset]
                    for name, reasons in batch.check_reasons.items()
                    if offset in reasons
                }
                yield SpooledRow(row_index, decoder.decode(lines[offset]), check_reasons)

    def list_ids(self, row_indices: Iterable[int]) -> list[str]:
        """Return the ids of the rows at `row_indices`, in file order."""
        ids = []
        for batch_index, batch_row_indices in groupby(sorted(row_indices), self._find_batch_index):
            batch = self._read_batch(batch_index)
            ids += [batch.ids[row_index - batch.start_index] for row_index in batch_row_indices]
        return ids

    def _find_batch_index(self, row_index: int) -> int:
        return bisect_right(self._start_indices, row_index) - 1

    def _read_batch(self, batch_index: int) -> SpooledBatch:
        self._file.seek(self._byte_offsets[batch_index])
        batch: SpooledBatch = pickle.load(self._file)
        return batch
