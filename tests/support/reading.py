"""Helpers that pass data through `read_dataset`."""

from pathlib import Path
from typing import Any, NamedTuple

import pytest

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.inputs.dataset import Dataset
from tareweight.inputs.reader import read_dataset

# The same table in ten formats.
SAMPLE_FILE_NAMES = [
    *("clean.csv", "answer-first.csv", "array.json", "chat.jsonl", "excel-european.csv"),
    *("excel-unicode.txt", "excel-utf8.csv", "title-and-gaps.csv", "typed-headers.csv", "workbook.xlsx"),
]


class ReadResult(NamedTuple):
    dataset: Dataset
    items: list[Any]


def write_file(content, name="data.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read_all(source, *, labels=None, verdicts=None, **settings):
    dataset = read_dataset(source, Config(**settings), labels=labels, verdicts=verdicts)
    return ReadResult(dataset, [item for batch in dataset.iter_batches() for item in batch])


def read_items(source, **options):
    return read_all(source, **options).items


def read_warnings(source, **options):
    return read_all(source, **options).dataset.warnings


def read_field(field, source, **options):
    return [getattr(item, field) for item in read_items(source, **options)]


def parse_cells(field, cells, **options):
    """Return the parsed values of `cells` as the column `field` of a table of answers."""
    return read_field(field, [{"answer": "x", field: cell} for cell in cells], **options)


def get_input_error(source, **options):
    with pytest.raises(InputError) as exception_info:
        read_items(source, **options)
    return str(exception_info.value)
