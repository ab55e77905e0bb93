"""The labels in a spreadsheet that was exported from a queue and filled in."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.formula_escaping import unescape_formula
from tareweight.core.labels import Label
from tareweight.core.scales import PreferenceScale
from tareweight.core.verdicts import Grade
from tareweight.inputs.aliases import normalize_header, normalize_text
from tareweight.inputs.batches import RecordBatchReader, SourceContext
from tareweight.inputs.formats.sources import open_tables
from tareweight.inputs.parsers.format_inference import MISSING_VALUE_MARKERS
from tareweight.inputs.parsers.grades import GradeParser
from tareweight.inputs.parsers.label_words import normalize_label
from tareweight.inputs.values import ParseError, format_for_error, to_identifiers, to_text
from tareweight.render.messages.review import describe_choices
from tareweight.store.project import Store
from tareweight.workflows.context import CommandContext
from tareweight.workflows.review.grading import CriterionPrompt
from tareweight.workflows.review.queue import open_queue
from tareweight.workflows.review.queue_kinds import QueueKind
from tareweight.workflows.review.spreadsheet_export import build_row, get_criterion_column
from tareweight.workflows.review.tasks import ReviewTask, Ticket, build_task
from tareweight.workflows.review.workflow import require_store, resolve_rater_name

_TEXT_COLUMNS = ("question", "answer", "answer_1", "answer_2")
_POSITION_SPELLINGS = {"1": "1", "answer1": "1", "2": "2", "answer2": "2", "tie": "tie", "t": "tie"}


@dataclass(frozen=True)
class _SpreadsheetRow:
    context: SourceContext
    row_number: int
    ticket: Ticket
    cells: dict[str, str]

    def make_error(self, message: str) -> InputError:
        return self.context.make_error(message, self.row_number)


_RowsByQueue = dict[tuple[QueueKind, bool], list[_SpreadsheetRow]]


def import_labels(context: CommandContext, source: Any, rater: str | None) -> int:
    """Save all labels in `source`, or none if any row is invalid, and return their count. Idempotent."""
    store, config = require_store(context), context.config
    tables = open_tables(source, config, [], default_name="the rows")
    rows = [row for table in tables for row in _read_rows(table, config)]
    rows_by_queue: _RowsByQueue = defaultdict(list)
    for row in rows:
        rows_by_queue[row.ticket.queue_kind, row.ticket.has_pairs].append(row)
    _validate_tickets(store, config, rows_by_queue)
    items = store.items.find({row.ticket.key for row in rows})
    tasks = {row.ticket: build_task(config, row.ticket, items[row.ticket.key]) for row in rows}
    _validate_row_alignment(rows, tasks)
    labels_by_queue = {
        queue_id: _parse_labels(queue_rows, tasks, rater) for queue_id, queue_rows in rows_by_queue.items()
    }
    for (kind, has_pairs), labels in labels_by_queue.items():
        with open_queue(store, config, kind, has_pairs) as queue:
            queue.record_labels(labels)
    return sum(map(len, labels_by_queue.values()))


def _read_rows(table: RecordBatchReader, config: Config) -> Iterator[_SpreadsheetRow]:
    headers = {normalize_header(header): header for header in reversed(table.get_headers(None))}
    grade_columns = [get_criterion_column("grade", name) for name in config.judges]
    for names in (["ticket"], grade_columns):
        if headers.keys().isdisjoint(map(normalize_header, names)):
            raise table.context.make_error(
                f"there is no `{names[0]}` column. Use a file from `tare review -o FILE`, with its header row"
            )
    for batch in table:
        empty_column = [None] * len(batch.row_numbers)
        columns = {
            name: batch.columns.get(headers.get(normalize_header(name), ""), empty_column)
            for name in ("ticket", *_TEXT_COLUMNS, *grade_columns, "note", "rater")
        }
        columns |= {name: to_identifiers(columns[name]) for name in grade_columns}
        for row_number, *values in zip(batch.row_numbers, *columns.values(), strict=True):
            cells = dict(zip(columns, map(to_text, values), strict=True))
            if ticket := Ticket.from_text(cells["ticket"]):
                yield _SpreadsheetRow(table.context, row_number, ticket, cells)
            elif filled := next((name for name in grade_columns if cells[name]), None):
                message = (
                    f"`{filled}` is set, but {format_for_error(cells['ticket'])} is not a valid `ticket`"
                )
                raise table.context.make_error(message, row_number)


def _validate_tickets(store: Store, config: Config, rows_by_queue: _RowsByQueue) -> None:
    for (kind, has_pairs), rows in rows_by_queue.items():
        with open_queue(store, config, kind, has_pairs) as queue:
            entries = queue.repository.find_entries()
        for row in rows:
            if row.ticket.key not in entries:
                raise row.make_error(
                    f"{row.ticket} is in no queue of this store. Use the config that exported the spreadsheet"
                )


def _validate_row_alignment(rows: list[_SpreadsheetRow], tasks: dict[Ticket, ReviewTask]) -> None:
    """Reject a row with another ticket's text, which results from sorting only some of the columns.

    Any other change of a text is accepted, since spreadsheet programs alter texts when they save.
    """
    exported_texts = {ticket: _normalize_texts(build_row(task)) for ticket, task in tasks.items()}
    texts_by_column = {
        name: {texts[name] for texts in exported_texts.values()} - {""} for name in _TEXT_COLUMNS
    }
    for row in rows:
        for name, text in _normalize_texts(row.cells).items():
            if text != exported_texts[row.ticket][name] and text in texts_by_column[name]:
                raise row.make_error(
                    f"its `{name}` belongs to another ticket. Undo the sort, and sort whole rows"
                )


def _normalize_texts(cells: dict[str, str]) -> dict[str, str]:
    return {name: "".join(unescape_formula(cells[name]).split()) for name in _TEXT_COLUMNS}


def _parse_labels(
    rows: list[_SpreadsheetRow], tasks: dict[Ticket, ReviewTask], default_rater: str | None
) -> list[Label]:
    labels: dict[tuple[int, str, str], Label] = {}
    for row in rows:
        for prompt in tasks[row.ticket].criteria:
            text = row.cells[get_criterion_column("grade", prompt.name)]
            value = _parse_grade(row, prompt, text)
            if value is None:
                continue
            rater = resolve_rater_name(row.cells["rater"].strip() or default_rater)
            label = prompt.make_label(
                row.ticket.key,
                value,
                rater=rater,
                source=row.ticket.queue_kind,
                note=row.cells["note"].strip(),
            )
            if labels.setdefault((label.key, prompt.name, rater), label).value != value:
                raise row.make_error(f"an earlier row gives this item another grade by rater {rater!r}")
    return list(labels.values())


def _parse_grade(row: _SpreadsheetRow, prompt: CriterionPrompt, text: str) -> Grade | float | None:
    """Return None for an empty cell."""
    scale = prompt.criterion.scale
    if not isinstance(scale, PreferenceScale) and (grade := scale.parse_value(text)):
        return grade
    if normalize_text(text) in MISSING_VALUE_MARKERS:
        return None
    value: Grade | float | None
    try:
        if isinstance(scale, PreferenceScale):
            value = prompt.choices.get(_POSITION_SPELLINGS.get(normalize_label(text), ""))
        else:
            # With the best choice as its lookahead, the parser reads 1 as a score and never as "pass".
            best_choice = list(prompt.choices)[-1]
            judge = row.context.config.judges[prompt.name]
            value = GradeParser(lambda: [[best_choice]], row.context, judge)(text)
        if value is None:
            raise ParseError(f"is not {describe_choices(scale)}")
    except ParseError as error:
        raise row.make_error(f"the grade {format_for_error(text)} {error}") from None
    return value
