"""Size checks that run before a workbook is loaded.

calamine allocates the full bounding box of a worksheet, and copies a shared or repeated string into every
cell that uses it. A small file could therefore exhaust memory, which aborts the process.
"""

import re
from collections.abc import Callable, Iterable
from xml.parsers import expat

from tareweight.inputs import limits
from tareweight.inputs.batches import SourceContext

_NONEMPTY_CELL_PATTERN = re.compile(
    rb"""[<:]c (?:[^<>]{0,200}? )?r=["']([A-Z]{1,3})(\d{1,8})["'][^<>]{0,200}(?<!/)>"""
)
_SHARED_STRING_REFERENCE_PATTERN = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
_SHARED_STRING_END_PATTERN = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def _check_sheet_size(
    row_count: int, column_count: int, nonempty_count: int, character_count: int, context: SourceContext
) -> None:
    if row_count * column_count > min(limits.MAX_CELLS, max(limits.MAX_SPARSE_CELLS, 20 * nonempty_count)):
        raise context.make_error(
            f"a sheet spans {row_count:,} rows by {column_count:,} columns, which exceeds the limit of "
            f"{limits.MAX_CELLS:,} cells ({limits.MAX_SPARSE_CELLS:,} if nearly all are empty). "
            "Clear any stray cell, or save it as CSV"
        )
    if character_count > limits.MAX_DOCUMENT_SIZE:
        raise context.make_error(limits.DOCUMENT_SIZE_MESSAGE)


def check_xlsx_size(
    read_member: Callable[[str], bytes], member_names: Iterable[str], context: SourceContext
) -> None:
    xml_names = [name for name in member_names if name.endswith(".xml")]
    shared_strings = b"".join(
        read_member(name) for name in xml_names if name.lower().endswith("sharedstrings.xml")
    )
    string_lengths = dict(enumerate(map(len, _SHARED_STRING_END_PATTERN.split(shared_strings))))
    for sheet in (read_member(name) for name in xml_names if "worksheets/" in name):
        column_letters, row_count, nonempty_count = set(), 0, 0
        for match in _NONEMPTY_CELL_PATTERN.finditer(sheet):
            column_letters.add(match[1])
            row_count = max(row_count, int(match[2]))
            nonempty_count += 1
        references = _SHARED_STRING_REFERENCE_PATTERN.finditer(sheet)
        character_count = sum(string_lengths.get(int(match[1]), 0) for match in references)
        column_count = max(map(_to_column_number, column_letters), default=0)
        _check_sheet_size(row_count, column_count, nonempty_count, character_count, context)


def _to_column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))


def check_ods_size(content: bytes, context: SourceContext) -> None:
    parser, estimator = expat.ParserCreate(), _OdsSizeEstimator(context)
    parser.StartElementHandler = estimator.handle_element
    parser.CharacterDataHandler = estimator.handle_text
    parser.buffer_text = True
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise context.make_error(f"the workbook is corrupt ({error})") from error


def _get_repeat_count(attributes: dict[str, str], name: str) -> int:
    digits = attributes.get(name, "1")
    return int(digits[:15]) if digits.isdecimal() else 1


class _OdsSizeEstimator:
    """Tracks the size of an ODS document, in which rows, cells and spaces are run-length encoded."""

    def __init__(self, context: SourceContext) -> None:
        self._context = context
        self._row_count = self._column_number = self._column_count = 0
        self._nonempty_count = self._character_count = 0
        self._row_repeats = self._cell_repeats = 1

    def handle_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._row_count = self._column_count = 0
        elif tag == "table:table-row":
            self._row_repeats = _get_repeat_count(attributes, "table:number-rows-repeated")
            self._row_count += self._row_repeats
            self._column_number = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column_repeats = _get_repeat_count(attributes, "table:number-columns-repeated")
            self._column_number += column_repeats
            self._cell_repeats = self._row_repeats * column_repeats
            if "office:value-type" in attributes or "table:formula" in attributes:
                self._column_count = max(self._column_count, self._column_number)
                self._nonempty_count += 1
                self._add_characters(len(attributes.get("office:string-value", "")))
        elif tag == "text:s":
            self._add_characters(_get_repeat_count(attributes, "text:c"))

    def handle_text(self, text: str) -> None:
        if not text.isspace():
            self._add_characters(len(text))

    def _add_characters(self, count: int) -> None:
        self._character_count += count * self._cell_repeats
        _check_sheet_size(
            self._row_count, self._column_count, self._nonempty_count, self._character_count, self._context
        )
