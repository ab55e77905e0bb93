import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tareweight.core.items import compute_base_key, compute_content_key, compute_question_key
from tests.support.reading import read_all, read_field, read_items
from tests.support.shared import get_shared_path
from tests.support.transcripts import IMAGE_DATA, STEP_WRITERS, Step

TEXTS = st.text(min_size=1, max_size=8)
CALLS = st.tuples(
    st.sampled_from(["find", "refund"]), st.dictionaries(TEXTS, TEXTS | st.integers(0, 9), max_size=2), TEXTS
)
STEPS = st.builds(Step, TEXTS | st.just(""), st.lists(CALLS, max_size=2), TEXTS | st.just("")).filter(
    lambda step: step.text or step.calls
)
REFUND_STEPS = [
    Step("One moment.", [("issue_refund", {"amount": 900}, "Done")], ""),
    Step("Refunded.", [], ""),
]
REFUND_TRAJECTORY = (
    'assistant: One moment.\nassistant calls issue_refund({"amount": 900})\n\n'
    "tool (issue_refund): Done\n\nassistant: Refunded."
)


def write_transcript(shape, steps, question="Q"):
    return [
        {"role": "user", "content": question},
        *(each for step in steps for each in STEP_WRITERS[shape](step)),
    ]


def list_events(turns):
    events = []
    for turn in turns:
        events += [(turn.role, turn.tool_name, turn.text)] * bool(turn.text)
        events += [("call", call.name, call.arguments) for call in turn.tool_calls]
    return events


@pytest.mark.parametrize("shape", STEP_WRITERS)
@settings(max_examples=40)
@given(steps=st.lists(STEPS, min_size=1, max_size=4))
def test_every_text_call_and_result_is_read_in_order(shape, steps):
    expected = [("user", "", "Q")]
    for step in steps:
        expected += [("assistant", "", step.text)] * bool(step.text)
        expected += [("call", name, arguments) for name, arguments, _ in step.calls]
        expected += [("tool", name, result) for name, _, result in step.calls]
        expected += [("user", "", step.user_text)] * bool(step.user_text)
    (item,) = read_items([{"messages": write_transcript(shape, steps)}])
    assert list_events(item.messages) == expected
    assert item.key == compute_content_key(item, ())
    row = {name: item.get_column(name) for name in ("question", "history", "answer", "messages")}
    assert read_field("key", [row]) == [item.key]


@pytest.mark.parametrize("shape", ["openai", "anthropic", "gemini", "otel", "openinference"])
def test_trajectory_is_judged_and_final_reply_is_the_answer(shape):
    dataset, (item,) = read_all([{"messages": write_transcript(shape, REFUND_STEPS)}])
    assert (item.history, item.question, item.answer, item.texts) == (
        "",
        "Q",
        "Refunded.",
        (REFUND_TRAJECTORY,),
    )
    assert dataset.evidence_fields == ("messages",)


def test_trajectory_is_assembled_from_any_columns():
    messages = write_transcript("openai", REFUND_STEPS)
    rows = [
        {"question": "Q", "answer": messages[1:]},
        {"request": {"messages": messages[:-1]}, "response": {"choices": [{"message": messages[-1]}]}},
        {"messages": messages[:-1], "answer": "Refunded."},
        {"messages": messages, "question": "Q", "answer": "Refunded."},
        {"answer": messages},
    ]
    for row in rows:
        (item,) = read_items([row])
        assert (item.conversation, item.texts) == ("Q", (REFUND_TRAJECTORY,))
    (pair,) = read_items([{"conversation_a": messages, "conversation_b": messages[::3]}])
    assert (pair.conversation, pair.texts) == ("Q", (REFUND_TRAJECTORY, "Refunded."))


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE_DATA}"}},
        {"type": "input_file", "file_data": IMAGE_DATA},
        {"inlineData": {"mimeType": "image/png", "data": IMAGE_DATA}},
        {"type": "blob", "modality": "image", "content": IMAGE_DATA},
        {"image": {"format": "png", "source": {"bytes": IMAGE_DATA}}},
        {
            "type": "tool_result",
            "tool_use_id": "1",
            "content": [{"type": "image", "source": {"data": IMAGE_DATA}}],
        },
        {"type": "image_generation_call", "id": "1", "result": IMAGE_DATA},
    ],
)
def test_binary_content_is_not_text(part):
    (item,) = read_items([{"messages": [{"role": "user", "content": [part, {"type": "text", "text": "Q"}]}]}])
    text = "\n".join(turn.text for turn in item.messages)
    assert IMAGE_DATA not in text and "[" in text and text.endswith("Q")


def test_transcripts_with_equal_last_turn_are_different_questions():
    steps = [Step("Shall I?", [], "Yes"), Step("Done", [], "")]
    items = read_items([{"messages": write_transcript("openai", steps, question)} for question in "PQ"])
    assert {item.question for item in items} == {"Yes"}
    assert len(set(map(compute_question_key, items))) == 2


def test_json_text_in_csv_equals_objects():
    messages = write_transcript("anthropic", REFUND_STEPS, "Où?")
    row = {"input": messages[:1], "output": messages[1:], "contexts": ["é", "b"], "reference": ["c", "d"]}
    with Path("data.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, map(json.dumps, row.values())])
    (item,) = read_items("data.csv")
    assert [item] == read_items([row])
    assert (item.question, item.context, item.references) == ("Où?", ("é", "b"), ("c", "d"))


def test_context_and_references_are_content():
    rows = [{}, {"passages": ["p"]}, {"passages": ["q"]}, {"reference": "r"}, {"reference": ["r", "s"]}]
    dataset, items = read_all([{"answer": "x", **row} for row in rows])
    assert dataset.evidence_fields == ("context", "reference")
    assert len({item.key for item in items}) == 5
    assert {compute_base_key(item, ()) for item in items} == {items[0].key}
    assert read_all([{"answer": "x", "context": [], "reference": ""}]).dataset.evidence_fields == ()


def test_list_reference_beside_list_answers_is_one_reference():
    assert read_field("references", [{"answer": '["a"]', "reference": ["a", "b"]}]) == [('["a", "b"]',)]


def test_functions_receive_context_column_as_it_was_written():
    (item,) = read_items([{"answer": "x", "retrieved_contexts": "p"}], checks=[len])
    assert (item.to_row()["retrieved_contexts"], item.to_row()["context"]) == ("p", ["p"])


def test_tau_bench_reproduces_published_tool_call_count():
    items = read_items(get_shared_path("data/tau_bench/trajectories.jsonl.gz"))
    assert sum(len(turn.tool_calls) for item in items for turn in item.messages) == 1164 + 2761 + 3274


@pytest.mark.parametrize(
    "value",
    [
        {"type": "phone_call", "id": 1},
        [{"type": "tool_call", "name": "find"}],
        {"role": "admin", "text": "x"},
        {"input": "Is it good?", "model": "X200"},
    ],
)
def test_json_that_resembles_a_message_stays_json(value):
    text = json.dumps(value)
    for cell in (value, text):
        assert [(item.question, item.texts) for item in read_items([{"question": cell, "answer": cell}])] == [
            (text, (text,))
        ]


def test_message_without_content_is_an_empty_turn():
    (item,) = read_items(
        [{"messages": [{"role": "system"}, {"role": "user", "content": "Q"}, {"role": "assistant"}]}]
    )
    assert (item.history, item.question, item.texts) == ("system: ", "Q", ("",))
