"""Detection of a file's format from its content, and dispatch to that format's reader."""

import io
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from tareweight.inputs.batches import RecordBatch, SourceContext
from tareweight.inputs.formats.delimited import read_delimited
from tareweight.inputs.formats.json import read_json
from tareweight.inputs.formats.streams import DETECTION_BYTES, LimitedGzipReader, TextReader, detect_encoding

BinaryReader = Callable[[IO[bytes], SourceContext], Iterator[RecordBatch]]

_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PARQUET_MAGIC = b"PAR1"
_GZIP_PRECHECK_BYTES = 1 << 18
_JSONL_SUFFIXES = (".jsonl", ".ndjson")
# Also matches JSON after a comment or a Markdown fence, so that the error on that line is a JSON error.
_JSON_START_PATTERN = re.compile(r'\s*(?:(?:```|//|#).*\n\s*)?(?:\{\s*["}]|\[\s*[\[{\]])')


def read_file(path: Path | None, context: SourceContext) -> Iterator[RecordBatch]:
    """Yield the batches of a file, or of standard input if `path` is None."""
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            if not (path and stream.seekable()):
                stream = stack.enter_context(_copy_to_seekable_file(stream))
            name = path.name.lower().removesuffix(".gz") if path else ""
            yield from _read_stream(stream, name, context)
    except OSError as error:
        raise context.make_error(f"cannot read the file: {error.strerror or error}") from error


def _copy_to_seekable_file(stream: IO[bytes]) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115 - the caller closes it
    shutil.copyfileobj(stream, file)
    file.seek(0)
    return file


def _select_binary_reader(prefix: bytes) -> BinaryReader | None:
    # These readers import libraries that text formats do not need.
    is_zip = prefix.startswith(_ZIP_MAGIC)
    if is_zip or prefix.startswith(_XLS_MAGIC):
        from tareweight.inputs.formats import archives, workbooks

        return archives.read_zip if is_zip else workbooks.read_workbook
    if prefix.startswith(_PARQUET_MAGIC):
        from tareweight.inputs.formats.parquet import read_parquet

        return read_parquet
    return None


def _read_stream(stream: IO[bytes], name: str, context: SourceContext) -> Iterator[RecordBatch]:
    is_gzip = stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    file_size = stream.seek(0, io.SEEK_END)

    def open_content() -> IO[bytes]:
        stream.seek(0)
        return io.BufferedReader(LimitedGzipReader(stream, context), 1 << 16) if is_gzip else stream

    content = open_content()
    prefix = content.read(DETECTION_BYTES)
    while is_gzip and stream.tell() < _GZIP_PRECHECK_BYTES and content.read(DETECTION_BYTES):
        pass  # Trigger the compression ratio limit before any time is spent on parsing.
    if read_binary := _select_binary_reader(prefix):
        # Binary formats need random access, which a gzip stream lacks.
        with _copy_to_seekable_file(open_content()) if is_gzip else nullcontext(open_content()) as file:
            yield from read_binary(file, context)
        return
    encoding = context.config.encoding or detect_encoding(prefix, context)
    text = TextReader(open_content, encoding, context, file_size=file_size)
    has_json_suffix = name.endswith((".json", *_JSONL_SUFFIXES))
    if (has_json_suffix and text.prefix.lstrip().startswith(("{", "["))) or _JSON_START_PATTERN.match(
        text.prefix
    ):
        yield from read_json(text, context, has_jsonl_suffix=name.endswith(_JSONL_SUFFIXES))
    else:
        yield from read_delimited(text, context)
