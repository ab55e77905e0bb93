"""Model responses in OpenTelemetry spans, with the attributes of `gen_ai` or OpenInference."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from tareweight.core.formatting import format_count
from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.conversations import get_final_reply
from tareweight.inputs.importers.common import drop_empty_columns, expand_by_judge
from tareweight.inputs.importers.otel_evaluations import (
    EVALUATION_NAME,
    assign_evaluations,
    convert_evaluation,
)
from tareweight.inputs.importers.otel_spans import LogRecord, Span, SpanKey, iter_log_records, iter_spans
from tareweight.inputs.parsers.chat import is_chat, parse_turns
from tareweight.inputs.values import get_nested, parse_json_cell, to_text, unflatten_keys

_LEGACY_NAMES = {"input": "prompt", "output": "completion"}
_ROLES = {"input": "user", "output": "assistant"}


class _SkipReason(Enum):
    """Why a model call yields no record. The value completes the warning."""

    TOOL_CALL = "called a tool"
    ERROR = "failed"
    NO_RESPONSE = "recorded no response"


class _Response(NamedTuple):
    span: Span
    is_agent: bool
    response_id: str
    reply: str
    record: Record


def convert_documents(documents: Iterable[Record], context: SourceContext) -> list[Record]:
    """Return a record for each final response. Intermediate steps are part of its transcript."""
    spans: list[Span] = []
    logs: list[LogRecord] = []
    for document in documents:
        spans += iter_spans(document)
        logs += iter_log_records(document)
    events = [LogRecord(span.key, event) for span in spans for event in (*span.events, span.attributes)]
    evaluations = [event for event in (*events, *logs) if EVALUATION_NAME in event.attributes]
    if evaluations and not spans:
        return _convert_standalone_evaluations(evaluations, context)
    responses = _find_responses(spans, logs, context)
    if not responses:
        raise context.make_error(
            "no span contains a model response (gen_ai.output.messages, gen_ai.completion or "
            "llm.output_messages). Enable the capture of message content in your instrumentation"
        )
    parents = {span.key: SpanKey(span.key.trace_id, span.parent_id) for span in spans}
    response_ids = {response.span.key: response.response_id for response in responses}
    verdicts = assign_evaluations(evaluations, response_ids, parents, context)
    _add_retrieved_context(responses, spans)
    return drop_empty_columns(
        expand_by_judge([(response.record, verdicts[response.span.key]) for response in responses], context)
    )


def _convert_standalone_evaluations(evaluations: Sequence[LogRecord], context: SourceContext) -> list[Record]:
    """Convert a file of log records alone, which joins the spans' file by span id."""
    verdicts: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for span_key, attributes in evaluations:
        span_id = span_key.span_id or to_text(attributes.get("gen_ai.response.id"))
        verdicts[span_id][to_text(attributes[EVALUATION_NAME])] = convert_evaluation(attributes, context)
    return expand_by_judge([({"id": span_id}, by_name) for span_id, by_name in verdicts.items()], context)


def _find_responses(
    spans: Sequence[Span], logs: Sequence[LogRecord], context: SourceContext
) -> list[_Response]:
    logged_events = defaultdict(list)
    for log in logs:
        logged_events[log.span_key].append(log.attributes)
    responses: dict[tuple[SpanKey, bool], _Response] = {}
    skipped_counts: Counter[_SkipReason] = Counter()
    for span in spans:
        events = [event for event in (*logged_events[span.key], *span.events) if EVALUATION_NAME not in event]
        attributes = {key: value for source in (*events, span.attributes) for key, value in source.items()}
        response = _convert_span(span, attributes)
        if isinstance(response, _SkipReason):
            skipped_counts[response] += 1
        elif response:
            responses[span.key, response.is_agent] = response
    for reason, count in skipped_counts.items():
        context.add_warning(f"skipped {format_count(count, 'model call')} that {reason.value}")
    traces = {key.trace_id for key, _ in responses}
    # Without a model call, an OpenInference trace still has its root's input and output.
    roots = [_convert_root(span) for span in spans if not span.parent_id and span.key.trace_id not in traces]
    all_responses = [*_deduplicate_responses(list(responses.values())), *filter(None, roots)]
    return sorted(all_responses, key=lambda response: response.span.start_time)


def _deduplicate_responses(responses: Sequence[_Response]) -> list[_Response]:
    """Drop a model call whose reply is repeated by an agent span, which covers the whole turn."""
    agents = {(each.span.key.trace_id, each.reply): each for each in responses if each.is_agent}
    kept_responses = []
    for response in responses:
        agent = None if response.is_agent else agents.get((response.span.key.trace_id, response.reply))
        if agent is None:
            kept_responses.append(response)
        elif _count_messages(response.record) > _count_messages(agent.record):  # it has the tool calls
            agent.record.update(messages=response.record["messages"], answer=response.record["answer"])
    return kept_responses


def _count_messages(record: Record) -> int:
    return len(record["messages"]) + len(record["answer"])


def _convert_span(span: Span, attributes: Record) -> _Response | _SkipReason | None:
    """Return the span's response, the reason why a model call has none, or None for any other span."""
    inputs, outputs = (_get_messages(attributes, direction) for direction in ("input", "output"))
    if not outputs:
        if not inputs:
            return None
        return _SkipReason.ERROR if "error.type" in attributes else _SkipReason.NO_RESPONSE
    is_agent = attributes.get("gen_ai.operation.name") == "invoke_agent"
    if not is_agent:
        outputs = outputs[:1]  # the others are alternative choices
    turns = parse_turns(outputs)
    if turns[-1].tool_calls:
        return _SkipReason.TOOL_CALL
    if instructions := parse_json_cell(attributes.get("gen_ai.system_instructions")):
        inputs = [{"role": "system", "content": instructions}, *inputs]
    model_keys = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
    record = _describe_span(span) | {
        "messages": inputs,
        "answer": outputs,
        "model": next(filter(None, map(attributes.get, model_keys)), None),
        "input_tokens": _get_token_count(attributes, "input"),
        "output_tokens": _get_token_count(attributes, "output"),
    }
    response_id = to_text(attributes.get("gen_ai.response.id"))
    return _Response(span, is_agent, response_id, get_final_reply(turns), record)


def _convert_root(span: Span) -> _Response | None:
    if "output.value" not in span.attributes:
        return None
    texts = {"question": span.attributes.get("input.value"), "answer": span.attributes["output.value"]}
    return _Response(span, True, "", "", _describe_span(span) | texts)


def _describe_span(span: Span) -> Record:
    return {
        "id": span.key.span_id,
        "latency": span.duration if span.start_time and span.duration >= 0 else None,
        "timestamp": span.start_time or None,
        "trace_id": span.key.trace_id,
    }


def _get_token_count(attributes: Record, direction: str) -> Any:
    name = _LEGACY_NAMES[direction]
    keys = (f"gen_ai.usage.{direction}_tokens", f"gen_ai.usage.{name}_tokens", f"llm.token_count.{name}")
    return next((attributes[key] for key in keys if key in attributes), None)


def _get_indexed_values(attributes: Record, prefix: str) -> list[Any]:
    """Return the list in the attribute `prefix`, or in attributes such as `prefix.0.role`."""
    entries = {
        f"list{key.removeprefix(prefix)}": value
        for key, value in attributes.items()
        if key.startswith(prefix) and key[len(prefix) + 1 :][:1].isdecimal()
    }
    values = unflatten_keys(entries).get("list") or parse_json_cell(attributes.get(prefix))
    return values if type(values) is list else []


def _get_messages(attributes: Record, direction: str) -> list[Record]:
    legacy_key, role = f"gen_ai.{_LEGACY_NAMES[direction]}", _ROLES[direction]
    value = parse_json_cell(attributes.get(f"gen_ai.{direction}.messages") or attributes.get(legacy_key))
    if value:
        return value if is_chat(value) else [{"role": role, "content": to_text(value)}]
    messages = _get_indexed_values(attributes, legacy_key) or [
        unflatten_keys(entry)["message"]
        for entry in _get_indexed_values(attributes, f"llm.{direction}_messages")
    ]
    return [{"role": role, "content": "", **message} for message in messages]


def _add_retrieved_context(responses: Sequence[_Response], spans: Sequence[Span]) -> None:
    """Give each response the documents that its trace's retriever spans had returned by its end."""
    retrievals = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start_time):
        for document in _get_indexed_values(span.attributes, "retrieval.documents"):
            text = get_nested(unflatten_keys(document), "document", "content")
            retrievals[span.key.trace_id].append((span.start_time, text))
    for response in responses:
        end_time = response.span.start_time + response.span.duration
        passages = [text for time, text in retrievals[response.span.key.trace_id] if time <= end_time]
        response.record["context"] = passages or None
