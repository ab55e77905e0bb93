import json
from collections import Counter

import pytest

from tareweight.core.verdicts import FAIL, PASS, Grade
from tareweight.inputs.formats.archives import zipfile
from tests.support.reading import get_input_error, read_all, read_field, read_items, read_warnings, write_file
from tests.support.shared import get_shared_path


def get_export_path(name):
    return get_shared_path(f"data/exports/{name}")


def write_json(document):
    return write_file(json.dumps(document), "export.json")


def test_promptfoo_grader_errors_are_unscored():
    items = read_items(get_export_path("promptfoo/results.json"))
    assert Counter((item.verdict, item.cause) for item in items) == {
        (PASS, None): 6,
        (None, "grader error"): 4,
    }
    assert items[0].question.startswith("Can I still return order number 0")
    assert (items[0].answer[:16], items[0].latency) == ("Order ORD-000000", 0.027)
    results = json.loads(get_export_path("promptfoo/results.json").read_bytes())["results"]["results"]
    lines = write_file("\n".join(map(json.dumps, results)), "results.jsonl")
    assert read_field("key", lines) == [item.key for item in items]


def make_promptfoo_result(prompt_index, success, *assertions, **overrides):
    components = [{"assertion": {"type": kind}, "pass": passed} for kind, passed in assertions]
    return {
        "testIdx": 0,
        "promptIdx": prompt_index,
        "provider": {"id": "p"},
        "prompt": {"raw": "Say Q"},
        "vars": {"topic": "Q"},
        "response": {"output": "A"},
        "success": success,
        "gradingResult": {"componentResults": components},
        **overrides,
    }


def test_promptfoo_prompts_ratings_and_failed_calls():
    results = [
        make_promptfoo_result(0, False, ("contains", False), ("llm-rubric", True)),
        make_promptfoo_result(1, False, ("llm-rubric", True), ("human", False)),
        make_promptfoo_result(2, False, failureReason=2, error="HTTP 500"),
        make_promptfoo_result(3, True),
    ]
    path = write_json({"results": {"results": results}})
    assert [
        (item.system, item.question, item.verdict, item.human, item.cause) for item in read_items(path)
    ] == [
        ("p prompt 1", "Q", FAIL, None, None),
        ("p prompt 2", "Q", PASS, FAIL, None),
        ("p prompt 3", "Q", None, None, "the test could not be run"),
        ("p prompt 4", "Q", None, None, None),
    ]
    assert read_field("verdict", path, recorded_by="llm-rubric")[0] == PASS
    assert "malformed promptfoo export" in get_input_error(write_json({"results": [results[0], 4]}))


def test_inspect_eval_and_json_logs_are_equivalent():
    dataset, (item,) = read_all(get_export_path("inspect/log_formats.eval"))
    assert [item] == read_items(get_export_path("inspect/log_formats.json"))
    assert (item.answer, item.reference, item.verdict, item.input_tokens) == ("No", " Yes", FAIL, 66)
    assert dataset.recorded_judge == "match"
    assert read_field("verdict", get_export_path("inspect/2025-05-12T20-28-13-04-00_popularity.json")) == [
        PASS,
        PASS,
        FAIL,
    ]


def make_inspect_sample(name, scores, **overrides):
    return {
        "id": name,
        "epoch": 1,
        "input": "Q",
        "output": {"completion": "A"},
        "scores": scores,
        **overrides,
    }


def test_inspect_errors_and_scorers_in_zstandard_log():
    samples = [
        make_inspect_sample(10, {"qa": {"value": "C"}, "match": {"value": 0}}),
        make_inspect_sample(2, {"qa": {"value": float("nan"), "reason": "grader_failed"}}),
        make_inspect_sample(3, {"qa": {"value": "I", "explanation": "Grade not found in model output: hm"}}),
        make_inspect_sample(4, None, error={"message": "Timed out"}),
        make_inspect_sample(2, {"qa": {"value": "I"}}, epoch=2),
    ]
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_ZSTANDARD) as log:
        log.writestr("header.json", json.dumps({"status": "success", "eval": {"task": "t", "model": "m"}}))
        for sample in samples:
            log.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
    assert "2 judges: match, qa" in get_input_error("log.eval")
    assert [(item.id, item.verdict, item.cause) for item in read_items("log.eval", recorded_by="qa")] == [
        ("2", None, "grader error"),
        ("3", None, "grader error"),
        ("4", None, "the sample ended in an error"),
        ("10", PASS, None),
        ("2#2", FAIL, None),
    ]


@pytest.mark.parametrize(
    ("name", "question", "latency", "tokens"),
    [
        ("k8s.json", "list all Helm releases", 2.099429, (2203, 139)),
        ("tempo_export_with_batches.json", "list all helm releases\n", 2.7033155, (2392, 116)),
    ],
)
def test_otel_trace_is_imported(name, question, latency, tokens):
    (item,) = read_items(get_export_path(f"otel_genai/{name}"))
    assert (item.question, item.latency, (item.input_tokens, item.output_tokens)) == (
        question,
        latency,
        tokens,
    )
    assert "Helm releases" in item.answer and item.history.startswith("system: ")


def make_attributes(**pairs):
    return [
        {"key": f"gen_ai.{key.replace('__', '.')}", "value": {"stringValue": text}}
        for key, text in pairs.items()
    ]


def make_otlp_document(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def make_span(name, operation, **overrides):
    def encode_messages(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    content = {
        "input__messages": encode_messages("user", "Q"),
        "output__messages": encode_messages("assistant", "A"),
    }
    times = {"startTimeUnixNano": "1794528000000000000", "endTimeUnixNano": "1794528001500000000"}
    return {
        "traceId": "t",
        "spanId": name,
        "attributes": make_attributes(operation__name=operation, **content),
        **times,
        **overrides,
    }


def test_otlp_agent_span_replaces_model_span_and_keeps_evaluation():
    events = [{"attributes": make_attributes(evaluation__name="tone", evaluation__score__label="fail")}]
    lines = [
        make_otlp_document(make_span("inner", "chat")),
        make_otlp_document(make_span("outer", "invoke_agent", events=events)),
    ]
    (item,) = read_items(write_file("\n".join(map(json.dumps, lines)), "spans.jsonl"))
    assert (item.id, item.question, item.answer, item.latency, item.verdict) == ("outer", "Q", "A", 1.5, FAIL)
    assert "capture of message content" in get_input_error(
        write_json(make_otlp_document(make_span("s", "chat", attributes=[])))
    )


def make_annotation(user, cancelled=False, **choices):
    results = [{"from_name": name, "value": {"choices": [choice]}} for name, choice in choices.items()]
    return {"completed_by": user, "was_cancelled": cancelled, "result": results}


def test_label_studio_as_data_and_as_labels():
    annotations = [
        make_annotation(1, ok="Pass", topic="Tax"),
        make_annotation({"email": "e"}, ok="Fail"),
        make_annotation(3, True),
    ]
    tasks = [
        {
            "id": 50,
            "data": {"id": "q1", "response": "x"},
            "annotations": annotations,
            "predictions": [make_annotation(0, ok="Fail")],
        },
        {"id": 51, "data": {"id": "q2", "response": "y"}, "annotations": []},
    ]
    expected = [("q1", "1", PASS), ("q1", "e", FAIL), ("q2", "", None)]
    assert [(item.id, item.rater, item.human) for item in read_items(write_json(tasks))] == expected
    assert read_field("verdict", "export.json") == [FAIL, FAIL, None]
    data = [{"id": "q1", "answer": "x"}, {"id": "q2", "answer": "y"}]
    assert [(item.id, item.rater, item.human) for item in read_items(data, labels="export.json")] == expected


def test_label_studio_multiple_label_controls_are_ambiguous():
    path = write_json(
        [{"id": 1, "data": {"text": "x"}, "annotations": [make_annotation(1, tone="good", facts="bad")]}]
    )
    assert "'tone' and 'facts' could each be the label" in get_input_error(path)
    assert read_field("human", path, columns={"human": "facts"}) == [FAIL]


def test_label_studio_csv_export_is_imported():
    assert read_field(
        "human", write_file("annotation_id,annotator,id,lead_time,answer,ok\n1,1,1,2.5,x,Yes")
    ) == [PASS]


def test_label_studio_samples_are_imported():
    (chat,) = read_items(get_export_path("label_studio/chat_data.json"))
    assert chat.history.startswith("user: hi\n\nassistant: Hello!") and chat.answer.startswith("I'm sorry")
    assert read_field("human", get_export_path("label_studio/csv_test_history.json")) == [PASS]


def write_inspect_log(*samples):
    return write_json({"status": "success", "eval": {"task": "t", "model": "m"}, "samples": samples})


def test_inspect_fractional_scores_are_readable():
    path = write_inspect_log(make_inspect_sample(1, {"f1": {"value": 0.8}}))
    assert read_field("verdict", path, judge={"scale": "0-1"}) == [Grade(True, 0.8)]
    dataset, (item,) = read_all(path)
    assert (item.answer, item.verdict, bool(item.cause)) == ("A", None, True)
    assert "`scale: 0-1`" in dataset.warnings[0]


def test_inspect_input_usage_and_edited_score():
    history = [{"value": "I", "explanation": "Wrong"}, {"value": "C", "provenance": {"author": "r"}}]
    turns = [("user", "Q"), ("assistant", "Hm"), ("user", "Please continue"), ("assistant", "A")]
    sample = make_inspect_sample(
        1,
        {"qa": {"value": "C", "history": history}},
        messages=[{"role": role, "content": text} for role, text in turns],
        model_usage={"m": {"input_tokens": 90, "output_tokens": 30}, "grader": {"input_tokens": 5}},
        target=["A", "B"],
    )
    (item,) = read_items(write_inspect_log(sample))
    assert (item.question, item.input_tokens, item.output_tokens, item.references) == (
        "Q",
        90,
        30,
        ("A", "B"),
    )
    assert (item.verdict, item.reason, item.human, item.rater) == (FAIL, "Wrong", PASS, "r")


def test_inspect_scorers_are_criteria():
    path = write_inspect_log(make_inspect_sample(1, {"tone": {"value": "C"}, "facts": {"value": "I"}}))
    (item,) = read_items(path, criteria=["tone", "facts"])
    assert {name: labels.verdict for name, labels in item.criteria.items()} == {"tone": PASS, "facts": FAIL}


def make_log_document(span_id, **attributes):
    record = {
        "traceId": "t",
        "spanId": span_id,
        "attributes": make_attributes(evaluation__name="j", **attributes),
    }
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def write_json_lines(*documents, name="spans.jsonl"):
    return write_file("\n".join(map(json.dumps, documents)), name)


def test_otel_evaluations_in_logs_and_child_spans_are_read():
    spans = make_otlp_document(make_span("s", "chat"))
    log = make_log_document("s", evaluation__score__label="fail")
    assert read_field("verdict", write_json_lines(log, spans)) == [FAIL]
    log_path = write_json_lines(log, name="logs.jsonl")
    assert read_field("verdict", write_json(spans), verdicts=log_path) == [FAIL]
    assert "--verdicts" in get_input_error(["export.json", log_path])
    attributes = make_attributes(evaluation__name="j", evaluation__score__label="pass")
    child = make_span("c", "", parentSpanId="s", attributes=[], events=[{"attributes": attributes}])
    assert read_field("verdict", write_json_lines(spans, make_otlp_document(child))) == [PASS]
    assert "matched no response" in read_warnings(write_json_lines(spans, make_log_document("other")))[0]


def test_otel_scores_and_labels_follow_config():
    log = make_log_document("s", evaluation__score__label="relevant", evaluation__score__value="0.9")
    path = write_json_lines(make_otlp_document(make_span("s", "chat")), log)
    assert read_field("verdict", path, judge={"scale": "0-1"}) == [Grade(True, 0.9)]
    assert read_field("verdict", path, label_map={"relevant": "pass"}) == [PASS]
    assert read_field("verdict", path) == [None]


def test_openinference_spans_are_imported():
    call = "llm.input_messages.1.message.tool_calls.0.tool_call"
    llm_attributes = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.type": "text",
        "llm.input_messages.0.message.contents.0.message_content.text": "Q",
        "llm.input_messages.1.message.role": "assistant",
        f"{call}.function.name": "search",
        f"{call}.function.arguments": '{"q": 1}',
        "llm.input_messages.2.message.role": "tool",
        "llm.input_messages.2.message.content": "Found",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": "A",
        "llm.token_count.prompt": "12",
    }
    spans = [
        make_span(
            name, "", attributes=[{"key": key, "value": {"stringValue": text}} for key, text in pairs.items()]
        )
        for name, pairs in {
            "llm": llm_attributes,
            "retriever": {"retrieval.documents.0.document.content": "P"},
        }.items()
    ]
    (item,) = read_items(write_json(make_otlp_document(*spans)))
    assert (item.question, item.answer, item.context, item.input_tokens) == ("Q", "A", ("P",), 12)
    assert item.texts == ('assistant calls search({"q": 1})\n\ntool: Found\n\nassistant: A',)


def test_label_studio_prediction_is_read_from_annotation():
    annotation = make_annotation(1, ok="Pass") | {"prediction": make_annotation(0, ok="Fail")}
    path = write_json([{"id": 1, "data": {"text": "x"}, "annotations": [annotation], "predictions": [286]}])
    assert [(item.human, item.verdict) for item in read_items(path)] == [(PASS, FAIL)]


def test_label_studio_controls_are_criteria():
    path = write_json(
        [{"id": 1, "data": {"text": "x"}, "annotations": [make_annotation(1, tone="good", facts="bad")]}]
    )
    (item,) = read_items(path, criteria=["tone", "facts"])
    assert {name: labels.human for name, labels in item.criteria.items()} == {"tone": PASS, "facts": FAIL}


def test_promptfoo_stripped_output_is_not_an_answer():
    result = make_promptfoo_result(0, True, ("contains", True), response={"output": "[output stripped]"})
    dataset, (item,) = read_all(write_json({"results": [result]}))
    assert (item.texts, item.verdict) == ((), PASS)
    assert "stripped 1 output" in dataset.warnings[0]
