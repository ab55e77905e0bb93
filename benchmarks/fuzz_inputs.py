"""Fuzz the readers: `python benchmarks/fuzz_inputs.py {dates,headers,formats} [--minutes 10] [--seed 0]`.

Each case is first written correctly and must round-trip exactly. It is then mutated, and must either parse or
raise `InputError` within `MAX_CASE_SECONDS`.
"""

import argparse
import csv
import gzip
import io
import json
import random
import tempfile
import time
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from pathlib import Path

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.parsers.dates import DateParser
from tareweight.inputs.reader import read_dataset
from tareweight.inputs.values import ParseError

MAX_CASE_SECONDS = 1.0  # CPU time
DATE_FORMATS = {
    None: ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%a, %d %b %Y", "%d-%b-%y", "%Y年%m月%d日"],
    "day-first": ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%A %d/%m/%Y"],
    "month-first": ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"],
}
TIME_FORMATS = [
    " %H:%M:%S",
    " %I:%M:%S %p",
    " %H:%M:%S.000",
    " %H:%M:%S %z",
    ", %H:%M:%S UTC%z",
    " at %H:%M:%S",
]
MUTATION_FRAGMENTS = [
    *"0123456789 \t\r\n\"',;|:./+-TZ{}[]\\\0é東😀²٣\ufeff",
    "am",
    "pm",
    "may",
    "1e99",
    "9" * 40,
    "null",
]
CELL_FRAGMENTS = [
    "id",
    "answer",
    "Response",
    "label",
    "yes",
    "a, b",
    "x;y",
    "a\tb",
    "a|b",
    '"',
    "two\nlines",
    "é",
    "#",
    "7",
]
TITLE_ROWS = [
    ["Support bot grades"],
    [],
    ["Answers, November"],
    ["Exported", "2026-11-13"],
    ["Response"],
    ["Model", "m1"],
]
HEADER_VARIANTS = {
    "id": ["id", "ID", " Id"],
    "question": ["question", "Prompt "],
    "answer": ["answer", "OUTPUT"],
    "note": ["note"],
}


def mutate_bytes(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(content))
        stop = start + rng.choice([0, 0, 1, 2, 20])
        fragment = rng.choice(
            [b"", rng.choice(MUTATION_FRAGMENTS).encode(), rng.randbytes(1), content[start:stop] * 30]
        )
        content = content[:start] + fragment + content[stop:]
    return content


@cache
def get_date_parser(order: str | None) -> DateParser:
    return DateParser(list, SourceContext("fuzz", Config(dates=order), []))


def fuzz_dates(rng: random.Random, _: Path) -> None:
    order = rng.choice(list(DATE_FORMATS))
    date_format = rng.choice(DATE_FORMATS[order]) + rng.choice(TIME_FORMATS)
    zone = timezone(timedelta(minutes=rng.randrange(-720, 841, 15))) if "%z" in date_format else UTC
    expected = datetime.fromtimestamp(rng.randrange(10**8, 3 * 10**9), zone)
    text = expected.strftime(date_format)
    assert get_date_parser(order)(text) == expected.timestamp(), text
    try:
        seconds = get_date_parser(order)(
            mutated_text := mutate_bytes(text.encode(), rng).decode(errors="replace")
        )
    except ParseError:
        return
    assert seconds is None or -3e9 < seconds < 8e9, mutated_text


def generate_rows(rng: random.Random) -> list[dict[str, str]]:
    def generate_text() -> str:
        return " ".join(rng.choices(CELL_FRAGMENTS, k=rng.randint(1, 4)))

    return [
        {
            "id": f"{number:03}",
            "question": generate_text(),
            "answer": generate_text(),
            "note": generate_text(),
        }
        for number in range(rng.randint(1, 8))
    ]


def check_round_trip(content: bytes, rows: list[dict[str, str]], path: Path, rng: random.Random) -> None:
    path.write_bytes(content)
    actual = [
        (item.id, item.question, item.answer)
        for batch in read_dataset(path, Config()).iter_batches()
        for item in batch
    ]
    assert actual == [(row["id"], row["question"], row["answer"]) for row in rows], content
    path.write_bytes(mutate_bytes(content, rng))
    try:
        list(read_dataset(path, Config()).iter_batches())
    except InputError as error:
        str(error).encode()


def fuzz_headers(rng: random.Random, path: Path) -> None:
    rows, fields, text = (
        generate_rows(rng),
        rng.sample(list(HEADER_VARIANTS), len(HEADER_VARIANTS)),
        io.StringIO(),
    )
    writer = csv.writer(
        text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    )
    left_padding = [""] * rng.choice([0, 0, 2])
    for title in rng.choices(TITLE_ROWS, k=rng.choice([0, 0, 1, 3])):
        writer.writerow(left_padding + title + [""] * rng.choice([0, len(fields) - len(title)]))
    writer.writerow(left_padding + [rng.choice(HEADER_VARIANTS[field]) for field in fields])
    for row in rows:
        writer.writerows(
            [left_padding + [row[field] for field in fields], *rng.choice([[], [], [[]], [["", ""]]])]
        )
    check_round_trip(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), rows, path, rng)


def fuzz_formats(rng: random.Random, path: Path) -> None:
    import pyarrow.parquet
    import xlsxwriter

    rows, file = generate_rows(rng), io.BytesIO()
    match rng.choice(["json", "jsonl", "xlsx", "parquet"]):
        case "json":
            file.write(json.dumps(rng.choice([rows, {"data": rows}]), indent=rng.choice([None, 1])).encode())
        case "jsonl":
            file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
        case "parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
        case "xlsx":
            with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
                sheet = workbook.add_worksheet()
                for number, cells in enumerate([rows[0].keys(), *(row.values() for row in rows)]):
                    sheet.write_row(number, 0, cells)
    check_round_trip(rng.choice([bytes, bytes, gzip.compress])(file.getvalue()), rows, path, rng)


def main() -> None:
    targets = {"dates": fuzz_dates, "headers": fuzz_headers, "formats": fuzz_formats}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    case_count, deadline = 0, time.monotonic() + 60 * options.minutes
    with tempfile.TemporaryDirectory() as directory:
        while time.monotonic() < deadline:
            started = time.process_time()
            try:
                targets[options.target](
                    random.Random(f"{options.seed}:{case_count}"), Path(directory, "case")
                )
                assert case_count < 20 or time.process_time() - started < MAX_CASE_SECONDS, (
                    "exceeded MAX_CASE_SECONDS"
                )
            except BaseException as error:
                error.add_note(f"in case {case_count} of seed {options.seed}")
                raise
            case_count += 1
    print(f"{options.target}: {case_count:,} cases, no failures, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
