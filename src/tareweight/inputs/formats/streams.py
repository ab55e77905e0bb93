"""Decompression and decoding of a file's bytes, within the size limits."""

import codecs
import io
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from gzip import GzipFile
from itertools import chain, islice
from typing import IO, Any

from tareweight.inputs import limits
from tareweight.inputs.batches import BATCH_BYTES, SourceContext

DETECTION_BYTES = 2 * limits.MB  # the prefix from which format and encoding are detected
_DATA_START = re.compile(rb'\s*+(?:\{\s*+"|[\["\w])')  # JSON or a header, but not a BOM, markup or PDF
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))


class LimitedGzipReader(io.RawIOBase):
    """Decompresses a gzip stream, raising `InputError` if it exceeds the compression ratio limit."""

    def __init__(self, compressed_stream: IO[bytes], context: SourceContext) -> None:
        self._compressed_stream, self._context = compressed_stream, context
        self._gzip_file = GzipFile(fileobj=compressed_stream, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._gzip_file.readinto(memoryview(buffer)[:DETECTION_BYTES])
        except (EOFError, OSError, zlib.error) as error:
            raise self._context.make_error(f"the gzip file is corrupt or truncated ({error})") from error
        if limits.exceeds_compression_ratio(self._gzip_file.tell(), self._compressed_stream.tell()):
            raise self._context.make_error(f"{limits.COMPRESSION_RATIO_MESSAGE}. Decompress the file first")
        return size


def _is_plain_utf8(prefix: bytes) -> bool:
    """UTF-16, ISO-2022 and binary formats can be valid UTF-8 too, but they contain control bytes."""
    if not _DATA_START.match(prefix) or len(prefix.translate(None, _CONTROL_BYTES)) < len(prefix):
        return False
    try:
        codecs.getincrementaldecoder("utf-8")().decode(prefix, final=len(prefix) < DETECTION_BYTES)
    except UnicodeDecodeError:
        return False
    return True


def detect_encoding(prefix: bytes, context: SourceContext) -> str:
    if _is_plain_utf8(prefix):
        return "utf-8"
    import chardet  # its import and first call take longer than reading a small file

    # chardet tolerates a truncated final character only if the input is longer than `max_bytes`.
    # It mistakes short cp1252 text for the excluded encodings, which need the `encoding` setting.
    detection = chardet.detect(
        prefix,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "koi8-r", "koi8-u"],
        max_bytes=DETECTION_BYTES - 1,
        compat_names=False,
    )
    encoding, mime_type = detection["encoding"], detection["mime_type"]
    if encoding is None and mime_type != "application/octet-stream":
        raise context.make_error(
            f"the format {mime_type} is not supported. Decompress it, or export it as CSV or JSONL"
        )
    if encoding is None or encoding == "ascii":
        return "utf-8"
    if not encoding.startswith("utf"):
        context.add_warning(
            f"the file is not UTF-8 and was read as {encoding}. If that is wrong, set `encoding`"
        )
    return encoding


def _decode_stream(stream: IO[bytes], encoding: str) -> Iterator[str]:
    return codecs.iterdecode(iter(partial(stream.read, BATCH_BYTES), b""), encoding)


class TextReader:
    """Single-pass access to a file's decoded text, in chunks of complete lines or as one string."""

    def __init__(
        self, open_stream: Callable[[], IO[bytes]], encoding: str, context: SourceContext, *, file_size: int
    ) -> None:
        try:
            "".encode(encoding)  # unlike codecs.lookup, this also rejects non-text codecs such as base64
        except LookupError:
            raise context.make_error(
                f"`encoding: {encoding}` is unknown. Try utf-8, cp1252 or utf-16"
            ) from None
        self._context, self._file_size = context, file_size
        self.characters_read = 0
        chunks = self._read_chunks(open_stream, encoding)
        self.prefix = next(chunks, "").removeprefix("\ufeff")
        self._chunks = chain([self.prefix], chunks)

    def iter_line_chunks(self) -> Iterator[str]:
        """Yield the text in chunks that end at a line break or at the end of the file."""
        partial_line: list[str] = []
        partial_length = 0
        for chunk in self._chunks:
            # A final CR may be the first half of a CRLF.
            end = max(chunk.rfind("\n"), chunk.rfind("\r", 0, -1)) + 1
            if end:
                yield "".join([*partial_line, chunk[:end]])
                partial_line, partial_length = [], 0
            partial_line.append(chunk[end:])
            partial_length += len(chunk) - end
            if partial_length > limits.MAX_LINE_LENGTH:
                raise self._context.make_error(limits.LINE_LENGTH_MESSAGE)
        if partial_length:
            yield "".join(partial_line)

    def read_all(self) -> str:
        chunks = []
        for chunk in self._chunks:
            if max(self.characters_read, self._file_size) > limits.MAX_DOCUMENT_SIZE:
                raise self._context.make_error(limits.DOCUMENT_SIZE_MESSAGE)
            chunks.append(chunk)
        return "".join(chunks)

    def _read_chunks(self, open_stream: Callable[[], IO[bytes]], encoding: str) -> Iterator[str]:
        chunk_count = 0
        try:
            for chunk in _decode_stream(open_stream(), encoding):
                chunk_count += 1
                self.characters_read += len(chunk)
                yield chunk
        except UnicodeError as error:
            # Lines are counted in a second pass, so that valid files do not pay for it.
            valid_chunks = islice(_decode_stream(open_stream(), encoding), chunk_count)
            line_number = 1 + sum(chunk.count("\n") for chunk in valid_chunks)
            detail = str(error)
            if isinstance(error, UnicodeDecodeError):
                line_number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
                detail = f"see the end of {repr(error.object[: error.end][-40:]).removeprefix('b')}"
            raise self._context.make_error(
                f"the text is not valid {encoding}: {detail}. "
                "Save it as UTF-8, or set its encoding, as in `encoding: cp1252`",
                line_number,
                unit="line",
            ) from None
