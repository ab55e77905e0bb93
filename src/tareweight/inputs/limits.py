"""Input size limits. Each is documented in docs/data.md."""

from typing import Final

MB: Final = 1 << 20

MAX_FIELD_LENGTH: Final = 16_000_000  # characters
MAX_LINE_LENGTH: Final = 128 * MB  # characters in a line of CSV or JSONL
MAX_NESTING_DEPTH: Final = 100  # levels of lists and objects
MAX_COLUMNS: Final = 2_000
MAX_DOCUMENT_SIZE: Final = 1024 * MB  # formats that cannot be streamed: JSON, workbooks, zip members
MAX_CELLS: Final = 30_000_000  # in the bounding box of a worksheet
MAX_SPARSE_CELLS: Final = 5_000_000  # likewise, if under 5% of the cells are non-empty
MAX_COMPRESSION_RATIO: Final = 500
MIN_RATIO_CHECK_SIZE: Final = 32 * MB  # smaller content may have any compression ratio

NESTING_DEPTH_MESSAGE: Final = f"lists and objects exceed the nesting limit of {MAX_NESTING_DEPTH} levels"
FIELD_LENGTH_MESSAGE: Final = f"a field exceeds the limit of {MAX_FIELD_LENGTH:,} characters"
LINE_LENGTH_MESSAGE: Final = f"a line exceeds the limit of {MAX_LINE_LENGTH // MB} MB"
COLUMN_COUNT_MESSAGE: Final = f"the table exceeds the limit of {MAX_COLUMNS:,} columns"
DOCUMENT_SIZE_MESSAGE: Final = (
    f"the content exceeds this format's limit of {MAX_DOCUMENT_SIZE // MB:,} MB. Save it as JSONL or CSV"
)
COMPRESSION_RATIO_MESSAGE: Final = f"the compression ratio exceeds the limit of {MAX_COMPRESSION_RATIO}"


def exceeds_compression_ratio(decompressed_size: int, compressed_size: int) -> bool:
    return decompressed_size > max(MIN_RATIO_CHECK_SIZE, MAX_COMPRESSION_RATIO * compressed_size)
