"""Items in a temporary file, so that memory holds 8 bytes for each instead of its text."""

import weakref
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from msgspec import json

from tareweight.core.items import ItemT
from tareweight.core.sequences import LazySequence, iter_batches
from tareweight.workflows.spool_file import open_spool_file, translate_write_errors

_BATCH_SIZE = 500


class SpooledItems(LazySequence[ItemT]):
    """Consumes `items`, and decodes a new copy of an item on each access."""

    def __init__(self, kind: type[ItemT], items: Iterable[ItemT]) -> None:
        self._decoder: json.Decoder[ItemT] = json.Decoder(kind)
        self._file = open_spool_file()
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])
        for batch in iter_batches(items, _BATCH_SIZE):
            bodies = list(map(json.encode, batch))
            self._offsets.extend(accumulate((len(body) + 1 for body in bodies), initial=self._offsets.pop()))
            with translate_write_errors():
                self._file.write(b"\n".join(bodies) + b"\n")
                self._file.flush()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[ItemT]:
        return chain.from_iterable(
            self._decoder.decode_lines(self._read_bytes(start, min(start + _BATCH_SIZE, len(self))))
            for start in range(0, len(self), _BATCH_SIZE)
        )

    def _get_element(self, index: int) -> ItemT:
        return self._decoder.decode(self._read_bytes(index, index + 1))

    def _read_bytes(self, start_index: int, stop_index: int) -> bytes:
        offset = self._offsets[start_index]
        self._file.seek(offset)
        return self._file.read(self._offsets[stop_index] - offset)
