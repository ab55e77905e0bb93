"""Telling an earlier export, which a new one may replace, from a file of the user's."""

import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from tareweight.core.errors import require_extra
from tareweight.core.items import KEY_COLUMN

_MAX_HEADER_BYTES = 16 * 2**20
_KEY = KEY_COLUMN.encode()
# An export's last column is the key, so a file in which the user has added a column after it is the user's.
_HEADER_END = re.compile(rb"[,\t]" + _KEY + rb'\r?\n\Z|"' + _KEY + rb'":"k\w+"}\n\Z')


def is_export_file(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _is_exported_workbook(path)
    if suffix == ".parquet":
        return _is_exported_parquet(path)
    with path.open("rb") as file:
        return bool(_HEADER_END.search(file.readline(_MAX_HEADER_BYTES)))


def _is_exported_workbook(path: Path) -> bool:
    """A spreadsheet program saves text as shared strings, so a workbook that was edited does not match."""
    try:
        with ZipFile(path) as archive, archive.open("xl/worksheets/sheet1.xml") as sheet:
            return b"<t>" + _KEY + b"</t></is></c></row>" in sheet.read(_MAX_HEADER_BYTES)
    except (BadZipFile, KeyError):
        return False


def _is_exported_parquet(path: Path) -> bool:
    with require_extra("parquet", "Writing Parquet"):
        import pyarrow.parquet

    try:
        return bool(pyarrow.parquet.read_schema(path).names[-1:] == [KEY_COLUMN])
    except pyarrow.ArrowInvalid:
        return False
