"""Heuristics that infer config settings from the first rows of a data source."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tareweight.config.models import Config
from tareweight.core.items import Pair
from tareweight.inputs.aliases import FIELDS, normalize_header, resolve_field_name
from tareweight.inputs.batches import AmbiguousInputError, RecordBatch, RecordBatchReader
from tareweight.inputs.columns.diagnostics import WIDE_HEADER_PATTERN
from tareweight.inputs.columns.matching import ColumnMatcher, ColumnPath, is_free_text
from tareweight.inputs.conversations import extract_answer_text
from tareweight.inputs.formats.sources import open_tables
from tareweight.inputs.parsers.chat import is_chat, parse_completion, unwrap_request
from tareweight.inputs.parsers.label_words import is_label
from tareweight.inputs.values import parse_json_cell, to_text_column
from tareweight.workflows.init.labels import Scales, summarize_labels

Columns = Mapping[str, Sequence[Any]]  # cells by header or dotted path

_SAMPLE_ROWS = 200
_MAX_COLUMN_PATHS = 200
_MAX_SLICE_COUNT = 12
# Substrings of an unrecognized header that suggest each field.
_HEADER_KEYWORDS = {
    "reference": ("expect", "reference", "gold", "truth", "ideal"),
    "context": ("context", "passage", "retriev", "chunks", "documents", "sources"),
    "question": ("question", "prompt", "query", "input", "user", "customer", "ask", "request"),
    "answer": ("answer", "reply", "response", "output", "completion", "bot", "assistant"),
    "human": ("human", "manual", "review", "grade", "annot", "correct"),
    "verdict": ("judge", "llm", "auto", "gpt", "claude", "verdict"),
}


@dataclass
class InferredSettings:
    is_pairwise: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    selections: dict[str, str] = field(default_factory=dict)  # values of `sheet` and `recorded_by`
    checks: list[str] = field(default_factory=list)
    has_references: bool = False
    has_context: bool = False
    tool_names: list[str] = field(default_factory=list)  # most frequent first
    slice_columns: list[str] = field(default_factory=list)
    scales: dict[str, Scales] = field(default_factory=dict)  # of the labels, by criterion

    @property
    def suggested_criteria(self) -> list[str]:
        """The built-in criteria for which the data has the evidence."""
        conditions = {
            "faithfulness": self.has_context,
            "correctness": self.has_references,
            "completeness": self.has_context or self.has_references,
            "task_success": bool(self.tool_names),
        }
        return [name for name, is_met in conditions.items() if is_met]


def infer_settings(data: Any) -> InferredSettings:
    selections: dict[str, str] = {}
    table = _open_first_table(data, selections)
    batch = next(table.peek_batches())
    batch = batch.select_rows(range(min(_SAMPLE_ROWS, len(batch.row_numbers))))
    columns = _flatten_columns(batch)

    matcher = ColumnMatcher(table, list(batch.columns))
    candidates = {name: matcher.get_best_candidates(name) for name in matcher.candidates}
    recognized = {name: headers[0] for name, headers in candidates.items()}
    inferred = {name: headers[0] for name, headers in candidates.items() if len(headers) > 1}
    if "question" in recognized and type(unwrap_request(columns[recognized["question"]][0])) is dict:
        del recognized["question"]  # the text is in a nested field
    unmapped = {
        header: to_text_column(cells) for header, cells in columns.items() if not resolve_field_name(header)
    }
    if "context" not in recognized and (header := _find_context_header(unmapped)):
        inferred["context"] = header
        unmapped = {
            name: cells for name, cells in unmapped.items() if not f"{name}.".startswith(f"{header}.")
        }
    inferred |= _infer_label_columns(unmapped, recognized)
    inferred |= _infer_text_columns(unmapped, recognized, columns)

    cells = {name: columns[header] for name, header in (recognized | inferred).items()}
    is_pairwise = "answer_b" in cells or (matcher.infer_kind() is Pair and "answer" not in inferred)
    if is_pairwise and "verdict" in inferred:
        inferred["winner"] = inferred.pop("verdict")
    paths = {
        name: path
        for name, header in (recognized | inferred).items()
        if (path := matcher.find_column(header))
    }
    labels = summarize_labels(table, paths)
    if len(labels.judges) > 1:
        selections["recorded_by"] = labels.judges[0]
    return InferredSettings(
        is_pairwise=is_pairwise,
        selections=selections,
        columns={name: inferred[name] for name in FIELDS if name in inferred},
        checks=_infer_checks(_extract_answers(cells)),
        has_references=any(to_text_column(cells.get("reference", []))),
        has_context=any(cells.get("context", [])),
        tool_names=_find_tool_names([*cells.get("messages", []), *cells.get("answer", [])]),
        slice_columns=[
            header
            for header in batch.columns
            if header in unmapped
            and header not in inferred.values()
            and _is_category_column(header, unmapped[header])
        ],
        scales=labels.scales,
    )


def _open_first_table(data: Any, selections: dict[str, str]) -> RecordBatchReader:
    """Open `data`. Of several sheets, select the first and record it in `selections`."""
    table = open_tables(data, Config.model_validate(selections), [])[0]
    try:
        is_empty = table.is_empty
    except AmbiguousInputError as error:
        selections[error.setting] = error.choices[0]
        return _open_first_table(data, selections)
    if is_empty:
        raise table.context.make_error("there are no rows")
    return table


def _flatten_columns(batch: RecordBatch) -> Columns:
    """Return the batch's columns and their nested values, by dotted path."""
    columns = dict(batch.columns)
    queue = [ColumnPath(header) for header in batch.columns]
    for column in islice(queue, _MAX_COLUMN_PATHS):
        cells = columns[str(column)] = column.get_cells(batch)
        first_value = next((cell for cell in cells if cell), None)
        keys = []
        if type(first_value) is dict:
            keys = [key for key in first_value if "." not in key]
        elif type(first_value) is list and not is_chat(first_value):
            keys = ["0"]
        queue += [ColumnPath(column.header, (*column.path, key)) for key in keys]
    return columns


def _is_id_header(header: str) -> bool:
    return normalize_header(header).endswith("id")


def _has_keyword(header: str, field_name: str) -> bool:
    return any(keyword in header.casefold() for keyword in _HEADER_KEYWORDS[field_name])


def _find_context_header(unmapped: Columns) -> str | None:
    headers = (header for header in unmapped if _has_keyword(header, "context") and not _is_id_header(header))
    return next((header for header in headers if is_free_text(unmapped[header])), None)


def _find_tool_names(cells: Sequence[Any]) -> list[str]:
    turns = (turn for cell in cells for turn in parse_completion(cell) or ())
    counts = Counter(call.name for turn in turns for call in turn.tool_calls)
    return [name for name, _ in counts.most_common()]


def _is_category_column(header: str, cells: Sequence[str]) -> bool:
    values = set(cells)
    has_few_values = 2 <= len(values) <= min(_MAX_SLICE_COUNT, len(cells) // 4)
    are_names = max(map(len, values)) <= 40 and not all(map(is_label, values - {""}))
    return has_few_values and are_names and not _is_id_header(header)


def _infer_label_columns(unmapped: Columns, recognized: dict[str, str]) -> dict[str, str]:
    """Map a column of labels only if its header indicates a human rater or a judge."""
    inferred: dict[str, str] = {}
    wide_headers = set(filter(WIDE_HEADER_PATTERN.fullmatch, unmapped))
    for header, cells in unmapped.items():
        if header in wide_headers and len(wide_headers) > 1:
            continue
        if any(cells) and all(is_label(cell) for cell in cells if cell) and not _is_id_header(header):
            name = next((name for name in ("verdict", "human") if _has_keyword(header, name)), None)
            is_mapped = name in recognized or (name == "verdict" and "winner" in recognized)
            if name and not is_mapped:
                inferred.setdefault(name, header)
    return inferred


def _infer_text_columns(unmapped: Columns, recognized: dict[str, str], columns: Columns) -> dict[str, str]:
    if not recognized.keys().isdisjoint(("messages", "answer_a")):
        return {}
    if "answer" not in recognized:
        for header in unmapped:
            if is_chat(parse_json_cell(columns[header][0])):
                return {"messages": header}
    text_headers = [
        header for header, cells in unmapped.items() if any(cells) and _is_text_column(header, columns)
    ]
    free_text_headers = [header for header in text_headers if is_free_text(unmapped[header])]
    inferred: dict[str, str] = {}
    for name in ("reference", "question", "answer"):
        # An answer may be one word, but a column of single words, such as prompt_type, is not a question.
        candidates = (
            free_text_headers if name == "question" else dict.fromkeys(free_text_headers + text_headers)
        )
        matches = [
            header for header in candidates if header not in inferred.values() and _has_keyword(header, name)
        ]
        if name in recognized or not matches:
            continue
        if name == "answer" and len(matches) == 2 and "winner" in recognized:
            inferred["answer_a"], inferred["answer_b"] = matches
        else:
            inferred[name] = matches[0]
    # Without keywords, the last free-text column is the answer and the first is the question.
    remaining = [header for header in free_text_headers if header not in inferred.values()]
    if remaining and {*recognized, *inferred}.isdisjoint(("answer", "answer_a", "winner", "model_a")):
        inferred["answer"] = remaining.pop()
    if remaining and inferred.keys() & {"answer", "answer_a"} and "question" not in {*recognized, *inferred}:
        inferred["question"] = remaining[0]
    return inferred


def _is_text_column(header: str, columns: Columns) -> bool:
    has_nested_columns = any(other_header.startswith(f"{header}.") for other_header in columns)
    if has_nested_columns or _is_id_header(header):
        return False
    return any(type(cell) is str and not is_label(cell) for cell in columns[header])


def _extract_answers(cells_by_field: Columns) -> list[str]:
    if "answer" in cells_by_field:
        return list(map(extract_answer_text, cells_by_field["answer"]))
    chats = filter(is_chat, map(parse_json_cell, cells_by_field.get("messages", [])))
    return list(map(extract_answer_text, chats))


def _infer_checks(answers: list[str]) -> list[str]:
    """Return the format checks that suit the majority of the non-empty `answers`."""
    answers = [answer for answer in answers if answer.strip()]
    predicates = {"json": _is_json, "sql": _is_sql_query}
    return [name for name, predicate in predicates.items() if 2 * sum(map(predicate, answers)) > len(answers)]


def _is_json(answer: str) -> bool:
    return type(parse_json_cell(answer)) is not str


def _is_sql_query(answer: str) -> bool:
    return (
        answer.lstrip().startswith(("SELECT ", "SELECT\n", "select ", "WITH ")) and "from" in answer.lower()
    )
