"""Stored labels and rows follow their items when content keys come to cover more fields."""

import pytest

import tareweight as tw
from tests.support.exporting import export_rows
from tests.support.weekly_history import label_run

ROWS = [{"id": n, "question": f"Return order {n}?", "answer": f"Within 30 days, {n}."} for n in range(6)]


def store_labeled_rows(rows, **settings):
    label_run(tw.run(rows, checks=["json"], **settings).run, lambda _: 1.0, **settings)


def count_labeled_rows(**settings):
    rows = export_rows(**settings)
    return sum(row["human"] is not None for row in rows), len(rows)


@pytest.mark.parametrize("evidence", [{"context": ["One.", "Two."]}, {"reference": "30 days"}])
def test_labels_follow_rows_that_gain_evidence(store, evidence):
    store_labeled_rows(ROWS, store=store)
    tw.run([row | evidence for row in ROWS], checks=["json"], store=store)
    assert count_labeled_rows(store=store) == (6, 6)
    assert [(week.items, week.labels) for week in tw.report(store=store).weeks] == [(6, 6)]


def test_label_is_not_attributed_to_either_of_two_contexts(store):
    store_labeled_rows(ROWS[:1], store=store)
    tw.run([ROWS[0] | {"context": "One."}, ROWS[0] | {"id": 9, "context": "Two."}], store=store)
    assert [row["human"] for row in export_rows(store=store) if row["context"]] == [None, None]
    assert tw.report(store=store).items == 2


def test_label_does_not_follow_to_another_reference():
    store_labeled_rows([row | {"reference": "30 days"} for row in ROWS])
    tw.run([row | {"reference": "7 days", "context": "New policy."} for row in ROWS])
    assert not any(row["human"] for row in export_rows() if row["reference"] == "7 days")


def test_labels_follow_a_flattened_transcript():
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Refund it."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
        {"role": "assistant", "content": "Refunded."},
    ]
    store_labeled_rows(
        [{"id": "t", "history": "tool: done", "question": "Refund it.", "answer": "Refunded."}]
    )
    tw.run([{"id": "t", "messages": messages}])
    assert count_labeled_rows() == (1, 1)
