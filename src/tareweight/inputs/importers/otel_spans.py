"""Spans and log records in the JSON formats of OTLP, Tempo, Jaeger and OpenTelemetry's console exporter."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from tareweight.inputs.batches import Record
from tareweight.inputs.values import get_nested, to_text


class SpanKey(NamedTuple):
    trace_id: str
    span_id: str


class Span(NamedTuple):
    key: SpanKey
    parent_id: str
    start_time: float  # Unix time
    duration: float  # seconds
    attributes: Record
    events: list[Record]  # the attributes of each event


class LogRecord(NamedTuple):
    span_key: SpanKey
    attributes: Record


def matches_document(document: Record) -> bool:
    has_logs = get_nested(document, "resourceLogs", "0", "scopeLogs")
    return bool(
        _get_resources(document) or _get_jaeger_traces(document) or has_logs or _is_flat_span(document)
    )


def _is_flat_span(document: Record) -> bool:
    context = document.get("context")
    return type(context) is dict and "span_id" in context and type(document.get("attributes")) is dict


def _get_resources(document: Record) -> list[Record]:
    for key in ("resourceSpans", "batches"):
        resources = document.get(key) or get_nested(document, "trace", key)
        if type(resources) is list and any(map(_get_scopes, resources)):
            return resources
    return []


def _get_scopes(resource: Any) -> Any:
    return get_nested(resource, "scopeSpans") or get_nested(resource, "instrumentationLibrarySpans")


def _get_jaeger_traces(document: Record) -> list[Record]:
    traces = document["data"] if type(document.get("data")) is list else [document]
    return traces if get_nested(traces, "0", "spans", "0", "spanID") else []


def iter_spans(document: Record) -> Iterator[Span]:
    for scope in (scope for resource in _get_resources(document) for scope in _get_scopes(resource) or []):
        yield from map(_parse_otlp_span, scope.get("spans") or [])
    for trace in _get_jaeger_traces(document):
        yield from map(_parse_jaeger_span, trace["spans"])
    if _is_flat_span(document):
        yield _parse_flat_span(document)


def iter_log_records(document: Record) -> Iterator[LogRecord]:
    for resource in document.get("resourceLogs") or []:
        for scope in resource.get("scopeLogs") or []:
            for record in scope.get("logRecords") or []:
                body = _parse_attribute_value(record.get("body"))
                attributes = (body if type(body) is dict else {}) | _parse_attributes(
                    record.get("attributes")
                )
                yield LogRecord(SpanKey(record.get("traceId", ""), record.get("spanId", "")), attributes)


def _parse_otlp_span(span: Record) -> Span:
    start, end = (_parse_int64(span.get(key, 0)) for key in ("startTimeUnixNano", "endTimeUnixNano"))
    return Span(
        SpanKey(span["traceId"], span["spanId"]),
        to_text(span.get("parentSpanId")),
        start / 1e9,
        (end - start) / 1e9,
        _parse_attributes(span.get("attributes")),
        [_parse_attributes(event.get("attributes")) for event in span.get("events") or []],
    )


def _parse_jaeger_span(span: Record) -> Span:
    return Span(
        SpanKey(span["traceID"], span["spanID"]),
        to_text(get_nested(span, "references", "0", "spanID")),
        _parse_int64(span["startTime"]) / 1e6,
        _parse_int64(span["duration"]) / 1e6,
        _parse_attributes(span.get("tags")),
        [_parse_attributes(log.get("fields")) for log in span.get("logs") or []],
    )


def _parse_flat_span(span: Record) -> Span:
    times = (span.get("start_time"), span.get("end_time"))
    start, end = (datetime.fromisoformat(time).timestamp() if time else 0.0 for time in times)
    return Span(
        SpanKey(span["context"]["trace_id"], span["context"]["span_id"]),
        to_text(span.get("parent_id")),
        start,
        end - start,
        span["attributes"],
        [event.get("attributes") or {} for event in span.get("events") or []],
    )


def _parse_int64(value: Any) -> Any:
    """OTLP encodes 64-bit integers as strings."""
    return int(value) if type(value) is str and value.isdecimal() and len(value) < 30 else value


def _parse_attributes(entries: list[Record] | None) -> Record:
    return {entry["key"]: _parse_attribute_value(entry.get("value")) for entry in entries or []}


def _parse_attribute_value(value: Any) -> Any:
    if type(value) is not dict:
        return value
    if "arrayValue" in value:
        return [_parse_attribute_value(element) for element in value["arrayValue"].get("values", [])]
    if "kvlistValue" in value:
        return _parse_attributes(value["kvlistValue"].get("values"))
    return next(iter(value.values()), None)
