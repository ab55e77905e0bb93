"""Delimited text, with commas, semicolons, tabs or vertical bars."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from typing import Any

from tareweight.config.models import Config
from tareweight.core.formula_escaping import unescape_formula
from tareweight.core.items import KEY_COLUMN
from tareweight.inputs import limits
from tareweight.inputs.batches import BATCH_BYTES, BATCH_ROWS, RecordBatch, SourceContext
from tareweight.inputs.formats.header_detection import (
    HEADER_SEARCH_ROWS,
    Row,
    find_header,
    match_known_fields,
    read_grid,
)
from tareweight.inputs.formats.streams import TextReader

_DELIMITERS = ",\t;|"
_OTHER_LINE_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_DIALECT_SAMPLE_LENGTH = 1 << 16
_QUOTING_MESSAGE = 'the double quotes are unbalanced. Inside quoted text, write " as ""'


def read_delimited(text: TextReader, context: SourceContext) -> Iterator[RecordBatch]:
    # The csv module's limit is process-wide, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_FIELD_LENGTH))
    dialect = _detect_dialect(text.prefix.lstrip("\r\n")[:_DIALECT_SAMPLE_LENGTH], context.config)
    context.delimiter = dialect["delimiter"]
    return map(_unescape_export, read_grid(_iter_row_chunks(text, dialect, context), context))


def _unescape_export(batch: RecordBatch) -> RecordBatch:
    """Undo the formula escaping of `tare export`."""
    if KEY_COLUMN not in batch.columns:
        return batch
    return RecordBatch(
        batch.row_numbers,
        {
            unescape_formula(header): list(map(unescape_formula, cells))
            for header, cells in batch.columns.items()
        },
    )


def _split_lines(text: str) -> Iterable[str]:
    """Split only at CR and LF. str.splitlines is faster, but also splits at `_OTHER_LINE_BREAKS`."""
    if any(character in text for character in _OTHER_LINE_BREAKS):
        return StringIO(text, newline="")
    return text.splitlines(keepends=True)


def _iter_row_chunks(
    text: TextReader, dialect: dict[str, Any], context: SourceContext
) -> Iterator[list[Row]]:
    lines = chain.from_iterable(map(_split_lines, text.iter_line_chunks()))
    reader = csv.reader(lines, strict=True, **dialect)
    first_row = 1
    while True:
        rows: list[Row] = []
        start_offset = text.characters_read
        end_offset = start_offset + BATCH_BYTES
        try:
            for row in islice(reader, BATCH_ROWS):
                rows.append(row)
                if text.characters_read > end_offset:
                    break
        except csv.Error:
            # csv.Error has no code, so an oversized field is recognized by the amount of text consumed.
            is_oversized = text.characters_read - start_offset > limits.MAX_FIELD_LENGTH - 2 * BATCH_BYTES
            message = (
                f"{limits.FIELD_LENGTH_MESSAGE}. Is a quote unclosed?" if is_oversized else _QUOTING_MESSAGE
            )
            raise context.make_error(message, first_row + len(rows)) from None
        if not rows:
            return
        first_row += len(rows)
        yield rows


def _detect_dialect(sample: str, config: Config) -> dict[str, Any]:
    """Choose the delimiter that gives the best header. Frequency misleads: answers contain all four."""
    absent_delimiters = [delimiter for delimiter in _DELIMITERS if delimiter not in sample]
    # Each absent delimiter gives the same single column.
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter not in absent_delimiters[1:]]
    headers = {delimiter: _parse_header(sample, delimiter, config) for delimiter in delimiters}
    first_line = sample.lstrip().partition("\n")[0]

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        header = headers[delimiter]
        # Header matching ignores punctuation, so an unsplit "answer;a" would match answer_a.
        split_cells = [cell for cell in header if not any(other in cell for other in _DELIMITERS)]
        if field_count := len(match_known_fields(split_cells, config)):
            return field_count, len(header)
        return 0, first_line.count(delimiter) or sample.count(delimiter) > 1

    delimiter = max(delimiters, key=score_delimiter)
    later_headers = headers[delimiter][1:]
    has_padding = bool(later_headers) and all(
        name.startswith(" ") and not name.endswith(" ") for name in later_headers
    )
    return {
        "delimiter": delimiter,
        "skipinitialspace": has_padding,
        "quoting": csv.QUOTE_NONE if delimiter == "\t" and _has_literal_quotes(sample) else csv.QUOTE_MINIMAL,
    }


def _parse_header(sample: str, delimiter: str, config: Config) -> Row:
    rows = list(islice(csv.reader(StringIO(sample, newline=""), delimiter=delimiter), HEADER_SEARCH_ROWS))
    index = find_header(rows, config)
    return [] if index is None else rows[index]


def _has_literal_quotes(sample: str) -> bool:
    """Return whether TSV text is invalid under CSV quoting. Scripts often write unquoted cells."""
    # The second suffix closes a quoted cell that the sample truncates.
    for suffix in ("", '"'):
        with suppress(csv.Error):
            list(csv.reader(StringIO(sample + suffix, newline=""), delimiter="\t", strict=True))
            return False
    return True
