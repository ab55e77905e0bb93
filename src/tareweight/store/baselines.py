"""The baseline format: a run's per-row hashes and scores, with none of the user's text."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tareweight.core.atomic_write import read_file_head, require_replaceable, write_atomically
from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.core.errors import InputError
from tareweight.core.signature import JudgeSignature

FORMAT_VERSION = 2
MAX_VALUE_COUNT = 500_000_000  # rows times metrics
_QUESTION_DTYPE = "<i8"
_REPEAT_INDEX_DTYPE = "<i4"
_STRATUM_DTYPE = "<i1"
_METRIC_DTYPE = "<f4"
_GROUP_DTYPE = "<i4"
_FILE_HEAD = re.compile(rb'\s*\{\s*"format":\s*\d+,\s*"run":')

# A live judge's signature, a recorded judge's name, or None if the run had no judge.
JudgeIdentity = JudgeSignature | str | None


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A run reduced to what a later run is compared with. Every array has one entry per row."""

    run_id: str
    judges: dict[str, JudgeIdentity]  # by criterion
    question_key: NDArray[Any]
    repeat_index: NDArray[Any]  # the number of earlier rows with the same question
    stratum: NDArray[Any]
    metrics: dict[str, NDArray[Any]]  # NaN where not measured
    # By column, a hash of each row's system or slice. Format 1 has none.
    groups: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.question_key)


class _SerializedBaseline(msgspec.Struct, omit_defaults=True):
    """The JSON document. Each column is a deflated little-endian array, which JSON holds in base64."""

    format: int
    run: str
    judge: JudgeIdentity
    row_count: int = msgspec.field(name="rows")
    keys: dict[str, bytes]
    metrics: dict[str, bytes] = msgspec.field(name="figures")
    criteria: dict[str, JudgeIdentity] = {}  # replaces `judge` under `criteria`
    groups: dict[str, bytes] = {}


def encode_baseline(baseline: Baseline) -> bytes:
    document = _SerializedBaseline(
        format=FORMAT_VERSION,
        run=baseline.run_id,
        judge=baseline.judges.get(DEFAULT_CRITERION),
        criteria={} if DEFAULT_CRITERION in baseline.judges else baseline.judges,
        groups={name: _compress_column(column, _GROUP_DTYPE) for name, column in baseline.groups.items()},
        row_count=len(baseline.question_key),
        keys={
            # Hashes are incompressible, and compressing them would be most of the encoding time.
            "question": _compress_column(baseline.question_key, _QUESTION_DTYPE, level=0),
            "turn": _compress_column(baseline.repeat_index, _REPEAT_INDEX_DTYPE),
            "stratum": _compress_column(baseline.stratum, _STRATUM_DTYPE),
        },
        metrics={name: _compress_column(column, _METRIC_DTYPE) for name, column in baseline.metrics.items()},
    )
    return msgspec.json.encode(document)


def decode_baseline(content: bytes, source_name: str) -> Baseline:
    """Decode the output of `encode_baseline`, or raise an `InputError` that names `source_name`."""
    try:
        return _unpack_document(msgspec.json.decode(content, type=_SerializedBaseline))
    except (msgspec.DecodeError, zlib.error, KeyError, ValueError) as error:
        raise InputError(f"{source_name} is not a baseline written by --save-baseline ({error}).") from error


def write_baseline(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(msgspec.json.format(content) + b"\n")


def require_baseline_path(path: Path) -> None:
    """Raise `InputError` if `path` holds anything other than a baseline."""
    require_replaceable(path, "--save-baseline", lambda path: bool(_FILE_HEAD.match(read_file_head(path))))


def _compress_column(column: NDArray[Any], dtype: str, level: int = 1) -> bytes:
    return zlib.compress(column.astype(dtype).tobytes(), level)


def _unpack_document(document: _SerializedBaseline) -> Baseline:
    row_count = document.row_count
    if not 1 <= document.format <= FORMAT_VERSION:
        raise ValueError(f"expected format 1 to {FORMAT_VERSION}, got {document.format}")
    value_count = row_count * (len(document.metrics) + len(document.groups))
    if "unscored" not in document.metrics:
        raise KeyError("unscored")
    if not 0 < value_count <= MAX_VALUE_COUNT:
        raise ValueError(f"expected 1 to {MAX_VALUE_COUNT:,} values, got {value_count:,}")

    def decompress_column(column: bytes, dtype: str) -> NDArray[Any]:
        max_length = row_count * np.dtype(dtype).itemsize
        return np.frombuffer(zlib.decompressobj().decompress(column, max_length), dtype, row_count)

    stratum = decompress_column(document.keys["stratum"], _STRATUM_DTYPE).astype(np.int64)
    if stratum.min() < 0:
        raise ValueError(f"expected stratum >= 0, got {stratum.min()}")
    return Baseline(
        run_id=document.run,
        judges=document.criteria or {DEFAULT_CRITERION: document.judge},
        groups={name: decompress_column(column, _GROUP_DTYPE) for name, column in document.groups.items()},
        question_key=decompress_column(document.keys["question"], _QUESTION_DTYPE).astype(np.int64),
        repeat_index=decompress_column(document.keys["turn"], _REPEAT_INDEX_DTYPE).astype(np.int64),
        stratum=stratum,
        metrics={name: decompress_column(column, _METRIC_DTYPE) for name, column in document.metrics.items()},
    )
