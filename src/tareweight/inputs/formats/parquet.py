"""Parquet files."""

from collections.abc import Iterator, Sequence
from os import SEEK_END
from typing import IO, Any

from tareweight.core.errors import require_extra
from tareweight.inputs import limits
from tareweight.inputs.batches import BATCH_BYTES, BATCH_ROWS, RecordBatch, SourceContext
from tareweight.inputs.parsers.label_words import get_class_name
from tareweight.inputs.values import ParseError, get_nested, parse_json_cell, to_json_value

with require_extra("parquet", "Reading Parquet"):
    import pyarrow
    import pyarrow.parquet

_ROWS_PER_READ = 64


def read_parquet(stream: IO[bytes], context: SourceContext) -> Iterator[RecordBatch]:
    compressed_size = stream.seek(0, SEEK_END)
    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=limits.MB, pre_buffer=False)
        declared_size = sum(
            file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups)
        )
        if limits.exceeds_compression_ratio(declared_size, compressed_size):
            raise context.make_error(limits.COMPRESSION_RATIO_MESSAGE)
        if len(file.schema_arrow) > limits.MAX_COLUMNS:
            raise context.make_error(limits.COLUMN_COUNT_MESSAGE)
        class_labels = _read_class_labels(file.schema_arrow)
        first_row = 1
        for table in _iter_arrow_tables(file, compressed_size, context):
            columns = dict(zip(table.schema.names, map(_convert_column, table.columns), strict=True))
            for header, class_names in class_labels.items():
                columns[header] = [get_class_name(index, class_names) for index in columns[header]]
            yield RecordBatch(range(first_row, first_row + len(table)), columns)
            first_row += len(table)
    except ParseError as error:
        raise context.make_error(str(error)) from None
    except (pyarrow.ArrowException, UnicodeError, OverflowError) as error:
        raise context.make_error(f"the Parquet file is corrupt or truncated ({error})") from error


def _iter_arrow_tables(file: Any, compressed_size: int, context: SourceContext) -> Iterator[Any]:
    """Read in small steps, since dictionary encoding hides the decoded size from the metadata."""
    batches, buffered_size, total_size = [], 0, 0
    for batch in file.iter_batches(_ROWS_PER_READ, use_threads=False):
        batches.append(batch)
        batch_size = batch.get_total_buffer_size()
        buffered_size += batch_size
        total_size += batch_size
        if limits.exceeds_compression_ratio(total_size, compressed_size):
            raise context.make_error(f"{limits.COMPRESSION_RATIO_MESSAGE}. Save the file as JSONL")
        if buffered_size > BATCH_BYTES or len(batches) * _ROWS_PER_READ >= BATCH_ROWS:
            yield pyarrow.Table.from_batches(batches)
            batches, buffered_size = [], 0
    if batches:
        yield pyarrow.Table.from_batches(batches)


def _read_class_labels(schema: Any) -> dict[str, list[Any]]:
    """Return the class names of each ClassLabel column of a Hugging Face dataset."""
    metadata = parse_json_cell((schema.metadata or {}).get(b"huggingface", b"").decode())
    class_names = {
        header: get_nested(metadata, "info", "features", header, "names") for header in schema.names
    }
    return {header: names for header, names in class_names.items() if type(names) is list}


def _convert_column(column: Any) -> Sequence[Any]:
    if pyarrow.types.is_timestamp(column.type):
        # datetime has microsecond resolution.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    cells: list[Any] = column.to_pylist()
    is_text = pyarrow.types.is_string(column.type) or pyarrow.types.is_large_string(column.type)
    return cells if is_text else list(map(to_json_value, cells))
