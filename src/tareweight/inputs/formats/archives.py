"""Zip-based formats: XLSX and ODS workbooks, and Inspect's `.eval` logs."""

import sys
import zlib
from collections.abc import Iterator
from os import SEEK_END
from typing import IO, Any

from tareweight.inputs import limits
from tareweight.inputs.batches import RecordBatch, SourceContext, build_batches
from tareweight.inputs.formats.json import parse_document
from tareweight.inputs.formats.workbook_limits import check_ods_size, check_xlsx_size
from tareweight.inputs.formats.workbooks import read_workbook
from tareweight.inputs.importers.registry import convert_export

# Inspect compresses with Zstandard, which zipfile supports from Python 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_INSPECT_HEADER_NAMES = ("header.json", "_journal/start.json")


def read_zip(stream: IO[bytes], context: SourceContext) -> Iterator[RecordBatch]:
    compressed_size = stream.seek(0, SEEK_END)
    try:
        with zipfile.ZipFile(stream) as archive:
            # zipfile never decompresses more than a member's declared size.
            member_sizes = [member.file_size for member in archive.infolist()]
            if limits.exceeds_compression_ratio(sum(member_sizes), compressed_size):
                raise context.make_error(limits.COMPRESSION_RATIO_MESSAGE)
            member_names = set(archive.namelist())
            header_name = next((name for name in _INSPECT_HEADER_NAMES if name in member_names), None)
            loaded_size = max(member_sizes) if header_name else sum(member_sizes)
            if loaded_size > limits.MAX_DOCUMENT_SIZE:
                raise context.make_error(limits.DOCUMENT_SIZE_MESSAGE)
            if header_name:
                log = _load_inspect_log(archive, header_name, context)
                yield from build_batches(convert_export([log], context), context)
                return
            if "xl/workbook.xml" in member_names:
                check_xlsx_size(archive.read, member_names, context)
            elif "content.xml" in member_names:
                check_ods_size(archive.read("content.xml"), context)
            else:
                raise context.make_error("the zip file is not an XLSX, ODS or Inspect log. Extract it first")
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError, UnicodeError) as error:
        raise context.make_error(f"the zip file is corrupt, truncated or encrypted ({error})") from error
    yield from read_workbook(stream, context)


def _load_inspect_log(archive: Any, header_name: str, context: SourceContext) -> Any:
    """Return the log in the structure of Inspect's JSON format, with samples decompressed lazily."""

    def load_member(name: str) -> Any:
        return parse_document(archive.read(name).decode(), context)

    log = load_member(header_name)
    # A retried sample is in the archive twice, and reading by name gives the later entry.
    names = (name for name in dict.fromkeys(archive.namelist()) if name.startswith("samples/"))
    samples = (load_member(name) for name in names if name.endswith(".json"))
    return {**log, "samples": samples} if type(log) is dict else log
