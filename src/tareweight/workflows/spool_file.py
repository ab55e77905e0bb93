"""The temporary file behind a spool, which moves from memory to disk as it grows."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile

from tareweight.core.errors import StoreError

_MAX_IN_MEMORY_BYTES = 8 * 2**20


def open_spool_file() -> SpooledTemporaryFile[bytes]:
    return SpooledTemporaryFile(_MAX_IN_MEMORY_BYTES)


@contextmanager
def translate_write_errors() -> Iterator[None]:
    """Raise `StoreError` for an `OSError`, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to another directory."
        ) from error
