"""The identifiers and choices of a review task."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.workflows.review.queue_kinds import QUEUE_KINDS
from tareweight.workflows.review.tasks import Ticket
from tests.support.reviewing import (
    ReviewClient,
    load_labeled_items,
    make_answer_rows,
    make_pair_rows,
    serve_review,
)


@given(st.sampled_from(QUEUE_KINDS), st.booleans(), st.integers(-(2**63), 2**63 - 1))
def test_ticket_round_trips_through_its_text(queue_kind, has_pairs, key):
    ticket = Ticket(queue_kind, has_pairs and queue_kind != "weekly", key)
    assert Ticket.from_text(f" {ticket} ".upper()) == ticket


def test_draw_tickets_and_presentation_order_are_stable_across_releases():
    """The expected values are those of the release that wrote store format 1."""
    rows = tw.review_queue(make_pair_rows(40), mode="calibration", size=5)
    assert [(row["ticket"], row["answer_1"]) for row in rows] == [
        ("calibration-pairs-89a2b810bd575f2d", "better 5"),
        ("calibration-pairs-c5b8d7f71f09c411", "better 38"),
        ("calibration-pairs-caf5e185ae95e7b7", "better 26"),
        ("calibration-pairs-ddfbe7d88dab0d0f", "better 8"),
        ("calibration-pairs-7f5b14ad796930e5", "worse 34"),
    ]


def test_label_records_the_rubric_that_it_was_given_under():
    [row] = tw.review_queue(make_answer_rows(1, policy="30 days"), rubric="Must say {policy}.")
    tw.review_labels([row | {"grade": "pass"}], rubric="Must say {policy}.")
    [(label, _)] = load_labeled_items()
    assert label.rubric == "Must say {policy}."


def test_undo_and_regrade_keep_the_label_history():
    with serve_review(make_answer_rows(1)) as port:
        client = ReviewClient(port).apply_action("open")
        client.apply_action("grade", choice="pass").apply_action("undo").apply_action("grade", choice="fail")
    [(label, _)] = load_labeled_items()
    with open_context() as context:
        history = context.store.labels.load_history(label.key)
    assert [revision.is_withdrawal for revision in history] == [False, True, False]
    assert (history[0].label.value.passed, label.value.passed) == (True, False)


@pytest.mark.parametrize(
    ("rows", "scale", "expected"),
    [
        (make_answer_rows(1), "pass-fail", "pass or fail"),
        (make_answer_rows(1), "1-10", "1 to 10"),
        (make_pair_rows(1), "1-10", "1, 2 or tie"),
    ],
)
def test_choices_column_describes_the_scale(rows, scale, expected):
    assert [row["choices"] for row in tw.review_queue(rows, scale=scale)] == [expected]
