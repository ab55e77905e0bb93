"""Stable hashes. Stored keys depend on them, so they must never change."""

import struct
from collections.abc import Iterable
from hashlib import blake2b

from msgspec.json import encode


def compute_hash64(*parts: object) -> int:
    """Return a signed 64-bit hash of JSON-like values, which fits a database integer."""
    return int.from_bytes(blake2b(encode(parts), digest_size=8).digest(), signed=True)


def compute_hashes64(rows: Iterable[tuple[object, ...]]) -> tuple[int, ...]:
    """Return `compute_hash64(*row)` for each row, in half the time."""
    digests = [blake2b(row, digest_size=8).digest() for row in map(encode, rows)]
    return struct.unpack(f">{len(digests)}q", b"".join(digests))


def compute_digest(*parts: object) -> str:
    """Return a 128-bit hash of JSON-like values, as 32 hexadecimal digits."""
    return blake2b(encode(parts), digest_size=16).hexdigest()
