"""A queue's open entries as rows of a spreadsheet."""

from collections.abc import Iterator
from contextlib import contextmanager

from tareweight.core.transcripts import format_turn
from tareweight.render.messages.review import describe_choices
from tareweight.workflows.review.tasks import ReviewTask, Ticket, build_task
from tareweight.workflows.review.workflow import ReviewContext

MIN_CALIBRATION_ROWS = 20


@contextmanager
def export_queue_rows(review: ReviewContext) -> Iterator[list[dict[str, str]]]:
    """Yield a row for each open entry. The entries are never drawn again, unless the block raises."""
    with review.open_queue(review.queue_kind, review.should_review_pairs()) as queue:
        queue.extend_entries(review.size)
        entries = queue.list_open_entries()
        if queue.kind == "calibration":
            entries = entries[
                : review.size or max(queue.get_label_quota().missing_count, MIN_CALIBRATION_ROWS)
            ]
        # Keys are hashes, so the first rows of an unfinished spreadsheet are a random sample of it.
        entries.sort(key=lambda entry: entry.key)
        items = review.store.items.find([entry.key for entry in entries])
        rows = []
        for entry in entries:
            ticket = Ticket(queue.kind, queue.has_pairs, entry.key)
            rows.append(build_row(build_task(review.config, ticket, items[entry.key])))
            entry.is_exported = True
        queue.repository.save_entries(entries)
        queue.update_probabilities()
        yield _drop_empty_columns(rows)


def get_criterion_column(column: str, criterion: str) -> str:
    return f"{column}_{criterion}" if criterion else column


def build_row(task: ReviewTask) -> dict[str, str]:
    content = task.content
    answers = [answer or "(empty)" for answer in content.answers]
    turns = (format_turn(turn) if turn.role else turn.text for turn in content.earlier_turns)
    return {
        "ticket": str(task.ticket),
        "history": "\n\n".join(turns),
        "question": content.question,
        "context": _join_texts(content.context),
        "answer": "" if task.is_pair else answers[0],
        "answer_1": answers[0] if task.is_pair else "",
        "answer_2": answers[1] if task.is_pair else "",
        **{get_criterion_column("grade", prompt.name): "" for prompt in task.criteria},
        "note": "",
        **{
            get_criterion_column("choices", prompt.name): describe_choices(prompt.criterion.scale)
            for prompt in task.criteria
        },
        **{get_criterion_column("rubric", prompt.name): prompt.rubric or "" for prompt in task.criteria},
        "reference": _join_texts(content.references),
        "other_columns": "\n\n".join(f"{name}: {text}" for name, text in content.columns.items()),
        "rater": "",
    }


def _join_texts(texts: tuple[str, ...]) -> str:
    if len(texts) == 1:
        return texts[0]
    return "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))


def _drop_empty_columns(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Keep the columns that the rater fills in."""
    used_columns = {name for row in rows for name, cell in row.items() if cell} | {"note", "rater"}
    return [
        {name: cell for name, cell in row.items() if name in used_columns or name.startswith("grade")}
        for row in rows
    ]
