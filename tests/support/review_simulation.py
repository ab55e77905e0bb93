"""A simulated week of review with a known pass rate, through the real store and queues."""

from datetime import timedelta
from random import Random
from statistics import fmean
from typing import NamedTuple

from tareweight.api.context import open_context
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade
from tareweight.workflows.review.ingestion import ingest_source
from tareweight.workflows.review.reviewer_session import ReviewerSession
from tareweight.workflows.review.tasks import Ticket
from tareweight.workflows.review.workflow import start_review
from tests.support.reviewing import MONDAY, freeze_day


class SimulatedDay(NamedTuple):
    row_count: int
    pass_rate: float
    reviewed_count: int  # the entries of the daily queue that are graded or skipped


class TrialErrors(NamedTuple):
    """The errors of the estimates from the labels."""

    unweighted_rate: float
    weighted_rate: float
    weighted_count: float  # relative to the true row count


WEEK = [
    SimulatedDay(150, 0.95, 15),
    SimulatedDay(100, 0.95, 4),
    SimulatedDay(150, 0.9, 0),
    SimulatedDay(60, 0.8, 15),
    SimulatedDay(250, 0.45, 15),
]


def _make_day_rows(rng, day_offset, day):
    rows = []
    for index in range(day.row_count):
        is_good = rng.random() < day.pass_rate
        passes = is_good if rng.random() < 0.85 else not is_good
        verdict = "pass" if passes else "fail"
        rows.append(
            {
                "id": f"{day_offset}-{index}",
                "question": f"{day_offset}-{index}?",
                "answer": "good" if is_good else "bad",
                "verdict": verdict if rng.random() < 0.4 else None,
                "timestamp": f"{MONDAY + timedelta(day_offset)}T12:00:00Z",
            }
        )
    # A tenth of the rows repeat one item.
    duplicate = rows[0] | {"question": "Hello?", "answer": "good"}
    return rows + [duplicate | {"id": f"{day_offset}-stock-{index}"} for index in range(day.row_count // 10)]


def _review_entries(review, rng, entry_count):
    """Grade the first `entry_count` open entries in page order, skipping a tenth of them."""
    kind = review.queue_kind
    with review.open_queue(kind, has_pairs=False) as queue:
        keys = [entry.key for entry in queue.list_open_entries()][:entry_count]
        skipped_keys = [key for key in keys[1:] if rng.random() < 0.1]
        for key in skipped_keys:
            ReviewerSession(queue, "simulated", "client").skip_item(Ticket(kind, False, key), note="")
        items = review.store.items.find(set(keys).difference(skipped_keys)).values()
        queue.record_labels(
            [Label(key=item.key, value=Grade(item.answer == "good"), source=kind) for item in items]
        )


def simulate_review_week(seed, mode):
    rng, rows = Random(seed), []
    with open_context(
        config=False, name=f"trial-{seed}", store=f"{mode}-{seed // 20}.db", seed=seed
    ) as context:
        for day_offset, day in enumerate(WEEK):
            day_rows = _make_day_rows(rng, day_offset, day)
            rows += day_rows
            with freeze_day(day_offset):
                if mode == "daily":
                    _review_entries(start_review(context, day_rows), rng, day.reviewed_count)
                elif day_offset % 2 == 0:
                    _review_entries(start_review(context, day_rows, mode), rng, 16)
                else:
                    ingest_source(context.store, context.config, day_rows)
        labels = context.store.labels.load(None)
        items = context.store.items.find({label.key for label in labels})
    labels_by_question = {items[label.key].question: label for label in labels}
    # The report counts rows, whereas a calibration counts distinct items.
    if mode != "daily":
        rows = list({row["question"]: row for row in rows}.values())
    row_labels = [
        labels_by_question[row["question"]] for row in rows if row["question"] in labels_by_question
    ]
    weights = [1 / label.inclusion_probability for label in row_labels]
    true_rate = fmean(row["answer"] == "good" for row in rows)
    return TrialErrors(
        unweighted_rate=fmean(label.value.passed for label in labels) - true_rate,
        weighted_rate=fmean([label.value.passed for label in row_labels], weights) - true_rate,
        weighted_count=sum(weights) / len(rows) - 1,
    )
