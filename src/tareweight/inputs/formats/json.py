"""JSON and JSON Lines: plain records, wrapped records and the result files of other tools."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from tareweight.core.errors import InputError
from tareweight.core.formatting import format_list
from tareweight.inputs.batches import (
    BATCH_ROWS,
    Record,
    RecordBatch,
    SourceContext,
    build_batch,
    build_batches,
    iter_chunks,
)
from tareweight.inputs.formats.header_detection import has_primary_field
from tareweight.inputs.formats.json_decoding import ARRAY_DECODER, decode_values
from tareweight.inputs.formats.streams import TextReader
from tareweight.inputs.importers.registry import convert_export, detect_tool
from tareweight.inputs.values import format_for_error

_MULTIPLE_LINES_PATTERN = re.compile(r"\s*\{[^\r\n]*[\r\n]\s*\S")
_UNCLOSED_FIRST_LINE_PATTERN = re.compile(r"\s*\{[^\r\n]*[{\[,][ \t]*[\r\n]|\s*\{[ \t]*[\r\n]")


class _ParsedLines(NamedTuple):
    records: list[Any]
    line_numbers: Sequence[int]


def read_json(text: TextReader, context: SourceContext, *, has_jsonl_suffix: bool) -> Iterator[RecordBatch]:
    prefix = text.prefix
    may_be_jsonl = _MULTIPLE_LINES_PATTERN.match(prefix) or (
        has_jsonl_suffix and prefix.lstrip().startswith("{")
    )
    if may_be_jsonl and not _UNCLOSED_FIRST_LINE_PATTERN.match(prefix):
        return _read_json_lines(text, context)
    if prefix.lstrip().startswith("["):
        return build_batches(convert_export(_iter_array_elements(text, context), context), context)
    document = parse_document(text.read_all(), context)
    records = (
        extract_records(document, context) if type(document) is dict else convert_export(document, context)
    )
    return build_batches(records, context)


def parse_document(text: str, context: SourceContext) -> Any:
    """Parse a JSON document. Concatenated documents, as jq prints them, are returned as a list."""
    values = decode_values(text, context)
    return values[0] if len(values) == 1 else values


def _iter_array_elements(text: TextReader, context: SourceContext) -> Iterator[Any]:
    """Hold the array as text, which is a fraction of the size of its objects."""
    arrays = decode_values(text.read_all(), context, decoder=ARRAY_DECODER)
    for elements in iter_chunks(chain.from_iterable(arrays)):
        yield from decode_values(b"\n".join(elements).decode(), context)


def _read_json_lines(text: TextReader, context: SourceContext) -> Iterator[RecordBatch]:
    later_chunks = _iter_parsed_lines(text, context)
    first_chunk = next(later_chunks)
    chunks = chain([first_chunk], later_chunks)
    if detect_tool(first_chunk.records[0]):
        documents = chain.from_iterable(chunk.records for chunk in chunks)
        yield from build_batches(convert_export(documents, context), context)
        return
    context.row_unit = "line"
    for chunk in chunks:
        yield build_batch(chunk.records, chunk.line_numbers, context)


def _iter_parsed_lines(text: TextReader, context: SourceContext) -> Iterator[_ParsedLines]:
    first_line = 1
    for chunk in text.iter_line_chunks():
        if "\r" in chunk:
            chunk = chunk.replace("\r\n", "\n").replace("\r", "\n")
        lines = chunk.removesuffix("\n")
        line_count = lines.count("\n") + 1
        line_numbers: Sequence[int] = range(first_line, first_line + line_count)
        records = _try_parse_lines(lines, line_count, context)
        if records is None:
            records, line_numbers = _parse_each_line(lines, first_line, context)
        first_line += line_count
        for start in range(0, len(records), BATCH_ROWS):
            yield _ParsedLines(records[start : start + BATCH_ROWS], line_numbers[start : start + BATCH_ROWS])


def _try_parse_lines(lines: str, line_count: int, context: SourceContext) -> list[Any] | None:
    """Parse all lines in one call, which is twice as fast. A blank or invalid line gives None."""
    with suppress(InputError):
        if len(records := decode_values(lines, context)) == line_count:
            return records
    return None


def _parse_each_line(lines: str, first_line: int, context: SourceContext) -> _ParsedLines:
    records, line_numbers = [], []
    # str.splitlines would also split at U+2028, which is valid inside a JSON string.
    for line_number, line in enumerate(lines.split("\n"), first_line):
        values = decode_values(line.rstrip(), context, line_number)
        if len(values) > 1:
            raise context.make_error(f"expected one JSON object, got {len(values)}", line_number, unit="line")
        if values:
            records.append(values[0])
            line_numbers.append(line_number)
    return _ParsedLines(records, line_numbers)


def extract_records(document: Record, context: SourceContext) -> Iterator[Any]:
    """Return the records of a JSON object: a tool's export, a columnar table, a wrapper or a single row."""
    if detect_tool(document):
        return convert_export([document], context)
    if type(headers := document.get("columns")) is list and type(document.get("data")) is list:
        return (_to_record(headers, row) for row in document["data"])
    if has_primary_field(list(document), context.config):
        records = _extract_columnar_records(document, context)
        return iter([document]) if records is None else records
    list_keys = [
        key for key, value in document.items() if type(value) is list and value and type(value[0]) is dict
    ]
    if list_keys:
        return convert_export(document[_select_record_list(document, list_keys, context)], context)
    if document and all(type(value) is dict for value in document.values()):
        return ({"id": key, **record} for key, record in document.items())
    return iter([document])


def _select_record_list(document: Record, list_keys: list[str], context: SourceContext) -> str:
    if context.config.sheet is not None and context.config.sheet in list_keys:
        return context.config.sheet
    keys = [
        key for key in list_keys if has_primary_field(list(document[key][0]), context.config)
    ] or list_keys
    if len(keys) > 1:
        names = format_list([format_for_error(key) for key in keys])
        raise context.make_ambiguity_error(
            f"{names} each contain rows. Select one with `sheet`", "sheet", keys
        )
    return keys[0]


def _to_record(headers: list[Any], row: Any) -> Any:
    return dict(zip(map(str, headers), row, strict=False)) if type(row) is list else row


def _extract_columnar_records(document: Record, context: SourceContext) -> Iterator[Record] | None:
    """Transpose `{"answer": [...]}` or pandas' `{"answer": {"0": ...}}`. Return None for any other shape."""
    columns = list(document.values())
    if all(type(cells) is dict and all(map(str.isdecimal, cells)) for cells in columns):
        return ({header: cells.get(index) for header, cells in document.items()} for index in columns[0])
    if not all(type(cells) is list for cells in columns) or any(map(_is_message_list, columns)):
        return None
    if len(set(map(len, columns))) > 1:
        raise context.make_error("the columns are lists of different lengths")
    return (dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True))


def _is_message_list(cells: list[Any]) -> bool:
    return bool(cells) and type(cells[0]) is dict and not cells[0].keys().isdisjoint(("role", "from"))
